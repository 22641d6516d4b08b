package runtime

import (
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/feed"
	"github.com/lingo/lingo/runtime/task"
)

// CheckData learns any vocabulary and opens every split as a run would, one at a
// time, and allocates no model. Its error covers all the splits.
func (e *Experiment) CheckData() error {
	e, err := e.withLearnedVocabulary()
	if err != nil {
		return err
	}
	t, err := e.task()
	if err != nil {
		return err
	}
	var errs params.Errors
	for _, split := range e.Splits() {
		data, err := e.openData(t, split)
		if err == nil {
			err = data.Close()
		}
		if err != nil {
			errs = append(errs, params.ErrorAt(t.TaskBase().Input[split].InputBase().Params().Origin(), err))
		}
	}
	return errs.Err()
}

func (e *Experiment) openData(t task.Task, name string) (*feed.Feed, error) {
	if name == task.TrainSplit && t.TaskBase().Train != nil {
		return openTraining(t)
	}
	split, err := e.openSplit(t, name)
	return split.Data, err
}
