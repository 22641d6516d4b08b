// Package runtime turns an experiment into a run: it is what lingo's commands
// call. [Open] is the way in, for a .star file and a run folder alike, and
// [OpenTrained] also takes a bundle.
//
// Importing the package registers the classes that come with lingo.
package runtime

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/data/text"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/store/bundle"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/layer"
	"github.com/lingo/lingo/runtime/task"
	"github.com/lingo/lingo/starlark"
)

// An Experiment is an evaluated config.
type Experiment struct {
	// Params is the config as it was written: inherited values are None.
	Params *params.Params
	// Warnings are those of evaluating the config.
	Warnings params.Errors
	// Files are the names of the files that were read, the main one first.
	Files []string

	dir string     // what its file names are relative to
	run rundir.Dir // the run that it was read from, if any

	bundle *bundle.Bundle // likewise

	vocabularies map[string]*text.Vocabulary // of each task that reads text, once they are learned or loaded
	facts        map[string][]byte           // likewise, of each task with an input.Fitter
}

// Options says how to evaluate an experiment's file.
type Options struct {
	Args []string  // each "name=value", for the experiment function
	Sets []string  // each "path=value", for its result
	Log  io.Writer // gets warnings, and what the file prints; nil discards them
	// ReadFile, unless nil, replaces the disk as the source of .star files.
	ReadFile func(name string) ([]byte, error)
}

// A UsageError is a request that cannot be met as it was made. A mistake within
// a config is a [params.Error] instead, and any other error is a failure.
type UsageError struct{ error }

func (e *UsageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return &UsageError{fmt.Errorf(format, args...)} }

// Open evaluates a .star file, or the config of a run folder. It reads no data.
func Open(path string, opts Options) (*Experiment, error) {
	e := &Experiment{dir: filepath.Dir(path)}
	if opts.ReadFile == nil {
		var err error
		if path, err = e.locate(path); err != nil {
			return nil, err
		}
	}
	result, err := starlark.Load(path, starlark.Options{
		Args:     opts.Args,
		Sets:     opts.Sets,
		BaseDir:  e.dir,
		ReadFile: opts.ReadFile,
		Print:    func(pos params.Pos, text string) { logf(opts.Log, "%s: %s", pos, text) },
	})
	if err != nil {
		return nil, err
	}
	for _, warning := range result.Warnings {
		logf(opts.Log, "%v", warning)
	}
	e.Params, e.Warnings, e.Files = result.Params, result.Warnings, result.Files
	return e, nil
}

// DeclaredClasses returns the classes that a .star file, and those that it loads,
// declare. The file needs no experiment.
func DeclaredClasses(path string) ([]*params.Class, error) {
	return starlark.Classes(path, starlark.Options{})
}

// locate returns the .star file at path, and notes the run that it belongs to, if any.
func (e *Experiment) locate(path string) (string, error) {
	if isBundle(path) {
		return "", usagef("%s is a bundle, which only predict, generate and export take; give a .star file or a run folder", path)
	}
	if stat, err := os.Stat(path); err == nil && stat.IsDir() {
		e.run = rundir.Dir(filepath.Clean(path))
		if started, err := hasRun(e.run); err != nil {
			return "", err
		} else if !started {
			return "", usagef("%s is an empty folder; give a .star file or a run folder", path)
		}
		path = e.run.Join(rundir.ExperimentFile)
	}
	// A run's config names its files as the original did, from the original's folder.
	if filepath.Base(path) == rundir.ExperimentFile {
		if dir, err := rundir.Dir(filepath.Dir(path)).ExperimentDir(); err == nil {
			e.dir = dir
		}
	}
	return path, nil
}

// Resolved returns a copy of the Params with inherited values filled in.
func (e *Experiment) Resolved() *params.Params {
	return params.Inherit(e.Params, layer.RootDefaults())
}

// Minimal returns a copy of the Params without the values that would be the same
// if they were left out. It is the form in which to compare experiments.
func (e *Experiment) Minimal() *params.Params {
	return params.Minimal(e.Params, layer.RootDefaults())
}

// A Footprint is what a model costs.
type Footprint = engine.Footprint

// Check finds every mistake that shows without the data, such as shapes that do
// not fit. It allocates no tensors.
func (e *Experiment) Check() (Footprint, error) {
	t, err := e.task()
	if err != nil {
		return Footprint{}, err
	}
	footprint, err := engine.Check(t)
	if err != nil {
		return Footprint{}, err
	}
	if _, _, err := e.withTotalBatches(t, t.TaskBase().Cluster.Size()); err != nil {
		return Footprint{}, err
	}
	return footprint, e.checkWatch()
}

func (e *Experiment) task() (task.Task, error) {
	t, err := registry.Build[task.Task](e.Resolved())
	if err != nil {
		return nil, err
	}
	for _, member := range readers(t) {
		if err := textOf(member).Share(e.vocabularies[member.Name]); err != nil {
			return t, err
		}
	}
	return t, e.shareFacts(t)
}

// with returns e with other Params.
func (e *Experiment) with(p *params.Params) *Experiment {
	other := *e
	other.Params = p
	return &other
}

// logf writes one line to log, which may be nil.
func logf(log io.Writer, format string, args ...any) {
	if log != nil {
		fmt.Fprintf(log, format+"\n", args...)
	}
}
