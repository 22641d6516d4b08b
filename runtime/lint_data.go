package runtime

import (
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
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
	tasks := multitask.Of(t)
	for _, split := range e.splits() {
		member := tasks.Member(split.task)
		found, err := e.lintSplit(member, split)
		warnings = append(warnings, found...)
		if err != nil {
			errs = append(errs, params.ErrorAt(member.TaskBase().Input[split.name].InputBase().Params().Origin(), err))
		}
	}
	if _, err := planWarmStart(t, nil); err != nil {
		errs = append(errs, params.ErrorAt(params.Origin{}, err))
	}
	return warnings, errs.Err()
}

func (e *Experiment) lintSplit(member multitask.Member, id splitID) (params.Errors, error) {
	if id.name == task.TrainSplit && member.Trains {
		data, err := openTraining(member)
		if err != nil {
			return nil, err
		}
		return trainingWarnings(data), data.Close()
	}
	split, err := e.openSplit(member, id)
	if err != nil {
		return nil, err
	}
	return nil, split.Data.Close()
}
