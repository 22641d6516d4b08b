package model

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/learner/history"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/starlark"
)

// RunDir returns the folder for the experiment's run, which logdir overrules.
func (c Config) RunDir(logdir string) rundir.Dir {
	if dir := cmp.Or(rundir.Dir(logdir), c.Run); dir != "" {
		return dir
	}
	return c.respelled(c.defaultDir(), "")
}

func (c Config) defaultDir() rundir.Dir {
	return rundir.Default(c.Params.Name(), params.Hash(c.Minimal()))
}

// TrialDir returns the default folder with a suffix, which covers what that name
// leaves out. It is in root, unless that is empty.
func (c Config) TrialDir(root string) string {
	suffix := trialSuffix(c.Minimal())
	own := string(c.defaultDir()) + suffix
	if root != "" {
		own = filepath.Join(root, filepath.Base(own))
	}
	return string(c.earlierTrial(c.respelled(rundir.Dir(own), suffix), suffix))
}

// earlierTrial returns own, unless that is absent and a folder beside it has c's very config under
// another suffix. A suffix covers every param, and so changes when a newer lingo adds one.
func (c Config) earlierTrial(own rundir.Dir, suffix string) rundir.Dir {
	if _, err := os.Stat(string(own)); err == nil {
		return own
	}
	for _, dir := range own.Rehashed("") {
		if saved, err := Saved(dir); err == nil && trialSuffix(saved.Minimal()) == suffix {
			return dir
		}
	}
	return own
}

func trialSuffix(minimal *params.Params) string {
	sum := sha256.Sum256([]byte(params.Text(minimal)))
	return fmt.Sprintf("-%x", sum[:4])
}

// respelled returns own, which ends in a hash and suffix, unless that is absent and a
// folder beside it has c's run under another hash. A hash covers the local names in
// the code of classes, and so changes with them, though the model does not.
func (c Config) respelled(own rundir.Dir, suffix string) rundir.Dir {
	if _, err := os.Stat(string(own)); err == nil || !c.declaresClasses() {
		return own
	}
	minimal := c.Minimal()
	for _, dir := range own.Rehashed(suffix) {
		if saved, err := Saved(dir); err == nil && params.TrainAlike(saved.Minimal(), minimal) {
			return dir
		}
	}
	return own
}

func (c Config) declaresClasses() bool {
	for node := range c.Params.Nodes() {
		if node.Class().Code != nil {
			return true
		}
	}
	return false
}

// HasRun is [rundir.Dir.HasRun], with a foreign folder as the user's mistake.
func HasRun(dir rundir.Dir) (bool, error) {
	started, err := dir.HasRun()
	if errors.Is(err, rundir.ErrForeign) {
		return false, usage.Wrap(err)
	}
	return started, err
}

// FindRun returns the folder in which to look for the experiment's checkpoints.
func (c Config) FindRun(logdir string) (rundir.Dir, error) {
	dir := c.RunDir(logdir)
	if _, err := HasRun(dir); err != nil || logdir != "" || c.Run != "" {
		return dir, err
	}
	return c.nearestRun(dir)
}

// nearestRun returns own, unless that has no run and another run of the same
// name was trained as c would be, and only evaluated otherwise. That is one of train's
// or, failing that, a sweep's trial.
func (c Config) nearestRun(own rundir.Dir) (rundir.Dir, error) {
	named := rundir.Named(c.Params.Name())
	if slices.Contains(named, own) {
		return own, nil
	}
	var alike, trials []rundir.Dir
	ownTrial := rundir.Dir(c.TrialDir(""))
	for _, dir := range named {
		saved, err := Saved(dir)
		if err != nil || !c.evaluates(saved, c.ChangesSince(saved)) {
			continue
		}
		switch dir { // any other is such as a sibling from --fresh
		case saved.respelled(saved.defaultDir(), ""):
			alike = append(alike, dir)
		case ownTrial, rundir.Dir(saved.TrialDir("")):
			trials = append(trials, dir)
		}
	}
	if slices.Contains(trials, ownTrial) {
		trials = []rundir.Dir{ownTrial}
	}
	if len(alike) == 0 {
		alike = trials
	}
	switch len(alike) {
	case 0:
		return own, nil
	case 1:
		return alike[0], nil
	}
	var list strings.Builder
	for _, dir := range alike {
		fmt.Fprintf(&list, "\n  %s", dir)
	}
	return "", usage.Errorf("%d runs were trained with this config:%s\nname one with --logdir", len(alike), &list)
}

