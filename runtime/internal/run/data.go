package run

import (
	"io"
	"maps"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/runtime/task"
)

// data is the open inputs of a model.
type data struct {
	training map[string]*feed.Feed // by task; empty if the model is only evaluated
	splits   []trainer.Split
}

// open opens what the model trains on, and the splits. d must be closed even if that fails.
func (d *data) open(m *model.Model, splits []model.Split, ranks coordinator.Coordinator) error {
	d.training = map[string]*feed.Feed{}
	for _, t := range m.Tasks.Members {
		if !t.Trains {
			continue
		}
		training, err := m.OpenTraining(t, ranks.Size())
		if err != nil {
			return err
		}
		training.Keep(feed.Shard{Rank: ranks.Rank(), Ranks: ranks.Size()})
		d.training[t.Name] = training
	}
	return d.openSplits(m, splits, ranks)
}

func (d *data) openSplits(m *model.Model, splits []model.Split, ranks coordinator.Coordinator) error {
	for _, split := range splits {
		opened, err := m.OpenEvaluation(split, ranks.Size())
		if err != nil {
			return err
		}
		opened.Keep(feed.Shard{Rank: ranks.Rank(), Ranks: ranks.Size()})
		d.splits = append(d.splits, trainer.Split{
			Task: split.Task, Name: split.Name, Ranks: ranks,
			Data: opened.Feed, Samples: opened.Samples, Available: opened.Available,
		})
		if opened.Texts != nil {
			d.splits[len(d.splits)-1].Decoding = &trainer.Decoding{Config: m.Tasks.Member(split.Task).TaskBase().Eval.Decoding(), Texts: opened.Texts}
		}
	}
	return nil
}

// keepTextsIn has the splits that are decoded keep their texts in a run folder.
func (d *data) keepTextsIn(dir rundir.Dir) {
	d.keepTexts(func(source string, step int, lines string) error {
		_, err := dir.WriteDecoded(source, step, "", lines)
		return err
	})
}

func (d *data) keepTexts(keep func(source string, step int, lines string) error) {
	for _, split := range d.splits {
		if split.Decoding != nil {
			split.Decoding.Keep = func(step int, lines string) error { return keep(split.Source(), step, lines) }
		}
	}
}

// startAt starts each task's training data at a state. With wait, it also waits until the data is there.
func (d *data) startAt(state checkpoint.State, wait bool) error {
	for name, training := range d.training {
		training.Train(trainer.Position(state.Of(name)))
	}
	if !wait {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(d.training)) {
		if err := d.training[name].Wait(); err != nil {
			return err
		}
	}
	return nil
}

// fingerprints returns those of the splits that have one.
func (d *data) fingerprints() map[model.Split]string {
	all := map[model.Split]string{}
	for name, training := range d.training {
		all[model.Split{Task: name, Name: task.TrainSplit}] = training.Size().Fingerprint
	}
	for _, split := range d.splits {
		all[model.Split{Task: split.Task, Name: split.Name}] = split.Data.Size().Fingerprint
	}
	maps.DeleteFunc(all, func(_ model.Split, fingerprint string) bool { return fingerprint == "" })
	return all
}

// warnings reports the samples that are skipped, the data's notes, the steps that change nothing, and doubts about images.
func (d *data) warnings(m *model.Model) (all params.Errors) {
	for _, name := range slices.Sorted(maps.Keys(d.training)) {
		all = append(all, model.TrainingWarnings(d.training[name])...)
	}
	for _, split := range d.splits {
		all = model.AddWarnings(all, append(split.Data.Notes(), split.Data.EvalSkips())...)
	}
	if len(d.training) > 0 {
		all = slices.Concat(all, m.IdleSteps(model.StepsPerEpoch(d.training)), m.ImageWarnings())
	}
	return all
}

func logAll(log io.Writer, findings params.Errors) {
	for _, finding := range findings {
		usage.Logf(log, "%v", finding)
	}
}

// close releases the data. It was only read, so no error can matter.
func (d *data) close() {
	for _, split := range d.splits {
		_ = split.Data.Close()
	}
	for _, training := range d.training {
		_ = training.Close()
	}
}
