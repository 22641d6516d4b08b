package run

import (
	"context"
	"slices"

	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/run/mistakes"
)

// A Confusion is how a classifier's checkpoint sorts the samples of one split.
type Confusion struct {
	Split   string // as a record's Source spells it
	Step    int
	Classes int
	Names   []string // of the classes, if the input knows them
	Counts  map[mistakes.Outcome]int
}

// ConfusionOptions says what to classify.
type ConfusionOptions struct {
	Split   string // as in [EvalOptions]
	Best    bool   // likewise
	Threads int
}

// A Review is where a checkpoint goes wrong on one split.
type Review struct {
	Confusion        // without Counts, unless the task is a classifier
	Measure   string // what the Error of a sample is
	Samples   int    // how many were compared
	Worst     []mistakes.Sample
}

// ReviewOptions says what to review.
type ReviewOptions struct {
	ConfusionOptions
	SkipFinal bool // leave out eval.final_splits, unless Split names one
}

// Confusions classifies each evaluated split of each task that is a classifier, on the CPU.
func Confusions(ctx context.Context, c model.Config, opts ConfusionOptions) (all []Confusion, err error) {
	reviews, err := review(ctx, c, opts, func(_ model.Split, t *mistakes.Tally) bool { return t.Counts != nil })
	for _, r := range reviews {
		all = append(all, r.Confusion)
	}
	return all, err
}

// Reviews predicts each evaluated split of each task that has labels to compare with, on the CPU.
func Reviews(ctx context.Context, c model.Config, opts ReviewOptions) ([]Review, error) {
	return review(ctx, c, opts.ConfusionOptions, func(s model.Split, _ *mistakes.Tally) bool {
		return !opts.SkipFinal || opts.Split != "" || !c.IsFinal(s)
	})
}

func review(ctx context.Context, c model.Config, opts ConfusionOptions, wanted func(model.Split, *mistakes.Tally) bool) ([]Review, error) {
	run := model.RunOptions{Device: model.DeviceCPU, Threads: opts.Threads}
	if err := model.CheckOptions(run); err != nil {
		return nil, err
	}
	m, err := c.Build()
	if err != nil {
		return nil, err
	}
	splits, err := c.FindSplits(opts.Split)
	splits = slices.DeleteFunc(splits, func(s model.Split) bool {
		t := mistakes.NewTally(m.Root, m.Tasks.Member(s.Task))
		return t == nil || !wanted(s, t)
	})
	if err != nil || len(splits) == 0 {
		return nil, err
	}
	trained, err := m.Trained(run, opts.Best, "evaluate")
	if err != nil {
		return nil, err
	}
	defer trained.Close()
	var v evaluator
	defer v.close()
	if v.engine, err = trained.Start(run, "predicting"); err != nil {
		return nil, err
	}
	if err := v.data.openSplits(trained.Model, splits, coordinator.Coordinator{}); err != nil {
		return nil, err
	}
	var all []Review
	for _, split := range v.data.splits {
		t := trained.Tasks.Member(split.Task)
		tally := mistakes.NewTally(trained.Root, t)
		split.Samples = tally.Limit(split.Samples)
		if err := split.Predict(ctx, v.engine.Engine, trained.State, tally.Add); err != nil {
			return nil, model.NameMisfit(trained.Path, err)
		}
		confusion := Confusion{split.Source(), trained.State.Step, t.InputLimits().NumClasses, model.ClassNames(t), tally.Counts}
		all = append(all, Review{confusion, tally.Measure, tally.Samples, tally.Worst})
	}
	return all, nil
}
