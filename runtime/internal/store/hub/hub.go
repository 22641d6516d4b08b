// Package hub finds the files of a published model, which is hf://ORG/NAME[@REVISION] or a folder.
//
// It shares its cache and settings with Hugging Face's own client, so that neither
// fetches what the other has. Any number of processes may use the cache at once.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/lingo/lingo/internal/atomicfile"
)

const scheme = "hf://"

// A Model is one version of a model's files. It is safe for concurrent use.
type Model struct {
	// Commit is what the revision resolved to, or "" for a folder.
	Commit string

	name   string // as the user wrote it
	folder string // of its files, which is a snapshot in the cache unless it is the user's

	client     *client // nil for the user's folder
	repository string  // ORG/NAME
	mutex      sync.Mutex
	tree       map[string]entry // nil until it is needed
}

// IsModel reports whether name is of the hub, or is a folder with a model's or a tokenizer's files.
func IsModel(name string) bool {
	has := func(file string) bool { return exists(filepath.Join(name, file)) }
	return strings.HasPrefix(name, scheme) || has("config.json") || has("tokenizer.json") || has("vocab.txt")
}

// CheckName refuses a name that can be no model's. It reads nothing.
func CheckName(name string) error {
	if name != "" && !strings.Contains(name, "://") {
		return nil
	}
	_, _, err := parse(name)
	return err
}

var namePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^hf://(\w[\w.-]*(?:/\w[\w.-]*)?)(?:@([\w./+-]+))?$`)
})

func parse(name string) (repository, revision string, err error) {
	parts := namePattern().FindStringSubmatch(name)
	if parts == nil || strings.Contains(name, "..") || strings.Contains(parts[1], "--") {
		return "", "", fmt.Errorf("got %q, want hf://ORG/NAME, hf://ORG/NAME@REVISION or a folder", name)
	}
	return parts[1], cmp.Or(parts[2], "main"), nil
}

// Open finds a model. It asks the hub only what a branch or a tag stands for, and takes
// the last answer if the hub cannot be reached.
func Open(ctx context.Context, name string) (*Model, error) {
	if name != "" && !strings.Contains(name, "://") {
		if info, err := os.Stat(name); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%s is not a folder; a model is a folder, or hf://ORG/NAME", name)
		}
		return &Model{name: name, folder: name}, nil
	}
	c, err := newClient()
	if err != nil {
		return nil, err
	}
	return c.open(ctx, name)
}

func (c *client) open(ctx context.Context, name string) (*Model, error) {
	repository, revision, err := parse(name)
	if err != nil {
		return nil, err
	}
	m := &Model{name: name, client: c, repository: repository}
	if m.Commit, err = m.resolve(ctx, revision); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	m.folder = m.cached("snapshots", m.Commit)
	return m, nil
}

func (m *Model) resolve(ctx context.Context, revision string) (string, error) {
	if isHash(revision, sha1Digits) {
		return revision, nil
	}
	ref := m.cached("refs", revision)
	content, _ := os.ReadFile(ref) // without it, the hub must answer
	known := strings.TrimSpace(string(content))
	var answer struct{ SHA string }
	_, err := m.client.getJSON(ctx, m.api("revision", url.PathEscape(revision)), &answer)
	switch {
	case isUnreachable(err) && isHash(known, sha1Digits):
		return known, nil
	case err != nil:
		return "", m.explain(err)
	case !isHash(answer.SHA, sha1Digits):
		return "", fmt.Errorf("%s gives the commit %.60q, want 40 hexadecimal digits", m.client.endpoint.Host, answer.SHA)
	case answer.SHA != known:
		return answer.SHA, write(ref, []byte(answer.SHA))
	}
	return known, nil
}

// String returns the name that the model was opened by.
func (m *Model) String() string { return m.name }

// Pinned returns a name that will always mean these files.
func (m *Model) Pinned() string {
	if m.client == nil {
		return m.name
	}
	return scheme + m.repository + "@" + m.Commit
}

// Has reports whether the model has a file, and does not download it.
func (m *Model) Has(ctx context.Context, file string) (bool, error) {
	_, _, err := m.find(ctx, file)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Path returns where a file is on this machine, once it is downloaded. If the
// model has no such file, the error is an [fs.ErrNotExist].
func (m *Model) Path(ctx context.Context, file string) (string, error) {
	path, remote, err := m.find(ctx, file)
	if err != nil || remote == nil {
		return path, err
	}
	if err := m.download(ctx, file, *remote, path); err != nil {
		// %v, since a failure of the disk must not pass for a file that the model lacks.
		return "", fmt.Errorf("%s: cannot get %s: %w", m.name, file, cmp.Or(ctx.Err(), fmt.Errorf("%v", m.explain(err)))) //nolint:errorlint
	}
	return path, nil
}

// Read returns the content of the file that [Model.Path] finds.
func (m *Model) Read(ctx context.Context, file string) ([]byte, error) {
	path, err := m.Path(ctx, file)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// A missingError is an [fs.ErrNotExist] in a model's terms.
type missingError struct{ error }

func (missingError) Is(target error) bool { return target == fs.ErrNotExist }

// find returns where a file belongs and, unless it is there, what to download.
func (m *Model) find(ctx context.Context, file string) (path string, remote *entry, err error) {
	if !filepath.IsLocal(file) {
		return "", nil, fmt.Errorf("%s: got the file name %q, want one inside the model's folder", m.name, file)
	}
	if path = filepath.Join(m.folder, file); exists(path) {
		return path, nil, nil
	}
	missing := missingError{fmt.Errorf("%s has no %s", m.name, file)}
	if m.client == nil || exists(m.cached(".no_exist", m.Commit, file)) {
		return "", nil, missing
	}
	tree, err := m.list(ctx)
	if isUnreachable(err) && exists(m.folder) { // What is cached may be all that there is.
		return "", nil, missingError{fmt.Errorf("%s: %s: %w", m.name, file, m.explain(err))}
	} else if err != nil {
		return "", nil, fmt.Errorf("%s: %w", m.name, m.explain(err))
	}
	if e, ok := tree[file]; ok {
		return path, &e, nil
	}
	return "", nil, missing
}

func (m *Model) api(parts ...string) string {
	return m.client.endpoint.String() + "/api/models/" + m.repository + "/" + strings.Join(parts, "/")
}

func (m *Model) cacheName() string { return "models--" + strings.ReplaceAll(m.repository, "/", "--") }

// cached returns a path in the model's part of the cache.
func (m *Model) cached(parts ...string) string {
	return filepath.Join(m.client.cache, m.cacheName(), filepath.Join(parts...))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func write(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, content)
}
