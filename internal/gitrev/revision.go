package gitrev

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// The modes of a tree's entries, other than those of files.
const (
	modeFolder    = "040000"
	modeLink      = "120000"
	modeSubmodule = "160000"
)

const separator = string(filepath.Separator)

// A Revision is the file system as it would be with a revision checked out.
// What git does not keep, since it is ignored or outside the repository, comes
// from the disk. Its methods take file names as package os does. Goroutines may share it.
type Revision struct {
	cwd, root string           // free of symbolic links
	entries   map[string]entry // by absolute name

	mu         sync.Mutex
	blobs      *blobs
	submodules map[string]*Revision
}

type entry struct{ mode, id string }

// Open returns a revision, or any other name of a tree, of the repository that dir is in.
func Open(dir, rev string) (*Revision, error) {
	cwd, err := physical(".")
	if err != nil {
		return nil, err
	}
	root, err := git(dir, "rev-parse", "--show-toplevel")
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("reading a revision needs git, which is not on the PATH")
	} else if err != nil {
		dir, _ = filepath.Abs(dir) // the working directory was just found
		return nil, fmt.Errorf("%s is not in a git work tree, so it has no revision %q (%w)", dir, rev, err)
	}
	if root, err = physical(root); err != nil {
		return nil, err
	}
	r := &Revision{cwd: cwd, root: root, entries: map[string]entry{root: {mode: modeFolder}}, submodules: map[string]*Revision{}}
	if err := r.readTree(rev); err != nil {
		return nil, err
	}
	if r.blobs, err = startBlobs(root); err != nil {
		return nil, err
	}
	return r, nil
}

func physical(name string) (string, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(name)
}

func (r *Revision) readTree(rev string) error {
	tree, err := findTree(r.root, rev)
	if tree == "" {
		return err
	}
	listing, err := git(r.root, "ls-tree", "-r", "-t", "-z", tree)
	for line := range strings.SplitSeq(listing, "\x00") {
		if about, name, ok := strings.Cut(line, "\t"); ok {
			fields := strings.Fields(about) // mode, type, ID
			r.entries[filepath.Join(r.root, name)] = entry{fields[0], fields[2]}
		}
	}
	return err
}

// Close ends the git processes.
func (r *Revision) Close() error {
	err := r.blobs.close()
	for _, sub := range r.submodules {
		err = errors.Join(err, sub.Close())
	}
	return err
}

// ReadFile returns a file's content.
func (r *Revision) ReadFile(name string) ([]byte, error) {
	path, owner, err := r.resolve(name)
	if err != nil {
		return nil, err
	}
	e, ok := owner.entries[path]
	switch {
	case e.mode == modeFolder:
		return nil, errors.New("is a directory")
	case ok:
		return owner.blob(e.id)
	case !within(path, owner.root) || Command(owner.root, "check-ignore", "--quiet", "--", path).Run() == nil:
		return ReadDisk(path)
	}
	return nil, fs.ErrNotExist
}

// IsFile reports whether the revision itself holds a file of that name.
func (r *Revision) IsFile(name string) bool {
	path, owner, err := r.resolve(name)
	if err != nil {
		return false
	}
	e, ok := owner.entries[path]
	return ok && e.mode != modeFolder
}

// List returns, in no order, the files and links beneath dir whose names end in
// suffix. The error is [fs.ErrNotExist] if the revision has no such folder.
func (r *Revision) List(dir, suffix string) ([]string, error) {
	path, owner, err := r.resolve(dir)
	switch {
	case err != nil:
		return nil, err
	case !within(path, r.root):
		return nil, fmt.Errorf("%s is outside the git repository at %s", dir, r.root)
	case owner.entries[path].mode != modeFolder:
		return nil, fs.ErrNotExist
	}
	var names []string
	for name, e := range owner.entries {
		if strings.HasSuffix(name, suffix) && e.mode != modeFolder && e.mode != modeSubmodule && within(name, path) {
			names = append(names, filepath.Join(dir, name[len(path):]))
		}
	}
	return names, nil
}

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, separator)+separator)
}

// resolve follows the symbolic links in a name. It returns an absolute name,
// and the revision that holds it: r, or a submodule's revision.
func (r *Revision) resolve(name string) (string, *Revision, error) {
	const maxLinks = 40
	path, rest := r.cwd, name
	for links := 0; rest != ""; {
		if filepath.IsAbs(rest) {
			volume := filepath.VolumeName(rest)
			path, rest = volume+separator, strings.TrimLeft(rest[len(volume):], separator)
		}
		part, after, _ := strings.Cut(rest, separator)
		next := filepath.Join(path, part)
		rest = strings.TrimLeft(after, separator)
		if e := r.entries[next]; e.mode == modeSubmodule {
			sub, err := r.submodule(next, e.id)
			if err != nil {
				return "", nil, err
			}
			return sub.resolve(filepath.Join(next, rest))
		}
		target, err := r.linkTarget(next)
		switch {
		case err != nil:
			return "", nil, err
		case target == "":
			path = next
		case links == maxLinks:
			return "", nil, errors.New("too many levels of symbolic links")
		default:
			rest, links = filepath.FromSlash(target)+separator+rest, links+1
		}
	}
	return path, r, nil
}

// linkTarget returns "" for what is not a symbolic link.
func (r *Revision) linkTarget(path string) (string, error) {
	if !within(path, r.root) {
		target, _ := os.Readlink(path) // any real fault shows when the file is read
		return target, nil
	}
	e := r.entries[path]
	if e.mode != modeLink {
		return "", nil
	}
	target, err := r.blob(e.id)
	return string(target), err
}

func (r *Revision) blob(id string) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.blobs.read(id)
}

func (r *Revision) submodule(dir, commit string) (*Revision, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.submodules[dir] == nil {
		sub, err := Open(dir, commit)
		if err != nil {
			return nil, fmt.Errorf("the submodule %s lacks the commit %s; run `git submodule update --init`", dir, commit)
		}
		r.submodules[dir] = sub
	}
	return r.submodules[dir], nil
}
