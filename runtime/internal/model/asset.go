package model

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/data/text"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
)

// Assets are what a model's inputs have learned from their data: vocabularies, a
// table's statistics, the names of classes. Each is fitted once, is a file of that name
// in the run folder and in a bundle, and reaches every split and every rank as those bytes.
type Assets map[string][]byte

// A fitter is those inputs of a task that share one asset.
type fitter interface {
	Fit(input.Limits) ([]byte, error)
	Adopt(content []byte) error
}

// A kind is a sort of asset, of which a task has one at most.
type kind struct {
	name string // in that of its file
	// find returns the fitter among a task's inputs, or nil if they have no such asset.
	find func(splits map[string]input.Input) fitter
	// indexes means that weights are indexed by the asset. So a warm start must bring
	// the one that its weights were trained with, and all warm starts the same.
	indexes bool
}

// The names of the kinds.
const (
	StatisticsAsset = "facts"
	VocabularyAsset = "vocabulary"
)

// kinds are in the order of fitting: statistics may count tokens.
var kinds = []kind{
	{name: VocabularyAsset, indexes: true, find: func(splits map[string]input.Input) fitter {
		if found := textOf(splits); found.Any() {
			return found
		}
		return nil
	}},
	{name: StatisticsAsset, find: func(splits map[string]input.Input) fitter {
		if found := InputsOf[input.Fitter](splits); len(found) > 0 {
			return fitters(found)
		}
		return nil
	}},
}

// fitters fit with the first of them, which is the training split's.
type fitters []input.Fitter

func (f fitters) Fit(limits input.Limits) ([]byte, error) { return f[0].Fit(limits) }

func (f fitters) Adopt(content []byte) error {
	for _, in := range f {
		if err := in.Adopt(content); err != nil {
			return err
		}
	}
	return nil
}

// Of returns a task's asset of a kind, or nil.
func (a Assets) Of(kind, task string) []byte { return a[rundir.AssetFile(kind, task)] }

// bind gives the inputs of a task their assets, if there are any yet.
func (a Assets) bind(task string, splits map[string]input.Input) error {
	if err := textOf(splits).Share(nil); err != nil { // which checks that they can have one vocabulary
		return err
	}
	for _, k := range kinds {
		if f := k.find(splits); f != nil && a != nil {
			if err := f.Adopt(a.Of(k.name, task)); err != nil {
				return err
			}
		}
	}
	return nil
}

// An asset is one that a model needs.
type asset struct {
	kind
	fitter
	task multitask.Member
}

func (a asset) file() string { return rundir.AssetFile(a.name, a.task.Name) }

func (m *Model) assets() (all []asset) {
	for _, k := range kinds {
		for _, t := range m.Tasks.Members {
			if f := k.find(t.TaskBase().Input); f != nil {
				all = append(all, asset{k, f, t})
			}
		}
	}
	return all
}

// NeedsAssets reports whether the model's inputs learn from their data.
func (m *Model) NeedsAssets() bool { return len(m.assets()) > 0 }

// withAssets builds the model anew, with the assets that get returns. get has their
// inputs adopt them, so that it can say which file or param is at fault.
func (m *Model) withAssets(get func(asset) ([]byte, error)) (*Model, error) {
	if !m.NeedsAssets() {
		return m, nil
	}
	c := m.Config
	c.Assets = nil
	fitted, err := c.Build()
	if err != nil {
		return nil, err
	}
	fitted.Assets = Assets{}
	for _, a := range fitted.assets() {
		if fitted.Assets[a.file()], err = get(a); err != nil {
			return nil, err
		}
	}
	return fitted, nil
}

// WithAssets returns the model with the assets that another process has found for it.
func (m *Model) WithAssets(assets Assets) (*Model, error) {
	return m.withAssets(func(a asset) ([]byte, error) { return assets[a.file()], a.Adopt(assets[a.file()]) })
}

// Fit returns the model with the assets of its warm starts, or else fresh ones from its data.
func (m *Model) Fit() (*Model, error) {
	if !m.NeedsAssets() {
		return m, nil
	}
	// A mistake in the config should not have to wait for the data to be read.
	if _, err := m.Check(); err != nil {
		return nil, err
	}
	return m.fit()
}

func (m *Model) fit() (*Model, error) {
	fitted, err := m.withAssets(func(a asset) ([]byte, error) {
		content, err := m.borrow(a)
		if content != nil || err != nil {
			return content, err
		}
		if content, err = a.Fit(a.task.InputLimits()); err != nil {
			return nil, err
		}
		return content, a.Adopt(content)
	})
	if err != nil {
		return nil, err
	}
	return fitted, cmp.Or(fitted.checkSharedEmbeddings(), fitted.checkNamedClasses())
}

// WithAssetsOf returns the model with the assets of a run.
func (m *Model) WithAssetsOf(dir rundir.Dir) (*Model, error) {
	return m.withAssets(func(a asset) ([]byte, error) {
		if err := m.checkClassesOf(dir, a); err != nil {
			return nil, err
		}
		path := dir.Join(a.file())
		content, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s is missing; %s", path, rundir.AssetAdvice)
		} else if err != nil {
			return nil, err
		}
		err = a.Adopt(content)
		switch _, ofConfig := errors.AsType[*params.Error](err); {
		case err == nil:
			return content, nil
		case ofConfig, errors.Is(err, text.ErrNewer):
			return nil, fmt.Errorf("cannot use %s: %w", path, err)
		}
		return nil, fmt.Errorf("cannot use %s: %w; %s", path, err, rundir.AssetAdvice)
	})
}

// checkClassesOf refuses other classes than those that a run's text was labelled with,
// which its config holds, and its vocabulary does not.
func (m *Model) checkClassesOf(dir rundir.Dir, a asset) error {
	splits, isText := a.fitter.(text.Splits)
	if !isText {
		return nil
	}
	saved, err := Saved(dir)
	if err != nil {
		return err
	}
	path := params.JoinPath(splits[0][0].InputBase().Path(), "classes")
	got, errGot := m.Params.Get(path)
	want, errWant := saved.Params.Get(path)
	if inBoth := errGot == nil && errWant == nil; inBoth && !params.Equal(got, want) {
		return m.Params.Errorf(path, "got %s, but %s was trained with %s; keep those, so that a label means what it did",
			params.Format(got), dir, params.Format(want))
	}
	return nil
}
