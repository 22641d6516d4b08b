package runtime

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/checkpoint"
	"github.com/lingo/lingo/runtime/internal/rundir"
	"github.com/lingo/lingo/runtime/internal/trainer"
	"github.com/lingo/lingo/runtime/task"
)

// TrainOptions configures [Experiment.Train].
type TrainOptions struct {
	RunOptions
	Fresh    bool         // start anew, in a numbered sibling of the run folder
	OnStatus func(Status) // called after every step, and around every evaluation
	OnRecord func(Record) // called for every record that is logged
	// OnProfile, if set, has the steps timed op by op, which only the CPU can do.
	// It is called when training ends, for whatever reason.
	OnProfile func(*Profile)
}

// Train starts or resumes the experiment's run, and takes it to its end. It
// returns the last evaluation of each split or, without any, the last train
// record. If ctx ends first, it saves and returns a *[StoppedError]. Results
// whose loss is not finite come with an error.
func (e *Experiment) Train(ctx context.Context, opts TrainOptions) (results []Record, err error) {
	s := &session{experiment: e, opts: opts}
	defer func() { err = errors.Join(err, s.close()) }()
	t, err := s.open()
	if err != nil {
		return s.resultsDespite(err)
	}
	if results, err = t.Run(ctx, s.from.State); trainer.Diverged(err) {
		err = fmt.Errorf("%w\n%s", err, divergenceAdvice(s.folder.Dir))
	}
	if opts.OnProfile != nil {
		opts.OnProfile(s.model.engine.Profile())
	}
	return results, err
}

// divergenceAdvice says how to get past numbers that are not finite. By then the
// newest checkpoint is seldom of use, whatever the rate.
func divergenceAdvice(dir rundir.Dir) string {
	advice := "set a lower learning_rate, or clip_gradient_norm_to_value"
	steps, _ := dir.Steps() // without them, there is only less advice
	if len(steps) > 0 {
		advice += ", and start again with --fresh, since the saved weights may have diverged already"
	}
	if n := len(steps); n > 1 {
		advice += fmt.Sprintf("\nor, to resume from step %d with that change, delete %s and train %s",
			steps[n-2], dir.CheckpointPath(steps[n-1]), dir)
	}
	return advice
}

// A session is one spell of training in the life of a run.
type session struct {
	experiment *Experiment
	opts       TrainOptions

	model   model
	folder  *rundir.Writer
	from    checkpoint.Checkpoint // zero in a new run
	saved   *Experiment           // what from was trained with; nil in a new run
	changes []params.Change       // since then
	newData []string              // the splits whose content has changed since then
}

func (s *session) close() error {
	s.model.close()
	if s.folder == nil {
		return nil
	}
	return s.folder.Close()
}

func (s *session) open() (*trainer.Trainer, error) {
	e := s.experiment
	if err := s.opts.validate(); err != nil {
		return nil, err
	}
	schedule, err := e.schedule()
	if err != nil {
		return nil, err
	}
	dir, started := e.runDir(s.opts.Logdir), false
	if !s.opts.Fresh {
		if started, err = hasRun(dir); err != nil {
			return nil, err
		}
	} else if _, err := hasRun(dir); s.opts.Logdir != "" && errors.Is(err, rundir.ErrForeign) {
		return nil, err // its siblings are no place for a run either
	}
	// An old folder is claimed first, so that a refusal costs no memory. A new
	// one is made last, so that a mistake leaves none behind.
	if started {
		if err = s.claim(dir); err == nil {
			err = s.load()
		}
	} else if err = s.load(); err == nil {
		err = s.claim(dir)
	}
	if err != nil {
		return nil, err
	}
	finished := schedule.Finished(s.from.State)
	s.model.training.Train(input.Position{Epoch: s.from.Epoch, Batch: s.from.Batch})
	if s.saved != nil {
		if err := s.resume(finished); err != nil {
			return nil, err
		}
	}
	// Nothing is refused from here on, and nothing was written before.
	if err := s.begin(finished); err != nil {
		return nil, err
	}
	return &trainer.Trainer{
		Schedule:    schedule,
		Engine:      s.model.engine,
		Data:        s.model.training,
		Splits:      s.model.splits,
		Store:       s.folder,
		OnStatus:    orIgnore(s.opts.OnStatus),
		OnRecord:    orIgnore(s.opts.OnRecord),
		OnFirstStep: func() error { return s.store(e) },
	}, nil
}

// resultsDespite returns the logged results of a finished, unchanged run that
// only its data keeps from opening. Otherwise it returns cause.
func (s *session) resultsDespite(cause error) ([]Record, error) {
	fault, ok := errors.AsType[*params.Error](cause)
	if !ok || !strings.HasPrefix(fault.Path, "input") || s.saved == nil || len(s.changes) > 0 {
		return nil, cause
	}
	if schedule, err := s.saved.schedule(); err != nil || !schedule.Finished(s.from.State) {
		return nil, cause
	}
	history, err := s.folder.Retain(func(Record) bool { return true })
	if err != nil {
		return nil, errors.Join(cause, err)
	}
	splits := s.saved.evaluatedSplits()
	if len(splits) == 0 {
		splits = []string{task.TrainSplit}
	}
	var results []Record
	for _, split := range splits {
		i := slices.IndexFunc(history, func(r Record) bool { return r.Step == s.from.Step && r.Split == split })
		if i < 0 {
			return nil, cause
		}
		results = append(results, history[i])
	}
	logf(s.opts.Log, "warning: %s: %s", fault.Path, fault.Msg)
	logf(s.opts.Log, "%s finished at step %d; these are the results that it logged", s.folder.Dir, s.from.Step)
	return results, trainer.CheckFinite(results)
}

