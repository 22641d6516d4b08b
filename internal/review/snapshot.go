package review

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/lingo/lingo/internal/gitrev"
	"github.com/lingo/lingo/internal/starfiles"
	"github.com/lingo/lingo/runtime"
	"github.com/lingo/lingo/starlark"
)

// A snapshot is one side of a review: a revision, or the work tree.
type snapshot struct {
	revision *gitrev.Revision // nil for the work tree
	listed   map[string]bool  // the files under review

	mu    sync.Mutex
	reads map[string]func() ([]byte, error)
}

func newSnapshot(revision *gitrev.Revision) *snapshot {
	return &snapshot{revision: revision, listed: map[string]bool{}, reads: map[string]func() ([]byte, error){}}
}

// add lists the .star files at path outside run folders, and reports whether the path exists.
func (s *snapshot) add(path string) (exists bool, err error) {
	names, err := s.find(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	for _, name := range names {
		if filepath.Ext(name) == starfiles.Ext && !starfiles.InRun(name, s.isFile) {
			s.listed[name] = true
		}
	}
	return true, err
}

// find does for a revision what [starfiles.Find] does for the work tree.
func (s *snapshot) find(path string) ([]string, error) {
	r := s.revision
	if r == nil {
		return starfiles.Find([]string{path})
	}
	if r.IsFile(path) {
		return []string{path}, nil
	}
	return r.List(path, starfiles.Ext)
}

func (s *snapshot) isFile(name string) bool {
	if s.revision != nil {
		return s.revision.IsFile(name)
	}
	stat, err := os.Stat(name)
	return err == nil && stat.Mode().IsRegular()
}

// read reads each file once, however many experiments load it.
func (s *snapshot) read(name string) ([]byte, error) {
	s.mu.Lock()
	read, ok := s.reads[name]
	if !ok {
		read = sync.OnceValues(func() ([]byte, error) {
			if s.revision == nil {
				return gitrev.ReadDisk(name)
			}
			return s.revision.ReadFile(name)
		})
		s.reads[name] = read
	}
	s.mu.Unlock()
	return read()
}

// agrees reports whether the named files are the same in both snapshots.
func (s *snapshot) agrees(other *snapshot, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		ours, errOurs := s.read(name)
		theirs, errTheirs := other.read(name)
		return errOurs != nil || errTheirs != nil || !bytes.Equal(ours, theirs) && !bytes.Equal(unixLines(ours), unixLines(theirs))
	})
}

// unixLines undoes what git may do to line endings on checkout.
func unixLines(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }

// A version is what evaluating a file gave: an experiment, or else an error.
type version struct {
	*runtime.Experiment
	name string
	err  error
	fate string // why its file, which is still there, is an experiment no more
}

// open returns nil unless the file is listed, and is an experiment or fails.
// If it is listed but no experiment, open says why.
func (s *snapshot) open(name string) (v *version, whyNot string) {
	if !s.listed[name] {
		return nil, ""
	}
	e, err := runtime.Open(name, runtime.Options{ReadFile: s.read})
	switch {
	case errors.Is(err, starlark.ErrNoExperiment):
		return nil, "it no longer defines experiment"
	case errors.Is(err, starlark.ErrTemplate):
		return nil, "it is now a template: an argument has no default"
	}
	return &version{Experiment: e, name: name, err: err}, ""
}

// nearestFolder returns path, or the nearest folder above it that is on the disk.
func nearestFolder(path string) string {
	for {
		if stat, err := os.Stat(path); err == nil && stat.IsDir() || filepath.Dir(path) == path {
			return path
		}
		path = filepath.Dir(path)
	}
}
