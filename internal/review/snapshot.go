package review

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lingo/lingo/internal/codetree"
	"github.com/lingo/lingo/internal/gitrev"
	"github.com/lingo/lingo/internal/starfiles"
	"github.com/lingo/lingo/runtime"
	"github.com/lingo/lingo/starlark"
)

// A snapshot is one side of a review: a revision, or the work tree.
type snapshot struct {
	revision *gitrev.Revision  // for the work tree, only what git keeps off the disk
	onDisk   bool              // it is the work tree
	listed   map[string]bool   // the files under review
	unread   map[string]string // the commits of the submodules that are not checked out
	args     []string          // for the experiments that take them
	forest   codetree.Forest   // every file that has been evaluated

	reads   memo[string, content]
	taken   sync.Map              // the args that some experiment has taken
	missing atomic.Pointer[error] // a commit that a load needed
}

type content struct {
	data []byte
	err  error
}

func newSnapshot(revision *gitrev.Revision, onDisk bool, args []string) *snapshot {
	return &snapshot{revision: revision, onDisk: onDisk, args: args, listed: map[string]bool{}, unread: map[string]string{}}
}

// add lists the .star files at path outside run folders, and reports whether the path exists.
func (s *snapshot) add(path string) (exists bool, err error) {
	listing := gitrev.Listing{Files: []string{path}}
	if !s.revision.IsFile(path) {
		listing, err = s.revision.List(path, starfiles.Ext)
	}
	if exists = err == nil; s.onDisk && (exists || errors.Is(err, fs.ErrNotExist)) {
		var names []string
		names, err = starfiles.Find([]string{path})
		listing.Files, exists = append(listing.Files, names...), exists || err == nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	for _, name := range listing.Files {
		if filepath.Ext(name) == starfiles.Ext && !starfiles.InRun(name, s.isFile) {
			s.listed[name] = true
		}
	}
	maps.Copy(s.unread, listing.Unread)
	return exists, nil
}

func (s *snapshot) isFile(name string) bool {
	if s.onDisk {
		if stat, err := os.Stat(name); err == nil {
			return stat.Mode().IsRegular()
		}
	}
	return s.revision.IsFile(name)
}

// read reads each file once, however many experiments load it.
func (s *snapshot) read(name string) ([]byte, error) {
	c := s.reads.get(name, func() content {
		if s.onDisk {
			data, err := gitrev.ReadDisk(name)
			if !errors.Is(err, fs.ErrNotExist) || !s.revision.IsFile(name) && s.revision.Lacks(name) == nil {
				return content{data, err}
			}
		}
		data, err := s.revision.ReadFile(name)
		if errors.Is(err, gitrev.ErrNoCommit) {
			s.missing.Store(&err)
		}
		return content{data, err}
	})
	if errors.Is(c.err, fs.ErrNotExist) {
		return nil, errNoFile // in the same words on both sides
	}
	return c.data, c.err
}

var errNoFile = errors.New("no such file")

// agrees reports whether the files are the same in both snapshots.
func (s *snapshot) agrees(other *snapshot, sources []*starlark.Source) bool {
	return !slices.ContainsFunc(sources, func(source *starlark.Source) bool { return s.differs(other, source.Name) })
}

// differs is false for a name that neither side has, such as that of a built-in library.
func (s *snapshot) differs(other *snapshot, name string) bool {
	ours, errOurs := s.read(name)
	theirs, errTheirs := other.read(name)
	return (errOurs == nil) != (errTheirs == nil) || !bytes.Equal(ours, theirs) && !bytes.Equal(unixLines(ours), unixLines(theirs))
}

// unixLines undoes what git may do to line endings on checkout.
func unixLines(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }

// A version is what evaluating a file gave: an experiment, or else an error.
type version struct {
	*runtime.Experiment
	side    *snapshot
	name    string
	variant string
	args    []string
	survey  starlark.Survey
	err     error
}

func (v *version) isLibrary() bool  { return errors.Is(v.err, starlark.ErrNoExperiment) }
func (v *version) isTemplate() bool { return v != nil && errors.Is(v.err, starlark.ErrTemplate) }

// takesArguments reports whether there are calls of the experiment besides this one.
func (v *version) takesArguments() bool {
	return v != nil && (len(v.survey.Parameters) > 0 || v.survey.AnyArgument)
}

// open evaluates a file, with those of the snapshot's args that it takes.
func (s *snapshot) open(name string) *version {
	v := (&version{side: s, name: name}).call("")
	for _, text := range s.args {
		given, _, _ := strings.Cut(text, "=")
		named := func(p starlark.Argument) bool { return p.Name == strings.TrimSpace(given) }
		if v.survey.AnyArgument || slices.ContainsFunc(v.survey.Parameters, named) {
			v.args = append(v.args, text)
			s.taken.Store(text, true)
		}
	}
	if len(v.args) > 0 {
		return v.call("")
	}
	return v
}

// call evaluates a variant of v's file.
func (v *version) call(variant string) *version {
	w := &version{side: v.side, name: v.name, variant: variant, args: v.args}
	w.Experiment, w.err = runtime.Open(v.name, runtime.Options{Args: v.args, Variant: variant, Survey: &w.survey, ReadFile: v.side.read})
	v.side.forest.Add(w.survey.Sources)
	return w
}

// tree returns a file's tree, whether or not an experiment has loaded it, or nil.
func (s *snapshot) tree(name string) *codetree.Tree {
	if s.forest.Source(name) == nil {
		(&version{side: s, name: name}).call("")
	}
	return s.forest.Tree(name)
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
