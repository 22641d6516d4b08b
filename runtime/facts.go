package runtime

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/task"
)

// inputsOf returns those of t's inputs that are a T, with the training split's first.
func inputsOf[T any](t task.Task) (found []T) {
	splits := t.TaskBase().Input
	names := slices.Sorted(maps.Keys(splits))
	if i := slices.Index(names, task.TrainSplit); i > 0 {
		names = slices.Insert(slices.Delete(names, i, i+1), 0, task.TrainSplit)
	}
	for _, name := range names {
		for _, leaf := range input.Leaves(splits[name]) {
			if in, ok := leaf.(T); ok {
				found = append(found, in)
			}
		}
	}
	return found
}

// classNames returns the names of t's classes, or nil if its input knows none.
func classNames(t task.Task) []string {
	if namers := inputsOf[input.ClassNamer](t); len(namers) > 0 {
		return namers[0].ClassNames()
	}
	return nil
}

func hasFacts(member multitask.Member) bool { return len(inputsOf[input.Fitter](member)) > 0 }

// learnsFromData reports whether a run of root saves a vocabulary or facts.
func learnsFromData(root task.Task) bool {
	return len(readers(root)) > 0 || slices.ContainsFunc(multitask.Of(root).Members, hasFacts)
}

// withFacts returns e with the facts that get gives for each task whose input learns any.
func (e *Experiment) withFacts(get func(multitask.Member) ([]byte, error)) (*Experiment, error) {
	other := *e
	other.facts = nil
	root, err := other.task()
	if err != nil {
		return nil, err
	}
	other.facts = map[string][]byte{}
	for _, member := range multitask.Of(root).Members {
		if !hasFacts(member) {
			continue
		}
		if other.facts[member.Name], err = get(member); err != nil {
			return nil, err
		}
	}
	return &other, nil
}

// shareFacts gives the inputs of root the facts that e has.
func (e *Experiment) shareFacts(root task.Task) error {
	for name, facts := range e.facts {
		if err := adopt(multitask.Of(root).Member(name), facts); err != nil {
			return err
		}
	}
	return nil
}

func adopt(t task.Task, facts []byte) error {
	for _, in := range inputsOf[input.Fitter](t) {
		if err := in.Adopt(facts); err != nil {
			return err
		}
	}
	return nil
}

// learnFacts returns the facts of member's warm start, or else fresh ones from its data.
func (e *Experiment) learnFacts(member multitask.Member) ([]byte, error) {
	// A mistake in the config should not have to wait for the data to be read.
	if _, err := e.Check(); err != nil {
		return nil, err
	}
	root, err := e.task()
	if err != nil {
		return nil, err
	}
	if facts, err := warmFacts(root, member); err != nil || facts != nil {
		return facts, err
	}
	return inputsOf[input.Fitter](member)[0].Fit(member.InputLimits())
}

// warmFacts returns the facts of the first of root's warm starts that brings any for member, or nil.
func warmFacts(root task.Task, member multitask.Member) ([]byte, error) {
	for _, load := range loadsOf(root) {
		w := load.From
		if owner, _ := withinTask(params.PathOf(w.Params())); !w.Vocabulary || owner != "" && owner != member.Name {
			continue
		}
		dir, _, err := locateSource(w)
		if err != nil {
			return nil, err
		}
		for _, name := range []string{member.Name, ""} {
			facts, err := os.ReadFile(dir.Join(rundir.FactsFileOf(name)))
			if dir == "" || errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err == nil {
				err = adopt(member, facts)
			}
			if err != nil {
				return nil, w.Errorf("source", "cannot use what it learned from its data: %v; to learn afresh, set use_vocabulary = False", err)
			}
			return facts, nil
		}
	}
	return nil, nil
}

// readFacts reads a run's facts, which must suit member's inputs.
func readFacts(dir rundir.Dir, member multitask.Member) ([]byte, error) {
	path := dir.Join(rundir.FactsFileOf(member.Name))
	facts, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is missing; restore it, or copy it from a new run of the same config and data", path)
	} else if err != nil {
		return nil, err
	}
	if err := adopt(member, facts); err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", path, err)
	}
	return facts, nil
}
