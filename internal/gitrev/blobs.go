package gitrev

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// maxSize cuts short a file that is far too large to be a config.
const maxSize = 16 << 20

// ReadDisk is like [os.ReadFile], with the limit on size that a Revision has.
func ReadDisk(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(f, maxSize))
	return data, errors.Join(err, f.Close())
}

// checkout returns a file as a checkout would write it.
func (r *Revision) checkout(path, id string) ([]byte, error) {
	filtered, err := r.filtered()
	if err != nil {
		return nil, err
	} else if !filtered[path] {
		return r.blob(id)
	}
	// A clean filter may drop what no smudge filter brings back.
	if onDisk, err := git(r.root, "hash-object", "--", path); err == nil && onDisk == id {
		return ReadDisk(path)
	}
	name, _ := filepath.Rel(r.root, path) // it is within the root
	text, err := gitOutput(Command(r.root, "cat-file", "--filters", "--path="+filepath.ToSlash(name), id))
	return []byte(text), err
}

// findFiltered returns the .star files that git alters on checkout, beyond their line endings and encoding.
func (r *Revision) findFiltered() (map[string]bool, error) {
	var names strings.Builder
	for path := range r.entries {
		if strings.HasSuffix(path, ".star") {
			names.WriteString(path + "\x00")
		}
	}
	cmd := Command(r.root, "check-attr", "-z", "--stdin", "filter", "ident")
	cmd.Stdin = strings.NewReader(names.String())
	listing, err := gitOutput(cmd)
	filtered := map[string]bool{}
	for fields := range slices.Chunk(strings.Split(listing, "\x00"), 3) { // path, attribute, value
		if len(fields) == 3 && fields[2] != "unspecified" && fields[2] != "unset" {
			filtered[fields[0]] = true
		}
	}
	return filtered, err
}

func (r *Revision) blob(id string) (data []byte, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.blobs == nil {
		if r.blobs, err = startBlobs(r.root); err != nil {
			return nil, err
		}
	}
	return r.blobs.read(id)
}

// blobs is a running `git cat-file --batch`.
type blobs struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
}

func startBlobs(root string) (*blobs, error) {
	cmd := Command(root, "cat-file", "--batch")
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &blobs{cmd, requests, bufio.NewReader(replies)}, nil
}

func (b *blobs) read(id string) ([]byte, error) {
	if _, err := fmt.Fprintln(b.requests, id); err != nil {
		return nil, fmt.Errorf("git cat-file: %w", err)
	}
	header, err := b.replies.ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("git cat-file: %w", err)
	}
	var size int
	if _, err := fmt.Sscanf(header, id+" blob %d", &size); err != nil {
		return nil, fmt.Errorf("the repository lacks the object %s", id)
	}
	data := make([]byte, min(size, maxSize))
	if _, err := io.ReadFull(b.replies, data); err != nil {
		return nil, fmt.Errorf("git cat-file: %w", err)
	}
	_, err = b.replies.Discard(size - len(data) + len("\n"))
	return data, err
}

func (b *blobs) close() error { return errors.Join(b.requests.Close(), b.cmd.Wait()) }
