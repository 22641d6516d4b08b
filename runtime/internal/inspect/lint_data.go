package inspect

import (
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/task"
)

// LintData fits the assets and opens every split as a run would, one at a time, and
// allocates no variables. It returns the warnings that only the data can show. Its
// error covers all the splits.
func LintData(m *model.Model) (params.Errors, error) {
	m, err := m.Fit()
	if err != nil {
		return nil, err
	}
	var warnings, errs params.Errors
	for _, split := range m.Splits() {
		found, err := lintSplit(m, split)
		for _, warning := range found {
			warnings = model.AddWarnings(warnings, warning)
		}
		if err != nil {
			in := m.Tasks.Member(split.Task).TaskBase().Input[split.Name]
			errs = append(errs, params.ErrorAt(in.InputBase().Params().Origin(), err))
		}
	}
	if plan, err := m.PlanWarmStart(nil); err != nil {
		errs = append(errs, params.ErrorAt(params.Origin{}, err))
	} else {
		plan.Close()
	}
	return warnings, errs.Err()
}

func lintSplit(m *model.Model, split model.Split) (params.Errors, error) {
	if t := m.Tasks.Member(split.Task); split.Name == task.TrainSplit && t.Trains {
		data, err := m.OpenTraining(t, 1)
		if err != nil {
			return nil, err
		}
		return model.TrainingWarnings(data), data.Close()
	}
	data, err := m.OpenEvaluation(split, 1)
	if err != nil {
		return nil, err
	}
	return model.AddWarnings(nil, data.Notes()...), data.Close()
}
