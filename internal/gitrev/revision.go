package gitrev

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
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
	filtered  func() (map[string]bool, error)

	mu         sync.Mutex
	blobs      *blobs // nil until one is read
	submodules map[string]*Revision
}

type entry struct{ mode, id string }

// ErrNoCommit means that a submodule is checked out, but lacks a commit that a revision names.
var ErrNoCommit = errors.New("lacks the commit")

// Open returns a revision, or any other name of a tree, of the repository that dir is in.
func Open(dir, rev string) (*Revision, error) {
	cwd, err := physical(".")
	if err != nil {
		return nil, err
	}
	root, err := findRoot(dir, rev)
	if err != nil {
		return nil, err
	}
	r := newRevision(cwd, root)
	return r, r.readTree(rev)
}

func newRevision(cwd, root string) *Revision {
	r := &Revision{cwd: cwd, root: root, entries: map[string]entry{root: {mode: modeFolder}}, submodules: map[string]*Revision{}}
	r.filtered = sync.OnceValues(r.findFiltered)
	return r
}

// OffDisk returns the part of the work tree that git keeps off the disk: the files that
// a sparse checkout leaves out, and the submodules that are not checked out.
func (r *Revision) OffDisk() (*Revision, error) {
	off := newRevision(r.cwd, r.root)
	listing, err := git(r.root, "ls-files", "--stage", "-t", "-z")
	for line := range strings.SplitSeq(listing, "\x00") {
		about, name, ok := strings.Cut(line, "\t")
		if !ok {
			continue
		}
		fields, path := strings.Fields(about), filepath.Join(r.root, name) // tag, mode, ID, stage
		if e := (entry{fields[1], fields[2]}); e.mode == modeSubmodule && !HasCheckout(path) || e.mode != modeSubmodule && fields[0] == "S" {
			for ; off.entries[path] == (entry{}); path, e = filepath.Dir(path), (entry{mode: modeFolder}) {
				off.entries[path] = e
			}
		}
	}
	return off, err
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
	var err error
	if r.blobs != nil {
		err = r.blobs.close()
	}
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
		return owner.checkout(path, e.id)
	case !within(path, owner.root) || owner.ignores(path):
		return ReadDisk(path)
	}
	return nil, fs.ErrNotExist
}

func (r *Revision) ignores(path string) bool {
	return Command(r.root, "check-ignore", "--quiet", "--", path).Run() == nil
}

// Lacks returns the error for a name within a submodule that is not checked out, or else nil.
func (r *Revision) Lacks(name string) error {
	_, _, err := r.resolve(name)
	return err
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

// A Listing is what a folder holds, at any depth and in no order.
type Listing struct {
	Files []string // and links
	// Unread gives the commit of each submodule that is not checked out.
	Unread map[string]string
}

// List returns the files beneath dir whose names end in suffix, those in submodules
// included. The error is [fs.ErrNotExist] if the revision has no such folder.
func (r *Revision) List(dir, suffix string) (Listing, error) {
	path, owner, err := r.resolve(dir)
	switch {
	case err != nil:
		return Listing{}, err
	case !within(path, r.root):
		return Listing{}, fmt.Errorf("%s is outside the git repository at %s", dir, r.root)
	case owner.entries[path].mode != modeFolder:
		return Listing{}, fs.ErrNotExist
	}
	l := Listing{Unread: map[string]string{}}
	for name, e := range owner.entries {
		if e.mode == modeFolder || e.mode != modeSubmodule && !strings.HasSuffix(name, suffix) || !within(name, path) {
			continue
		}
		switch given := filepath.Join(dir, name[len(path):]); {
		case e.mode != modeSubmodule:
			l.Files = append(l.Files, given)
		case !HasCheckout(name):
			l.Unread[given] = e.id
		default:
			inner, err := r.List(given, suffix)
			if err != nil {
				return Listing{}, err
			}
			l.Files = append(l.Files, inner.Files...)
			maps.Copy(l.Unread, inner.Unread)
		}
	}
	return l, nil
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
	e, tracked := r.entries[path]
	if !tracked {
		target, _ := os.Readlink(path) // any real fault shows when the file is read
		if target == "" || within(path, r.root) && !r.ignores(path) {
			return "", nil
		}
		return target, nil
	}
	if e.mode != modeLink {
		return "", nil
	}
	target, err := r.blob(e.id)
	return string(target), err
}

func (r *Revision) submodule(dir, commit string) (*Revision, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.submodules[dir] == nil {
		name, _ := filepath.Rel(r.cwd, dir) // on another drive, git's own messages will do
		if !HasCheckout(dir) {
			return nil, fmt.Errorf("the submodule %s is not checked out; run `git submodule update --init --recursive`", name)
		}
		sub := newRevision(r.cwd, dir)
		if sub.readTree(commit) != nil {
			return nil, fmt.Errorf("the submodule %s %w %s; fetch it there, with `git fetch --unshallow` if that clone is shallow", name, ErrNoCommit, commit)
		}
		r.submodules[dir] = sub
	}
	return r.submodules[dir], nil
}
