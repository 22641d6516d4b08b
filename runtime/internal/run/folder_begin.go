package run

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// begin brings the folder up to date, and says what is about to happen.
func (f *folder) begin(device string, d data) error {
	if f.Unlocked != nil {
		f.logf("warning: %s cannot be locked (%v), so nothing keeps a second trainer out; start no other there", f.Dir, f.Unlocked)
	}
	if err := f.tidyCheckpoints(); err != nil {
		return err
	}
	if f.finished {
		f.dropTrainingChanges()
	}
	// This precedes the new config and fingerprints, which would hide that results are stale.
	if err := f.dropStaleResults(); err != nil {
		return err
	}
	config, err := f.configSoFar()
	if err != nil {
		return err
	}
	// An edit to experiment.star stays there until a step has been taken with it, or a kill would undo it.
	edited := f.saved != nil && !f.finished && f.Edited()
	if !f.finished || len(f.changes) > 0 || len(f.newData) > 0 {
		launch := rundir.Launch{LingoVersion: Version(), CommandLine: os.Args, GitCommit: gitCommit(f.model.Dir), Device: device, FromStep: f.from.Step}
		if err := f.RecordLaunch(launch, f.model.UserFile(), params.Star(config.Params), byName(d.fingerprints())); err != nil {
			return err
		}
	}
	f.InheritAssets(&f.from)
	assets := model.Assets{}
	if maps.Copy(assets, f.model.Assets); f.samples != nil {
		assets[rundir.SamplesFile] = f.samples
	}
	if f.hashes != nil {
		assets[model.PretrainedFile] = f.hashes
	}
	if err := f.WriteAssets(assets); err != nil {
		return err
	}
	if !edited {
		if err := f.storeConfig(config); err != nil {
			return err
		}
	}
	f.announce(device, d)
	return nil
}

func byName(fingerprints map[model.Split]string) map[string]string {
	named := map[string]string{}
	for split, fingerprint := range fingerprints {
		named[split.String()] = fingerprint
	}
	return named
}

// tidyCheckpoints sets damaged ones aside, and removes those that only a kill kept the run's last save from removing.
func (f *folder) tidyCheckpoints() error {
	if err := f.SetAsideAfter(f.from.Step); err != nil {
		return err
	}
	if err := f.setAsideDamagedBest(); err != nil {
		return err
	}
	steps, err := f.Steps()
	if err != nil {
		return err
	}
	if awaited := f.from.Awaited; awaited > 0 && f.results != nil && !slices.Contains(steps, awaited) &&
		!slices.ContainsFunc(f.results, func(r summary.Record) bool { return r.Step == awaited }) {
		f.logf("warning: %s is missing, so the run goes on without that step's evaluation", f.CheckpointPath(awaited))
	}
	if !f.finished || len(f.changes) > 0 {
		return nil
	}
	best := 0
	if followed := f.model.Watch().Best; followed != nil {
		best = followed.BestAmong(steps).Step
	}
	return f.Prune(f.model.Tasks.Root.Train.SaveMaxToKeep, best, f.from.Awaited)
}

// setAsideDamagedBest keeps a damaged checkpoint from holding the place of the best sound one.
func (f *folder) setAsideDamagedBest() error {
	followed := f.model.Watch().Best
	if followed == nil {
		return nil
	}
	_, weights, err := model.BestSound(f.Dir, followed, func(step int, damage error) error {
		f.logf("warning: %v; passing over it", damage)
		return f.SetAside(step)
	})
	weights.Close()
	return err
}

func (f *folder) announce(device string, d data) {
	switch step := f.from.Step; {
	case f.model.Watch().StopsAt(step):
		f.sayStoppedEarly(step)
	case f.finished:
		f.logf("%s finished at step %d; raise its limit to continue it, or use --fresh", f.Dir, step)
	case f.saved != nil:
		f.logf("resuming %s from step %d on %s", f.Dir, step, device)
	default:
		f.logf("training in %s on %s", f.Dir, device)
	}
	for _, line := range f.warm {
		f.logf("%s", line)
	}
	if !f.finished {
		logAll(f.opts.Log, d.warnings(f.model))
	}
	logAll(f.opts.Log, f.overlap)
}

// dropTrainingChanges forgets the changes that only a step could apply, and says so.
func (f *folder) dropTrainingChanges() {
	var dropped []string
	f.changes = slices.DeleteFunc(f.changes, func(c params.Change) bool {
		for end := range len(c.Path) {
			if slices.Contains(f.model.Tasks.TrainingPaths(), c.Path[:end+1].String()) {
				dropped = append(dropped, c.Path.String())
				return true
			}
		}
		return false
	})
	if len(dropped) > 0 {
		f.logf("no step is left to take, so %s keeps its own %s", f.Dir, strings.Join(dropped, ", "))
	}
}

// dropStaleResults names what has changed, and removes the checkpoint's
// evaluations that this outdates.
func (f *folder) dropStaleResults() error {
	if len(f.changes) > 0 {
		f.logf("the config differs from that of %s:%s", f.Dir, f.changes.List(model.Resumable))
	}
	for _, split := range f.newData {
		f.logf("the content of %s has changed, so its earlier results no longer hold", split.InputPath(""))
	}
	if f.saved == nil {
		return nil
	}
	if held := f.from.Results; slices.ContainsFunc(held, f.stale) {
		f.from.Results = slices.DeleteFunc(slices.Clone(held), f.stale)
		if err := f.Amend(f.from.Step, f.from.Results); err != nil {
			return err
		}
	}
	_, err := f.mendLog()
	return err
}

// mendLog makes the log agree with the results that the checkpoint and run.json hold, and returns it.
func (f *folder) mendLog() ([]summary.Record, error) {
	info, err := f.Info()
	if err != nil {
		return nil, err
	}
	known := f.from.Results
	if known == nil && info.Final != nil && info.Final.Step == f.from.Step {
		known = slices.DeleteFunc(info.Final.Results, f.stale)
	}
	if err := f.Mend(&f.from, known, func(damage error) {
		f.logf("warning: %v; the run decides nothing by it, but plots will lack what it has lost", damage)
	}); err != nil {
		return nil, err
	}
	held := map[summary.Key]bool{}
	for _, r := range f.from.Results {
		held[r.Key()] = true
	}
	return f.Retain(func(r summary.Record) bool {
		// An evaluation that came too late for a checkpoint that holds them is made again.
		late := f.from.Results != nil && r.Mode == summary.Eval && !held[r.Key()] && (r.Step == f.from.Step || !r.Closing)
		return !late && !f.stale(r)
	})
}

// configSoFar returns the config with the train params that shaped the
// checkpoint. Its own take their place in the folder once they have made a step.
func (f *folder) configSoFar() (model.Config, error) {
	if f.saved == nil {
		return f.model.Config, nil
	}
	p := f.model.Params.Copy()
	for _, path := range f.model.Tasks.TrainingPaths() {
		value, err := f.saved.Params.Get(path)
		if err == nil {
			err = p.Set(path, value, params.Origin{})
		}
		if err != nil {
			return model.Config{}, err
		}
	}
	return f.model.With(p), nil
}

func (f *folder) storeConfig(c model.Config) error {
	return f.WriteConfig(params.Star(c.Params), params.Text(c.Resolved()))
}

func (f *folder) logf(format string, args ...any) { usage.Logf(f.opts.Log, format, args...) }
