package runtime

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/checkpoint"
	"github.com/lingo/lingo/runtime/internal/rundir"
	"github.com/lingo/lingo/runtime/internal/trainer"
)

// TrainOptions configures [Experiment.Train].
type TrainOptions struct {
	RunOptions
	Fresh    bool         // start anew, in a numbered sibling of the run folder
	OnStatus func(Status) // called after every step, and around every evaluation
	OnRecord func(Record) // called for every record that is logged
}

// Train starts or resumes the experiment's run, and takes it to its end. It
// returns the last evaluation of each split or, without any, the last train
// record. If ctx ends first, it saves and returns a *[StoppedError].
func (e *Experiment) Train(ctx context.Context, opts TrainOptions) (results []Record, err error) {
	s := &session{experiment: e, opts: opts}
	defer func() { err = errors.Join(err, s.close()) }()
	t, err := s.open()
	if err != nil {
		return nil, err
	}
	return t.Run(ctx, s.from.State)
}

// A session is one spell of training in the life of a run.
type session struct {
	experiment *Experiment
	opts       TrainOptions

	model   model
	folder  *rundir.Writer
	from    checkpoint.Checkpoint // zero in a new run
	resumed bool
	changes []params.Change // since from was saved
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
	}
	// An old folder is claimed first, so that a refusal costs no memory. A new
	// one is made last, so that a mistake leaves none behind.
	load := func() error { return s.model.load(e, s.opts.Threads, e.evaluatedSplits(), true) }
	if started {
		if err = s.claim(dir); err == nil {
			err = load()
		}
	} else if err = load(); err == nil {
		err = s.claim(dir)
	}
	if err != nil {
		return nil, err
	}
	if s.resumed {
		if err := s.model.restore(s.folder.Dir, &s.from); err != nil {
			return nil, err
		}
	}
	if err := s.begin(schedule.Finished(s.from.State)); err != nil {
		return nil, err
	}
	return &trainer.Trainer{
		Schedule: schedule,
		Engine:   s.model.engine,
		Data:     s.model.training,
		Splits:   s.model.splits,
		Store:    s.folder,
		OnStatus: orIgnore(s.opts.OnStatus),
		OnRecord: orIgnore(s.opts.OnRecord),
	}, nil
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
	s.from, s.resumed = *c, true
	saved, err := Open(string(dir), Options{})
	if err != nil {
		return err
	}
	s.changes = params.Diff(saved.Minimal(), s.experiment.Minimal())
	if !within(s.changes, resumable) {
		return usagef("cannot resume %s with this config:%s\nundo what is refused, or start another run with --fresh",
			dir, listChanges(s.changes, resumable))
	}
	return nil
}

// begin brings the folder up to date, and says what is about to happen.
func (s *session) begin(finished bool) error {
	e, step, device := s.experiment, s.from.Step, s.model.engine.Device()
	if err := s.folder.SetAsideAfter(step); err != nil {
		return err
	}
	if len(s.changes) > 0 {
		logf(s.opts.Log, "the config differs from that of %s:%s", s.folder.Dir, listChanges(s.changes, resumable))
		// This precedes the new config, which would hide that the records are stale.
		_, err := s.folder.Retain(func(r Record) bool {
			return r.Step != step || r.Mode != ModeEval || !outdates(s.changes, r.Split)
		})
		if err != nil {
			return err
		}
	}
	if !finished || len(s.changes) > 0 {
		launch := rundir.Launch{LingoVersion: Version(), CommandLine: os.Args, GitCommit: gitCommit(e.dir), Device: device, FromStep: step}
		if err := s.folder.RecordLaunch(launch, e.dir); err != nil {
			return err
		}
	}
	if err := s.folder.WriteConfig(params.Star(e.Params), params.Text(e.Resolved())); err != nil {
		return err
	}
	note := fmt.Sprintf("training in %s on %s", s.folder.Dir, device)
	if finished {
		note = fmt.Sprintf("%s finished at step %d; raise its limit to continue it, or use --fresh", s.folder.Dir, step)
	} else if s.resumed {
		note = fmt.Sprintf("resuming %s from step %d on %s", s.folder.Dir, step, device)
	}
	logf(s.opts.Log, "%s", note)
	return nil
}

func orIgnore[T any](f func(T)) func(T) {
	if f == nil {
		return func(T) {}
	}
	return f
}
