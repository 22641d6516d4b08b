package runtime

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/data/text"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/task"
)

func textOf(t task.Task) text.Splits { return text.SplitsOf(t.TaskBase().Input, task.TrainSplit) }

// readers returns the tasks of an experiment that read text. Each has its own vocabulary.
func readers(root task.Task) []multitask.Member {
	return slices.DeleteFunc(multitask.Of(root).Members, func(m multitask.Member) bool { return !textOf(m).Any() })
}

// withVocabularies returns e with the vocabulary that get gives for each task that reads text.
func (e *Experiment) withVocabularies(get func(multitask.Member) (*text.Vocabulary, error)) (*Experiment, error) {
	t, err := e.task()
	if err != nil {
		return nil, err
	}
	other := *e
	other.vocabularies = map[string]*text.Vocabulary{}
	for _, member := range readers(t) {
		if other.vocabularies[member.Name], err = get(member); err != nil {
			return nil, err
		}
	}
	return &other, nil
}

// withLearnedVocabulary returns e with vocabularies and facts from its warm starts, or else fresh from its data.
func (e *Experiment) withLearnedVocabulary() (*Experiment, error) {
	e, err := e.withFacts(e.learnFacts)
	if err != nil {
		return nil, err
	}
	if e, err = e.withVocabularies(e.learnVocabulary); err != nil {
		return nil, err
	}
	return e, e.checkSharedEmbeddings()
}

func (e *Experiment) learnVocabulary(member multitask.Member) (*text.Vocabulary, error) {
	// A mistake in the config should not have to wait for a corpus to be read.
	if _, err := e.Check(); err != nil {
		return nil, err
	}
	root, err := e.task()
	if err != nil {
		return nil, err
	}
	if v, err := warmVocabulary(root, member.Name, textOf(member)); err != nil || v != nil {
		return v, err
	}
	return textOf(member).Learn(member.InputLimits())
}

// withVocabularyOf returns e with the vocabularies and the facts of a run.
func (e *Experiment) withVocabularyOf(dir rundir.Dir) (*Experiment, error) {
	e, err := e.withFacts(func(member multitask.Member) ([]byte, error) { return readFacts(dir, member) })
	if err != nil {
		return nil, err
	}
	return e.withVocabularies(func(member multitask.Member) (*text.Vocabulary, error) {
		if err := e.checkClassesOf(dir, member); err != nil {
			return nil, err
		}
		return readVocabulary(dir.Join(rundir.VocabularyFileOf(member.Name)), member)
	})
}

// readVocabulary reads a vocabulary that must fit t's tokenizer.
func readVocabulary(path string, t task.Task) (*text.Vocabulary, error) {
	const advice = "restore it, or copy it from a new run of the same config and text"
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is missing; %s", path, advice)
	} else if err != nil {
		return nil, err
	}
	vocabulary, err := text.ParseVocabulary(content)
	if err == nil {
		err = textOf(t).Share(vocabulary)
	}
	if errors.Is(err, text.ErrNewer) {
		return nil, fmt.Errorf("%s: %w", path, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w; %s", path, err, advice)
	}
	return vocabulary, nil
}

// checkClassesOf refuses classes other than those that t's outputs stand for in a run.
func (e *Experiment) checkClassesOf(dir rundir.Dir, t task.Task) error {
	saved, err := trained(dir)
	if err != nil {
		return err
	}
	path := params.JoinPath(textOf(t)[0][0].InputBase().Path(), "classes")
	got, errGot := e.Params.Get(path)
	want, errWant := saved.Params.Get(path)
	if inBoth := errGot == nil && errWant == nil; inBoth && !params.Equal(got, want) {
		return e.Params.Errorf(path, "got %s, but %s was trained with %s; keep those, so that a label means what it did",
			params.Format(got), dir, params.Format(want))
	}
	return nil
}

func (e *Experiment) saveVocabulary(folder *rundir.Writer) error {
	for name, facts := range e.facts {
		if err := folder.WriteFacts(name, facts); err != nil {
			return err
		}
	}
	for name, vocabulary := range e.vocabularies {
		content, err := vocabulary.Marshal()
		if err != nil {
			return err
		}
		if err := folder.WriteVocabulary(name, content); err != nil {
			return err
		}
	}
	return nil
}
