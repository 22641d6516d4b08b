package inspect

import (
	"fmt"
	"math"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/published"
	"github.com/lingo/lingo/runtime/layer"
	"github.com/lingo/lingo/runtime/task"
)

// Lint returns every warning about the experiment: those of evaluating it, and
// one for each setting that has no effect. The error is that of
// checking the model, and may come with warnings. It reads no data.
func Lint(c model.Config) (params.Errors, error) {
	l := linter{config: c, evaluated: c.EvaluatedSplits(), warnings: slices.Clone(c.Warnings)}
	m, err := c.Build()
	if err != nil {
		return l.warnings, err
	}
	l.noise(m.Root)
	l.warnings = append(l.warnings, m.ImageWarnings()...)
	tasks := m.Tasks
	for _, member := range tasks.Members {
		l.evaluation(member)
	}
	switch {
	case len(l.evaluated) == 0:
		l.warn(evalInterval, "has no effect: input has no split to evaluate")
	case tasks.Root.Train == nil:
		l.warn(evalInterval, "has no effect: train is None, so there are no steps")
	case len(c.PeriodicSplits()) == 0:
		l.warn(evalInterval, "has no effect: every evaluated split is one of eval.final_splits")
	}
	for _, member := range tasks.Members {
		if member.Trains {
			l.flushing(member)
			l.learners(member.TaskBase().Train)
		}
	}
	if tasks.Root.Train != nil {
		perEpoch := epochOf(m)
		l.timetable(tasks.Root, perEpoch)
		l.warnings = append(l.warnings, m.IdleSteps(perEpoch)...)
	}
	description, err := Describe(m)
	if err != nil {
		return l.warnings, err
	}
	if unused := description.Published.Unused; len(unused) > 0 {
		l.warn(m.Published[0].From.Path(), "no variable has the name and shape that the rules give to %s; if that is meant, list those in new", published.List(unused))
	}
	return append(l.warnings, description.Warnings...), m.CheckRun()
}

const evalInterval = "eval.interval_steps"

// A linter holds the rules that need no graph.
type linter struct {
	config    model.Config // as written, so that nothing inherited is blamed
	evaluated []model.Split
	warnings  params.Errors
}

// warn reports the value at a path, unless that is absent or the default. A
// default is spared even if it is written, as it is in a run's config.
func (l *linter) warn(path, format string, args ...any) {
	place, err := l.config.Params.Find(path)
	if err != nil {
		return
	}
	if value, _ := place.Get(); !params.Equal(value, place.Field().Default) {
		l.warnings = append(l.warnings, &params.Error{
			Origin: place.Origin(), Path: place.Path().String(), Msg: fmt.Sprintf(format, args...), Warning: true,
		})
	}
}

func (l *linter) evaluation(member multitask.Member) {
	base, limitPath := member.TaskBase(), model.Split{Task: member.Name}.TaskPath(model.SamplesPerSummary)
	splits := slices.DeleteFunc(slices.Clone(l.evaluated), func(s model.Split) bool { return s.Task != member.Name })
	if len(splits) == 0 {
		const unevaluated = "has no effect on the run: input has no split to evaluate"
		l.warn(limitPath, unevaluated)
		l.warn(model.Split{Task: member.Name}.TaskPath("eval.metrics"), unevaluated)
		return
	}
	limit, largest, allKnown := base.Eval.SamplesPerSummary, 0, true
	for _, split := range splits {
		n := base.Input[split.Name].InputBase().NumSamples
		largest, allKnown = max(largest, n), allKnown && n > 0
		l.warn(split.InputPath("random_seed"), "has no effect: evaluation reads a split in its stored order")
		flush := split.InputPath("flush_every_n")
		if whole := limit == 0 || n > 0 && limit >= n; whole && l.config.Int(flush) != n {
			l.warn(flush, "has no effect: evaluating the whole split sets it to num_samples")
		}
	}
	if allKnown && limit > largest {
		l.warn(limitPath, "has no effect: it is %d, but no evaluated split has more than %d samples", limit, largest)
	}
}

