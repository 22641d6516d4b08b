package inspect

import (
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/data/seen"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/task"
)

// LintData fits the assets and opens every split as a run would, and allocates no variables.
// It returns the warnings and notes that only the data can show. Its error covers all the splits.
func LintData(m *model.Model) (params.Errors, error) {
	fitted, err := m.Fit()
	if err != nil {
		return nil, err
	}
	l := dataLinter{model: fitted}
	plan, errPlan := fitted.OpenStart(nil)
	if errPlan == nil {
		plan.Close()
	}
	l.training(errPlan == nil, len(m.IdleSteps(epochOf(m))) > 0)
	for _, split := range m.Splits() {
		if split.Name != task.TrainSplit || !m.Tasks.Member(split.Task).Trains {
			l.fail(split, l.evaluation(split))
		}
	}
	if errPlan != nil {
		l.errs = append(l.errs, params.ErrorAt(params.Origin{}, errPlan))
	}
	return l.warnings, l.errs.Err()
}

type dataLinter struct {
	model          *model.Model
	warnings, errs params.Errors

	// The samples that would train a new run, and those of a run that the experiment has. Either may be nil.
	fresh, trained *seen.Record
}

func (l *dataLinter) fail(split model.Split, err error) {
	if err != nil {
		in := l.model.Tasks.Member(split.Task).TaskBase().Input[split.Name]
		l.errs = append(l.errs, params.ErrorAt(in.InputBase().Params().Origin(), err))
	}
}

func (l *dataLinter) training(sourcesOpen, knownIdle bool) {
	m, open := l.model, map[string]*feed.Feed{}
	for _, t := range m.Tasks.Members {
		if !t.Trains {
			continue
		}
		data, err := m.OpenTraining(t, 1)
		if l.fail(model.Split{Task: t.Name, Name: task.TrainSplit}, err); err != nil {
			continue
		}
		defer func() { _ = data.Close() }() // It was only read.
		open[t.Name] = data
		for _, warning := range model.TrainingWarnings(data) {
			l.warnings = model.AddWarnings(l.warnings, warning)
		}
	}
	if len(l.errs) == 0 {
		if err := m.SetRunLength(model.StepsPerEpoch(open)); err != nil {
			l.errs = append(l.errs, params.ErrorAt(params.Origin{}, err))
		}
	}
	if !knownIdle { // or else Lint has said so
		l.warnings = append(l.warnings, m.IdleSteps(model.StepsPerEpoch(open))...)
	}
	if len(l.errs) > 0 || !sourcesOpen || len(m.EvaluatedSplits()) == 0 {
		return
	}
	var err error
	if l.fresh, err = m.Samples(open); err == nil {
		l.warnings = append(l.warnings, model.DescribeUnknown(l.fresh)...)
		if steps, _ := m.RunDir("").Steps(); len(steps) > 0 { // a folder that is absent has none
			l.trained, err = model.SamplesOf(m.RunDir(""))
		}
	}
	if err != nil {
		l.errs = append(l.errs, params.ErrorAt(params.Origin{}, err))
	}
}

func (l *dataLinter) evaluation(split model.Split) error {
	data, err := l.model.OpenEvaluation(split, 1)
	if err != nil {
		return err
	}
	defer func() { _ = data.Close() }() // It was only read.
	l.warnings = model.AddWarnings(l.warnings, append(data.Notes(), data.EvalSkips())...)
	most := 0
	for i, record := range []*seen.Record{l.fresh, l.trained} {
		if record == nil {
			continue
		}
		o, err := model.CountOverlap(record, split, data.Feed, data.Samples)
		if err != nil {
			return err
		}
		if subject := []string{"this experiment", string(l.model.RunDir(""))}[i]; o.Trained > most {
			most, l.warnings = o.Trained, append(l.warnings, l.model.DescribeOverlap(split, o, subject))
		}
	}
	return nil
}
