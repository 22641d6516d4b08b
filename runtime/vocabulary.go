package runtime

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/rundir"
	"github.com/lingo/lingo/runtime/internal/text"
	"github.com/lingo/lingo/runtime/task"
)

func textOf(t task.Task) text.Splits { return text.SplitsOf(t.TaskBase().Input, task.TrainSplit) }

// withLearnedVocabulary returns e with a vocabulary fresh from its data, if it reads text.
func (e *Experiment) withLearnedVocabulary() (*Experiment, error) {
	t, err := e.task()
	if err != nil || !textOf(t).Any() {
		return e, err
	}
	// A mistake in the config should not have to wait for a corpus to be read.
	if _, err := e.Check(); err != nil {
		return nil, err
	}
	learned := *e
	learned.vocabulary, err = textOf(t).Learn(t.InputLimits())
	return &learned, err
}

// withVocabularyOf returns e with the vocabulary of a run, if it reads text.
func (e *Experiment) withVocabularyOf(dir rundir.Dir) (*Experiment, error) {
	t, err := e.task()
	if err != nil || !textOf(t).Any() {
		return e, err
	}
	if err := e.checkClassesOf(dir); err != nil {
		return nil, err
	}
	const advice = "restore it, or copy it from a new run of the same config and text"
	path := dir.Join(rundir.VocabularyFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is missing; %s", path, advice)
	} else if err != nil {
		return nil, err
	}
	loaded := *e
	if loaded.vocabulary, err = text.ParseVocabulary(content); err == nil {
		err = textOf(t).Share(loaded.vocabulary)
	}
	if errors.Is(err, text.ErrNewer) {
		return nil, fmt.Errorf("%s: %w", path, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w; %s", path, err, advice)
	}
	return &loaded, nil
}

// checkClassesOf refuses classes other than those that a run's outputs stand for.
func (e *Experiment) checkClassesOf(dir rundir.Dir) error {
	saved, err := trained(dir)
	if err != nil {
		return err
	}
	path := inputPath(task.TrainSplit, "classes")
	got, errGot := e.Params.Get(path)
	want, errWant := saved.Params.Get(path)
	if inBoth := errGot == nil && errWant == nil; inBoth && !params.Equal(got, want) {
		return e.Params.Errorf(path, "got %s, but %s was trained with %s; keep those, so that a label means what it did",
			params.Format(got), dir, params.Format(want))
	}
	return nil
}

func (e *Experiment) saveVocabulary(folder *rundir.Writer) error {
	if e.vocabulary == nil {
		return nil
	}
	content, err := e.vocabulary.Marshal()
	if err != nil {
		return err
	}
	return folder.WriteVocabulary(content)
}
