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
	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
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
	// EvalerCommand starts the evaler job, if the config has one: a program that
	// takes --logdir, --device and --threads, and calls [ServeEvaler]. Without it,
	// that job runs within this process.
	EvalerCommand []string
}

// Train starts or resumes the experiment's run, and takes it to its end. It
// returns the last evaluation of each split or, without any, the last train
// record. If ctx ends first, it saves and returns a *[StoppedError]. Results
// whose loss is not finite come with an error.
func (e *Experiment) Train(ctx context.Context, opts TrainOptions) (results []Record, err error) {
	s := &session{experiment: e, opts: opts, ranks: coordinator.Coordinator{World: opts.World}}
	defer func() { err = errors.Join(err, s.close()) }()
	t, err := s.open()
	if err != nil {
		cause := err
		err = s.ranks.Lead(func() (err error) {
			results, err = s.resultsDespite(cause)
			return err
		})
		return results, err
	}
	if results, err = s.run(ctx, t); trainer.Diverged(err) && s.ranks.Leads() {
		err = fmt.Errorf("%w\n%s", err, divergenceAdvice(s.folder.Dir))
	}
	if err == nil {
		err = s.ranks.Lead(func() error { return s.reportEnd(results) })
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

// A session is one spell of training in the life of a run. Of several ranks, only
// rank 0 has the folder, and knows what the run was trained with.
type session struct {
	experiment *Experiment
	opts       TrainOptions
	ranks      coordinator.Coordinator

	model   model
	folder  *rundir.Writer
	from    checkpoint.Checkpoint // zero in a new run
	resumes bool                  // from a checkpoint
	saved   *Experiment           // what from was trained with; nil in a new run
	changes []params.Change       // since then
	newData []string              // the splits whose content has changed since then

	warm     []string // what a warm start did, to be said once the run begins
	watch    trainer.Watch
	finished bool // at from already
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
	if err := s.ranks.Agree(s.opts.validate()); err != nil {
		return nil, err
	}
	if err := s.checkSameConfig(); err != nil {
		return nil, err
	}
	schedule, err := e.schedule()
	if err != nil {
		return nil, err
	}
	if want := intAt(e.Params, replicasPath); s.ranks.Alone() && want > 1 {
		return nil, usagef("%s is %d, but this process has joined no others; start the run with lingo train", replicasPath, want)
	}
	dir := e.runDir(s.opts.Logdir)
	started, err := coordinator.Share(s.ranks, func() (bool, error) { return s.continues(dir) })
	if err != nil {
		return nil, err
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
	for name, data := range s.model.training {
		data.Train(trainer.Position(s.from.Of(name)))
	}
	s.watch = watchOf(s.model.engine.Task())
	if s.resumes {
		err = s.resume(schedule)
	} else {
		err = s.ranks.Lead(s.startWatch)
	}
	if err != nil {
		return nil, err
	}
	// Nothing is refused from here on, and nothing was written before.
	if err := s.ranks.Lead(s.begin); err != nil {
		return nil, err
	}
	return &trainer.Trainer{
		Ranks:       s.ranks,
		Schedule:    schedule,
		Engine:      s.model.engine,
		Data:        s.model.training,
		Splits:      s.model.splits,
		Store:       s.folder,
		Watch:       s.watch,
		OnStatus:    orIgnore(s.opts.OnStatus),
		OnRecord:    orIgnore(s.opts.OnRecord),
		OnFirstStep: func() error { return s.store(e) },
	}, nil
}

// continues reports whether dir has a run that this session is to go on with.
func (s *session) continues(dir rundir.Dir) (bool, error) {
	started, err := hasRun(dir)
	if !s.opts.Fresh {
		return started, err
	}
	if s.opts.Logdir != "" && errors.Is(err, rundir.ErrForeign) {
		return false, err // its siblings are no place for a run either
	}
	return false, nil
}

// resultsDespite returns the logged results of a finished, unchanged run that
// only its data keeps from opening. Otherwise it returns cause.
func (s *session) resultsDespite(cause error) ([]Record, error) {
	fault, ok := errors.AsType[*params.Error](cause)
	if !ok || !isInput(fault.Path) || s.saved == nil || len(s.changes) > 0 {
		return nil, cause
	}
	if over, err := s.saved.endsAt(s.folder.Dir, s.from.State); err != nil || !over {
		return nil, cause
	}
	history, err := s.folder.Retain(func(Record) bool { return true })
	if err != nil {
		return nil, errors.Join(cause, err)
	}
	splits := s.saved.evaluatedSplits()
	history = slices.DeleteFunc(history, func(r Record) bool { return r.Step != s.from.Step })
	var results []Record
	for _, split := range splits {
		i := slices.IndexFunc(history, func(r Record) bool { return r.Source() == split.String() })
		if i < 0 {
			return nil, cause
		}
		results = append(results, history[i])
	}
	if len(splits) == 0 {
		results = history
	}
	if len(results) == 0 {
		return nil, cause
	}
	logf(s.opts.Log, "warning: %s: %s", fault.Path, fault.Msg)
	logf(s.opts.Log, "%s finished at step %d; these are the results that it logged", s.folder.Dir, s.from.Step)
	return results, trainer.CheckFinite(results)
}

// load makes the model. A checkpoint's ids mean what the run's vocabulary says,
// so only a run without one learns it.
func (s *session) load() (err error) {
	if err := s.experiment.checkWatch(); err != nil {
		return err
	}
	s.experiment, err = s.experiment.shareVocabularies(s.ranks, func() (*Experiment, error) {
		if s.resumes {
			return s.experiment.withVocabularyOf(s.folder.Dir)
		}
		return s.experiment.withLearnedVocabulary()
	})
	if err != nil {
		return err
	}
	if err := s.ranks.Agree(s.model.load(s.experiment, s.opts.RunOptions, s.experiment.evaluatedSplits(), true)); err != nil {
		return err
	}
	if err := s.checkSameData(); err != nil {
		return err
	}
	if !s.resumes {
		if s.warm, err = s.model.warmStart(s.ranks, s.opts.Log); err != nil {
			return err
		}
	}
	return s.ranks.Agree(s.startProfile())
}

// claim has rank 0 take the folder, and tells every rank where the run goes on.
func (s *session) claim(dir rundir.Dir) (err error) {
	s.resumes, err = coordinator.Share(s.ranks, func() (bool, error) {
		err := s.acquire(dir)
		return s.saved != nil, err
	})
	if err == nil && s.resumes {
		s.from.State, err = coordinator.Share(s.ranks, func() (checkpoint.State, error) { return s.from.State, nil })
	}
	return err
}

// acquire locks the folder, and finds out whether and where the run can go on.
func (s *session) acquire(dir rundir.Dir) (err error) {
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
	s.changes = rebatched(s.saved.Minimal(), s.experiment.Minimal())
	if !within(s.changes, resumable) {
		return usagef("cannot resume %s with this config:%s\nundo what is refused, or start another run with --fresh",
			dir, listChanges(s.changes, resumable))
	}
	return nil
}

// resume gives the model its checkpoint, unless the data is not what that was trained on.
func (s *session) resume(schedule trainer.Schedule) (err error) {
	s.finished, err = coordinator.Share(s.ranks, func() (bool, error) {
		if err := s.compareData(); err != nil {
			return false, err
		}
		err := s.startWatch()
		return schedule.Finished(s.from.State) || s.watch.StopsAt(s.from.Step), err
	})
	if err != nil {
		return err
	}
	if !s.finished {
		for _, name := range slices.Sorted(maps.Keys(s.model.training)) {
			if err := s.ranks.Agree(s.model.training[name].Wait()); err != nil {
				return err
			}
		}
	}
	tensors := s.from.Tensors
	if err := s.ranks.Lead(func() error { return s.model.restore(s.folder.Dir, &s.from) }); err != nil {
		return err
	}
	return s.model.passOn(s.ranks, tensors)
}

// compareData notes the splits whose content has changed, and refuses any that trains.
func (s *session) compareData() error {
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
	for _, id := range s.experiment.splits() {
		if split := id.String(); id.name == task.TrainSplit && slices.Contains(s.newData, split) {
			return usagef("cannot resume %s: the content of %s is not what it was trained on (%s -> %s)\n"+
				"restore that data, or start another run with --fresh", s.folder.Dir, id.inputPath(""), info.Fingerprints[split], now[split])
		}
	}
	return nil
}

// begin brings the folder up to date, and says what is about to happen.
func (s *session) begin() error {
	e, step, device, finished := s.experiment, s.from.Step, s.model.engine.Device(), s.finished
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
	switch {
	case s.watch.StopsAt(step):
		note = s.stoppedEarly(step)
	case finished:
		note = fmt.Sprintf("%s finished at step %d; raise its limit to continue it, or use --fresh", s.folder.Dir, step)
	case s.saved != nil:
		note = fmt.Sprintf("resuming %s from step %d on %s", s.folder.Dir, step, device)
	}
	logf(s.opts.Log, "%s", note)
	for _, line := range s.warm {
		logf(s.opts.Log, "%s", line)
	}
	if !finished {
		for _, name := range slices.Sorted(maps.Keys(s.model.training)) {
			for _, warning := range trainingWarnings(s.model.training[name]) {
				logf(s.opts.Log, "%v", warning)
			}
		}
	}
	return nil
}

// dropTrainingChanges forgets the changes that only a step could apply, and says so.
func (s *session) dropTrainingChanges() {
	var paths []string
	s.changes = slices.DeleteFunc(s.changes, func(c params.Change) bool {
		if !slices.ContainsFunc(s.experiment.trainingPaths(), func(path params.Path) bool {
			return len(c.Path) >= len(path) && slices.Equal(c.Path[:len(path)], path)
		}) {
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
		logf(s.opts.Log, "the content of %s has changed, so its earlier results no longer hold", s.experiment.inputOf(split))
	}
	_, err := s.folder.Retain(func(r Record) bool { return !s.stale(r) })
	return err
}

// stale reports whether r is an evaluation of the checkpoint that must be made anew.
func (s *session) stale(r Record) bool {
	return r.Step == s.from.Step && r.Mode == ModeEval &&
		(outdates(s.changes, r.Source()) || slices.Contains(s.newData, r.Source()))
}

// configSoFar returns the experiment with the train params that shaped the
// checkpoint. Its own take their place in the folder once they have made a step.
func (s *session) configSoFar() (*Experiment, error) {
	if s.saved == nil {
		return s.experiment, nil
	}
	p := s.experiment.Params.Copy()
	for _, path := range s.experiment.trainingPaths() {
		value, err := s.saved.Params.Get(path.String())
		if err == nil {
			err = p.Set(path.String(), value, params.Origin{})
		}
		if err != nil {
			return nil, err
		}
	}
	return s.experiment.with(p), nil
}

// trainingPaths returns those of the params that only a step applies.
func (e *Experiment) trainingPaths() []params.Path {
	paths := []params.Path{{{Name: "train"}}}
	for _, name := range e.Tasks() {
		paths = append(paths, params.Path{{Name: "tasks"}, {Name: name}, {Name: "train"}})
	}
	if len(e.Tasks()) > 0 {
		paths = append(paths, params.Path{{Name: "task_schedule"}}, params.Path{{Name: "task_probs"}}, params.Path{{Name: "task_global_step"}})
	}
	return paths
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
