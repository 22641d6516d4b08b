package runtime

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/data/text"
	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/model/warmstart"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/task"
)

// loadsOf returns the warm starts that t and its parts ask for. Those of a task
// within another are for the variables under its name.
func loadsOf(t task.Task) []task.Load {
	var loads []task.Load
	for _, starter := range registry.Find[task.WarmStarter](t) {
		for _, load := range starter.WarmStarts() {
			if name, _ := withinTask(params.PathOf(load.From.Params())); name != "" {
				load.Prefix = name + "/" + load.Prefix
			}
			loads = append(loads, load)
		}
	}
	return loads
}

// checkWarmStarts finds the mistakes in t's warm starts that show without their sources.
func checkWarmStarts(t task.Task) error {
	loads := loadsOf(t)
	if len(loads) == 0 {
		return nil
	}
	variables, err := engine.Variables(t)
	if err != nil {
		return err
	}
	return warmstart.Check(loads, variables)
}

// planWarmStart reads the sources of t's warm starts. It returns nil if t has none.
func planWarmStart(t task.Task, log io.Writer) (*warmstart.Plan, error) {
	loads := loadsOf(t)
	if len(loads) == 0 {
		return nil, nil
	}
	variables, err := engine.Variables(t)
	if err != nil {
		return nil, err
	}
	return warmstart.NewPlan(loads, variables, func(w *task.WarmStart) (*checkpoint.Checkpoint, error) {
		return readSource(w, log)
	})
}

// warmStart gives a new model the values that it takes from other runs, and
// returns the lines that say which. Only rank 0 reads those runs.
func (m *model) warmStart(ranks coordinator.Coordinator, log io.Writer) ([]string, error) {
	if len(loadsOf(m.engine.Task())) == 0 {
		return nil, nil
	}
	plan := new(warmstart.Plan)
	if err := ranks.Lead(func() (err error) {
		plan, err = planWarmStart(m.engine.Task(), log)
		return err
	}); err != nil {
		return nil, err
	}
	var warm checkpoint.Checkpoint
	if err := m.engine.Visit(func(tensor engine.Tensor) error {
		if data, ok := plan.Values[tensor.Name]; ok {
			tensor.Data = data
		}
		if ranks.Leads() {
			warm.Tensors = append(warm.Tensors, checkpoint.Tensor(tensor))
		}
		return nil
	}); err != nil {
		return nil, err
	}
	if err := ranks.Lead(func() error { return trainer.Restore(m.engine, &warm) }); err != nil {
		return nil, err
	}
	return plan.Report, m.passOn(ranks, warm.Tensors)
}

func readSource(w *task.WarmStart, log io.Writer) (*checkpoint.Checkpoint, error) {
	dir, isFile, err := locateSource(w)
	if err != nil {
		return nil, err
	}
	var c *checkpoint.Checkpoint
	switch steps, _ := dir.Steps(); {
	case isFile && w.Best:
		return nil, w.Errorf("best", "needs a run folder as the source, but %s is a file", w.Source.Path())
	case isFile:
		c, err = rundir.ReadCheckpoint(w.Source.Path())
	case len(steps) == 0:
		err = fmt.Errorf("%s has no checkpoint; train that run first", dir)
	default:
		c, err = requireCheckpoint(dir, w.Best, log)
	}
	if err != nil {
		return nil, w.Errorf("source", "%v", err)
	}
	return c, nil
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

// warmVocabulary returns the vocabulary that the warm starts of t bring for the
// text of the named task within it, or of t itself for "". It is nil if they bring none.
func warmVocabulary(t task.Task, name string, splits text.Splits) (*text.Vocabulary, error) {
	var (
		vocabulary *text.Vocabulary
		first      *task.WarmStart
		content    []byte
	)
	const advice = "or set use_vocabulary = False and exclude the variables that depend on it"
	for _, load := range loadsOf(t) {
		w := load.From
		if owner, _ := withinTask(params.PathOf(w.Params())); !w.Vocabulary || owner != "" && owner != name {
			continue
		}
		found, err := sourceVocabulary(w, name)
		switch {
		case err != nil:
			return nil, err
		case found == nil:
			continue
		case first != nil && !slices.Equal(found, content):
			return nil, w.Errorf("source", "its vocabulary is not that of %s; use runs that share one, %s", first.Source, advice)
		}
		if vocabulary, err = text.ParseVocabulary(found); err == nil {
			err = splits.Share(vocabulary)
		}
		if err != nil {
			return nil, w.Errorf("source", "cannot use its vocabulary: %v; use its tokenizer, %s", err, advice)
		}
		first, content = w, found
	}
	return vocabulary, nil
}

// sourceVocabulary returns the content of the source's vocabulary for the named
// task, or else of its only one. It is nil if the source reads no text.
func sourceVocabulary(w *task.WarmStart, name string) ([]byte, error) {
	dir, _, err := locateSource(w)
	if err != nil {
		return nil, err
	}
	const advice = "if this run's text and tokenizer give the same ids, set use_vocabulary = False"
	if dir == "" {
		return nil, w.Errorf("source", "is outside its run folder, so its vocabulary is unknown; %s", advice)
	}
	paths, err := dir.Vocabularies()
	if own := dir.Join(rundir.VocabularyFileOf(name)); slices.Contains(paths, own) {
		paths = []string{own}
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
