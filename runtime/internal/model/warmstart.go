package model

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/model/warmstart"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/task"
)

// loads returns the warm starts that the model's parts ask for. Those of a task
// within a MultiTask are for the variables under its name.
func (m *Model) loads() (loads []task.Load) {
	for _, starter := range registry.Find[task.WarmStarter](m.Root) {
		for _, load := range starter.WarmStarts() {
			if name := ownerOf(load.From); name != "" {
				load.Prefix = name + "/" + load.Prefix
			}
			loads = append(loads, load)
		}
	}
	return loads
}

// ownerOf returns the task of a MultiTask that a warm start is for, or "" if it is for all.
func ownerOf(w *task.WarmStart) string {
	name, _ := withinTask(params.PathOf(w.Params()))
	return name
}

// planWarmStart opens the sources of the model's warm starts. Without any, the plan is empty.
func (m *Model) planWarmStart(log io.Writer) (*warmstart.Plan, error) {
	loads := m.loads()
	if len(loads) == 0 {
		return &warmstart.Plan{}, nil
	}
	survey, err := m.survey()
	if err != nil {
		return nil, err
	}
	plan, err := warmstart.NewPlan(loads, survey.Variables, func(w *task.WarmStart) (*warmstart.Source, error) { return openSource(w, log) })
	if err != nil {
		return nil, err
	}
	if err := m.matchNames(plan); err != nil {
		plan.Close()
		return nil, err
	}
	return plan, nil
}

func openSource(w *task.WarmStart, log io.Writer) (*warmstart.Source, error) {
	dir, isFile, err := locateSource(w)
	if err != nil {
		return nil, err
	}
	var c *checkpoint.File
	switch steps, _ := dir.Steps(); {
	case isFile && w.Best:
		return nil, w.Errorf("best", "needs a run folder as the source, but %s is a file", w.Source.Path())
	case isFile:
		c, err = rundir.OpenCheckpoint(w.Source.Path())
	case len(steps) == 0:
		err = fmt.Errorf("%s has no checkpoint; train that run first", dir)
	default:
		c, err = OpenCheckpoint(dir, w.Best, log)
	}
	if err != nil {
		return nil, w.Errorf("source", "%v", err)
	}
	source := &warmstart.Source{Weights: c, Step: c.Step, Checksum: c.Checksum, Close: c.Close}
	if c.Omitted > 0 || slices.ContainsFunc(c.Names(), ir.MayBeAdapter) {
		if err := explainSource(source, dir, c); err != nil {
			source.Close()
			return nil, w.Errorf("source", "%v", err)
		}
	}
	return source, nil
}

// explainSource adds what only its run's config can tell of a checkpoint: the weights that it leaves out, and its adapters.
func explainSource(source *warmstart.Source, dir rundir.Dir, c *checkpoint.File) error {
	if dir == "" {
		return errors.New("has adapters or leaves out published weights, which only its run can account for; name the checkpoint within its run folder")
	}
	saved, err := Saved(dir)
	if err != nil {
		return err
	}
	m, err := saved.Build()
	if err != nil {
		return err
	}
	if m, err = m.WithAssetsOf(dir); err != nil {
		return err
	}
	whole, err := m.Complete(dir, c)
	if err != nil {
		return err
	}
	source.Weights, source.Close = whole, whole.Close
	variables, err := engine.Variables(m.Root)
	source.Adapted = slices.DeleteFunc(variables, func(v *ir.Variable) bool { return v.Adapter == nil })
	return err
}

// locateSource returns the run that w's source is, or lies in; "" for a file on its own.
func locateSource(w *task.WarmStart) (dir rundir.Dir, isFile bool, err error) {
	path := w.Source.Path()
	stat, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, w.Errorf("source", "%s does not exist; train that run first, or name another", path)
	}
	if err == nil && !stat.IsDir() {
		return rundir.Holding(path), true, nil
	}
	if _, err := rundir.Dir(path).HasRun(); err != nil {
		return "", false, w.Errorf("source", "%v", err)
	}
	return rundir.Dir(path), false, nil
}

// borrow returns the content that the model's warm starts bring for an asset, once its
// inputs have adopted it. It is nil if they bring none.
func (m *Model) borrow(a asset) (content []byte, err error) {
	const advice = "or set use_vocabulary = False and exclude the variables that depend on it"
	var first *task.WarmStart
	for _, load := range m.loads() {
		w := load.From
		if owner := ownerOf(w); !w.Vocabulary || owner != "" && owner != a.task.Name {
			continue
		}
		found, err := a.inSource(w)
		switch {
		case err != nil:
			return nil, err
		case found == nil:
			continue
		case first != nil && !bytes.Equal(found, content):
			return nil, w.Errorf("source", "its %s is not that of %s; use runs that share one, %s", a.name, first.Source, advice)
		}
		if found, err = a.refit(found); err != nil {
			return nil, err
		}
		switch err := a.Adopt(found); {
		case err != nil && a.indexes:
			return nil, w.Errorf("source", "cannot use its %s: %v; use its tokenizer, %s", a.name, err, advice)
		case err != nil:
			return nil, w.Errorf("source", "cannot use what it learned from its data: %v; to learn afresh, set use_vocabulary = False", err)
		case !a.indexes:
			return found, nil
		}
		first, content = w, found
	}
	return content, nil
}

// refit adds to the content of a warm start's asset what the model's own data needs, if its input can do that.
func (a asset) refit(content []byte) ([]byte, error) {
	if all, ok := a.fitter.(fitters); ok {
		if in, ok := all[0].(input.Refitter); ok {
			return in.Refit(a.task.InputLimits(), content)
		}
	}
	return content, nil
}

// inSource returns the content of the asset in w's source: that of the task of the same name, or
// else of its only task. It is nil if the source has none.
func (a asset) inSource(w *task.WarmStart) ([]byte, error) {
	const advice = "if this run's text and tokenizer give the same ids, set use_vocabulary = False"
	dir, _, err := locateSource(w)
	switch {
	case err != nil:
		return nil, err
	case dir == "" && a.indexes:
		return nil, w.Errorf("source", "is outside its run folder, so its %s is unknown; %s", a.name, advice)
	case dir == "":
		return nil, nil
	}
	paths, err := dir.AssetPaths(a.name)
	if own := dir.Join(a.file()); slices.Contains(paths, own) {
		paths = []string{own}
	} else if !a.indexes {
		paths = slices.DeleteFunc(paths, func(path string) bool { return path != dir.Join(rundir.AssetFile(a.name, "")) })
	}
	var content []byte
	switch {
	case len(paths) > 1:
		err = fmt.Errorf("has several vocabularies (%s); %s", strings.Join(paths, ", "), advice)
	case len(paths) == 1:
		content, err = os.ReadFile(paths[0])
	}
	if err != nil {
		return nil, w.Errorf("source", "%v", err)
	}
	return content, nil
}