// evaluates reports whether c, with those changes, only evaluates otherwise than saved.
func (c Config) evaluates(saved Config, changes Changes) bool {
	return changes.Within(params.AffectsEvaluation) && saved.Int(ReplicasPath) == c.Int(ReplicasPath)
}

// A Prospect is what becomes of the runs of one config once another takes its place.
type Prospect struct {
	TrainFinds bool // train chooses their folder by itself
	EvalFinds  bool // and so does eval
	SweepFinds bool // a sweep chooses the folders of its earlier trials
	Resumes    bool // train accepts the new config, in their folder
}

// ProspectOf returns what c does to the runs of old, provided that the data stays as it is.
func (c Config) ProspectOf(old Config) Prospect {
	before, after := old.Minimal(), c.Minimal()
	changes := changesBetween(before, after)
	sameName := rundir.Default(old.Params.Name(), "") == rundir.Default(c.Params.Name(), "")
	p := Prospect{TrainFinds: sameName && params.TrainAlike(before, after), Resumes: changes.Within(Resumable)}
	p.EvalFinds = p.TrainFinds && changes.Within(Loadable) || sameName && c.evaluates(old, changes)
	p.SweepFinds = p.TrainFinds && trialSuffix(before) == trialSuffix(after)
	p.Resumes = p.Resumes && !c.remeasuresFollowed(changes)
	return p
}

// remeasuresFollowed reports whether the changes alter how a split is evaluated whose results are followed.
func (c Config) remeasuresFollowed(changes Changes) bool {
	if !slices.ContainsFunc(changes, func(change params.Change) bool { return change.Affects == params.AffectsEvaluation }) {
		return false
	}
	m, err := c.Build()
	return err == nil && slices.ContainsFunc(m.Watch().Histories, func(h *history.MetricHistory) bool {
		return changes.Remeasure(Split{Task: h.Task, Name: h.Split})
	})
}

// Saved returns the config that the run in dir was trained with, whatever
// has become of its experiment.star.
func Saved(dir rundir.Dir) (Config, error) {
	info, err := dir.Info()
	if err != nil {
		return Config{}, err
	}
	base, err := dir.ExperimentDir()
	if err != nil {
		return Config{}, err
	}
	result, err := starlark.Load(dir.Join(rundir.InfoFile), starlark.Options{
		BaseDir:  base,
		ReadFile: func(string) ([]byte, error) { return []byte(info.Config), nil },
	})
	if err != nil {
		// Not wrapped: its lines are not those of a file that the user could mend.
		return Config{}, fmt.Errorf("cannot read the config in %s: %s", dir.Join(rundir.InfoFile), err.Error())
	}
	return Config{Params: result.Params, Files: result.Files, Source: Source{Dir: base, Run: dir}}, nil
}

// SavedAlike is [Saved], unless that run's checkpoints are of no use to c. The verb
// says what c is then refused.
func (c Config) SavedAlike(dir rundir.Dir, verb string) (Config, error) {
	saved, err := Saved(dir)
	if err != nil {
		return Config{}, err
	}
	if changes := c.ChangesSince(saved); !changes.Within(Loadable) {
		advice := "undo what is refused"
		if filepath.Dir(c.Files[0]) != filepath.Clean(string(dir)) {
			advice += ", or give the run folder as EXP"
		}
		return Config{}, usage.Errorf("cannot %s %s with this config:%s\n%s", verb, dir, changes.List(Loadable), advice)
	}
	return saved, nil
}

// UserFile returns the path of the user's .star file: for a run's config, of the
// one that it was made from.
func (c Config) UserFile() string {
	name := filepath.Base(c.Files[0])
	if info, err := rundir.Dir(filepath.Dir(c.Files[0])).Info(); err == nil && name == rundir.ExperimentFile {
		name = info.ExperimentFile
	}
	return filepath.Join(c.Dir, name)
}

// DataKey returns a text that two models share if they read the same data and warm starts alike.
func (m *Model) DataKey() string {
	sum := sha256.New()
	for _, t := range m.Tasks.Members {
		fmt.Fprintln(sum, t.Name, t.Trains, t.InputLimits(), t.TaskBase().Eval.SamplesPerSummary)
	}
	for _, split := range m.Splits() {
		input, _ := m.Params.Get(split.InputPath(""))
		fmt.Fprintln(sum, split, params.JSON(input))
	}
	for _, load := range m.loads() {
		fmt.Fprintln(sum, params.JSON(load.From.Params()))
	}
	for _, mapping := range m.Published {
		fmt.Fprintln(sum, mapping.From.Path(), mapping.From.Source.Path())
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