func (l *linter) flushing(member multitask.Member) {
	flush := model.Split{Task: member.Name, Name: task.TrainSplit}.InputPath("flush_every_n")
	if n := member.TaskBase().Input[task.TrainSplit].InputBase().NumSamples; n > 0 && l.config.Int(flush) > n {
		l.warn(flush, "has no effect: an epoch ends after %d records", n)
	}
}

// timetable reports the limits and intervals that a run never reaches.
func (l *linter) timetable(root *task.Base, perEpoch int) {
	train := root.Train
	end := math.MaxInt // the run's last step is this one, or earlier
	if train.MaxSteps != nil {
		end = *train.MaxSteps
	}
	if perEpoch > 0 && train.MaxEpochs != nil {
		if epochs := *train.MaxEpochs; epochs <= end/perEpoch {
			if epochs*perEpoch < end {
				end = epochs * perEpoch
				l.warn("train.max_steps", "has no effect: max_epochs (%d) ends the run first, at step %d", epochs, end)
			}
		} else if train.MaxSteps != nil {
			l.warn("train.max_epochs", "has no effect: max_steps (%d) ends the run first, as an epoch has %d steps", end, perEpoch)
		}
	}

	beyondEnd := func(path, event string) {
		if l.config.Int(path) > end {
			l.warn(path, "is never reached: the run ends by step %d, so it brings about no %s before then", end, event)
		}
	}
	beyondEnd("train.summary_interval_steps", "summary")
	beyondEnd("train.save_interval_steps", "checkpoint")
	if len(l.evaluated) > 0 {
		beyondEnd(evalInterval, "evaluation")
	}
}

// epochOf is [stepsPerEpoch] for a model.
func epochOf(m *model.Model) int {
	data := m.Tasks.Root.Input[task.TrainSplit]
	if data == nil {
		return 0
	}
	return stepsPerEpoch(data, m.Int(model.Split{Name: task.TrainSplit}.InputPath("flush_every_n")))
}

// stepsPerEpoch returns 0 unless the config alone decides it.
func stepsPerEpoch(data input.Input, flushEvery int) int {
	layouts, samples := data.Layouts(input.Limits{}), data.InputBase().NumSamples
	if len(layouts) != 1 || len(layouts[0]) == 0 || input.Packed(layouts[0]) {
		return 0
	}
	size := layouts[0][0].Shape[0]
	batches := func(n int) int { return n/size + min(n%size, 1) }
	if flushEvery == 0 {
		return batches(samples)
	}
	return samples/flushEvery*batches(flushEvery) + batches(samples%flushEvery)
}

func (l *linter) learners(train *task.Train) {
	for i := range train.Learner {
		at := func(field string) string { return params.JoinPath(train.Learner[i].Path(), field) }
		isZero := func(field string) bool {
			value, _ := l.config.Params.Get(at(field))
			return value == params.Float(0)
		}
		for _, factor := range []string{"learning_rate", "lr_schedule.value"} {
			if isZero(factor) {
				l.warn(at(factor), "is 0, so training changes no weight")
			}
		}
		if own := &train.Learner[i]; !own.DecayNormsAndBiases && !own.Regularizes() {
			l.warn(at("decay_norms_and_biases"), "has no effect: the learner has no weight decay, L1 or L2")
		}
		if isZero("optimizer.alpha") {
			l.warn(at("optimizer.use_nesterov"), "has no effect: alpha is 0, so there is no velocity to look ahead by")
		}
	}
}

// noise reports the settings of variational noise that lack a scale.
func (l *linter) noise(t task.Task) {
	trains, noises := registry.Find[*task.Train](t), registry.Find[*layer.VariationalNoise](t)
	if slices.ContainsFunc(trains, func(t *task.Train) bool { return t.VNStd > 0 }) ||
		slices.ContainsFunc(noises, func(vn *layer.VariationalNoise) bool { return vn.Scale != nil && *vn.Scale > 0 }) {
		return
	}
	const why = "has no effect: there is no noise until train.vn_std, or the scale of a vn, is more than 0"
	for _, train := range trains {
		l.warn(params.JoinPath(train.Path(), "vn_start_step"), why)
	}
	for _, vn := range noises {
		l.warn(vn.Path(), why)
	}
}