// load makes the model. A checkpoint's ids mean what the run's vocabulary says,
// so only a run without one learns it.
func (s *session) load() (err error) {
	if s.saved != nil {
		s.experiment, err = s.experiment.withVocabularyOf(s.folder.Dir)
	} else {
		s.experiment, err = s.experiment.withLearnedVocabulary()
	}
	if err != nil {
		return err
	}
	if err := s.model.load(s.experiment, s.opts.RunOptions, s.experiment.evaluatedSplits(), true); err != nil {
		return err
	}
	return s.startProfile()
}

// claim locks the folder, and finds out whether and where the run can go on.
func (s *session) claim(dir rundir.Dir) (err error) {
	if s.opts.Fresh {
		s.folder, err = dir.AcquireFresh()
		return err
	}
	if s.folder, err = dir.Acquire(); err != nil {
		return err
	}
	c, err := newest(dir, s.opts.Log)
	if err != nil || c == nil {
		return err
	}
	s.from = *c
	if s.saved, err = trained(dir); err != nil {
		return err
	}
	s.changes = params.Diff(s.saved.Minimal(), s.experiment.Minimal())
	if !within(s.changes, resumable) {
		return usagef("cannot resume %s with this config:%s\nundo what is refused, or start another run with --fresh",
			dir, listChanges(s.changes, resumable))
	}
	return nil
}

// resume gives the model its checkpoint, unless the data is not what that was trained on.
func (s *session) resume(finished bool) error {
	info, err := s.folder.Info()
	if err != nil {
		return err
	}
	now := s.model.fingerprints()
	for _, split := range slices.Sorted(maps.Keys(now)) {
		if then := info.Fingerprints[split]; then != "" && then != now[split] {
			s.newData = append(s.newData, split)
		}
	}
	if split := task.TrainSplit; slices.Contains(s.newData, split) {
		return usagef("cannot resume %s: the content of input.%s is not what it was trained on (%s -> %s)\n"+
			"restore that data, or start another run with --fresh", s.folder.Dir, split, info.Fingerprints[split], now[split])
	}
	if !finished {
		if err := s.model.training.Wait(); err != nil {
			return err
		}
	}
	return s.model.restore(s.folder.Dir, &s.from)
}

// begin brings the folder up to date, and says what is about to happen.
func (s *session) begin(finished bool) error {
	e, step, device := s.experiment, s.from.Step, s.model.engine.Device()
	if err := s.folder.SetAsideAfter(step); err != nil {
		return err
	}
	if finished {
		s.dropTrainingChanges()
	}
	// This precedes the new config and fingerprints, which would hide that records are stale.
	if err := s.dropStaleResults(); err != nil {
		return err
	}
	if !finished || len(s.changes) > 0 || len(s.newData) > 0 {
		launch := rundir.Launch{LingoVersion: Version(), CommandLine: os.Args, GitCommit: gitCommit(e.dir), Device: device, FromStep: step}
		if err := s.folder.RecordLaunch(launch, e.origin(), s.model.fingerprints()); err != nil {
			return err
		}
	}
	if s.saved == nil {
		if err := e.saveVocabulary(s.folder); err != nil {
			return err
		}
	}
	config, err := s.configSoFar()
	if err != nil {
		return err
	}
	if err := s.store(config); err != nil {
		return err
	}
	note := fmt.Sprintf("training in %s on %s", s.folder.Dir, device)
	if finished {
		note = fmt.Sprintf("%s finished at step %d; raise its limit to continue it, or use --fresh", s.folder.Dir, step)
	} else if s.saved != nil {
		note = fmt.Sprintf("resuming %s from step %d on %s", s.folder.Dir, step, device)
	}
	logf(s.opts.Log, "%s", note)
	if !finished {
		for _, warning := range trainingWarnings(s.model.training) {
			logf(s.opts.Log, "%v", warning)
		}
	}
	return nil
}

// dropTrainingChanges forgets the changes that only a step could apply, and says so.
func (s *session) dropTrainingChanges() {
	var paths []string
	s.changes = slices.DeleteFunc(s.changes, func(c params.Change) bool {
		if !under(c.Path, "train") {
			return false
		}
		paths = append(paths, c.Path.String())
		return true
	})
	if len(paths) > 0 {
		logf(s.opts.Log, "no step is left to take, so %s keeps its own %s", s.folder.Dir, strings.Join(paths, ", "))
	}
}

// dropStaleResults names what has changed, and removes the checkpoint's
// evaluations that this outdates.
func (s *session) dropStaleResults() error {
	if len(s.changes) > 0 {
		logf(s.opts.Log, "the config differs from that of %s:%s", s.folder.Dir, listChanges(s.changes, resumable))
	}
	for _, split := range s.newData {
		logf(s.opts.Log, "the content of input.%s has changed, so its earlier results no longer hold", split)
	}
	_, err := s.folder.Retain(func(r Record) bool {
		stale := outdates(s.changes, r.Split) || slices.Contains(s.newData, r.Split)
		return r.Step != s.from.Step || r.Mode != ModeEval || !stale
	})
	return err
}

// configSoFar returns the experiment with the train params that shaped the
// checkpoint. Its own take their place in the folder once they have made a step.
func (s *session) configSoFar() (*Experiment, error) {
	if s.saved == nil {
		return s.experiment, nil
	}
	train, err := s.saved.Params.Get("train")
	if err != nil {
		return nil, err
	}
	p := s.experiment.Params.Copy()
	return s.experiment.with(p), p.Set("train", train, params.Origin{})
}

func (s *session) store(e *Experiment) error {
	return s.folder.WriteConfig(params.Star(e.Params), params.Text(e.Resolved()))
}

func orIgnore[T any](f func(T)) func(T) {
	if f == nil {
		return func(T) {}
	}
	return f
}
