package runtime

import (
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/feed"
	"github.com/lingo/lingo/runtime/task"
)

// CheckData opens every split as a run would, one at a time, and allocates no
// model. The error, if any, is a [params.Errors] that covers all the splits.
func (e *Experiment) CheckData() error {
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
