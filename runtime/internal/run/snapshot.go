package run

import (
	"cmp"
	"context"
	"slices"

	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/runtime/task"
)

// A Snapshot is what a run folder holds at one moment.
type Snapshot struct {
	Config      model.Config // with its assets, if they can be read
	Records     []summary.Record
	LogDamage   string // as in [rundir.Dir.LogDamage]
	Checkpoints []int
}

// ReadSnapshot reads a run, which may be training. It reads no data and no weights.
func ReadSnapshot(dir rundir.Dir) (*Snapshot, error) {
	c, err := savedConfig(dir)
	if err != nil {
		return nil, err
	}
	// Without its assets only some sizes are unknown, and Confusions says what is amiss.
	if m, err := c.Build(); err == nil {
		if m, err = m.WithAssetsOf(dir); err == nil {
			c = m.Config
		}
	}
	records, errRecords := dir.Records()
	if info, err := dir.Info(); err == nil && info.Final != nil {
		records = append(records, info.Final.Tested...)
	}
	steps, errSteps := dir.Steps()
	damage, errDamage := dir.LogDamage()
	return &Snapshot{c, records, damage, steps}, cmp.Or(errRecords, errSteps, errDamage)
}

func savedConfig(dir rundir.Dir) (model.Config, error) {
	if started, err := model.HasRun(dir); err != nil {
		return model.Config{}, err
	} else if !started {
		return model.Config{}, usage.Errorf("there is no run in %s; give a folder that lingo train made", dir)
	}
	return model.Saved(dir)
}

// A Confusion is how a classifier's checkpoint sorts the samples of one split.
type Confusion struct {
	Split   string // as a record's Source spells it
	Step    int
	Classes int
	Names   []string // of the classes, if the input knows them
	Counts  map[trainer.Outcome]int
}

// ConfusionOptions says what to classify.
type ConfusionOptions struct {
	Split   string // as in [EvalOptions]
	Best    bool   // likewise
	Threads int
}

// Confusions classifies each evaluated split of each task that is a classifier, on the CPU.
func Confusions(ctx context.Context, c model.Config, opts ConfusionOptions) ([]Confusion, error) {
	run := model.RunOptions{Device: model.DeviceCPU, Threads: opts.Threads}
	if err := model.CheckOptions(run); err != nil {
		return nil, err
	}
	m, err := c.Build()
	if err != nil {
		return nil, err
	}
	splits, err := c.FindSplits(opts.Split)
	splits = slices.DeleteFunc(splits, func(s model.Split) bool { return m.Tasks.Member(s.Task).InputLimits().NumClasses == 0 })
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
	if v.engine, err = trained.Start(run, "classifying"); err != nil {
		return nil, err
	}
	if err := v.data.openSplits(trained.Model, splits, coordinator.Coordinator{}); err != nil {
		return nil, err
	}
	var all []Confusion
	for _, split := range v.data.splits {
		t := trained.Tasks.Member(split.Task)
		if (task.NamesOutputs(t.Task) || t.InputLimits().SoftLabels) && !engine.NewInferrer(trained.Root, t.Name).Classifies() {
			continue
		}
		counts, err := split.Outcomes(ctx, v.engine.Engine, trained.State)
		if err != nil {
			return nil, model.NameMisfit(trained.Path, err)
		}
		all = append(all, Confusion{split.Source(), trained.State.Step, t.InputLimits().NumClasses, model.ClassNames(t), counts})
	}
	return all, nil
}
