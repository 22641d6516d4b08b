package runtime

import (
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/task"
)

// LintData learns any vocabulary and opens every split as a run would, one at a
// time, and allocates no model. It returns the warnings that only the data can
// show. Its error covers all the splits.
func (e *Experiment) LintData() (params.Errors, error) {
	e, err := e.withLearnedVocabulary()
	if err != nil {
		return nil, err
	}
	t, err := e.task()
	if err != nil {
		return nil, err
	}
	var warnings, errs params.Errors
	for _, split := range e.Splits() {
		found, err := e.lintSplit(t, split)
		warnings = append(warnings, found...)
		if err != nil {
			errs = append(errs, params.ErrorAt(t.TaskBase().Input[split].InputBase().Params().Origin(), err))
		}
	}
	return warnings, errs.Err()
}

func (e *Experiment) lintSplit(t task.Task, name string) (params.Errors, error) {
	if name == task.TrainSplit && t.TaskBase().Train != nil {
		data, err := openTraining(t)
		if err != nil {
			return nil, err
		}
		return trainingWarnings(data), data.Close()
	}
	split, err := e.openSplit(t, name)
	if err != nil {
		return nil, err
	}
	return nil, split.Data.Close()
}
