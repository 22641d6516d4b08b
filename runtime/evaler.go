package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lingo/lingo/runtime/internal/run/evaler"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
)

// ServeEvaler is the evaler job of the run in opts.Logdir, for the program that
// [TrainOptions.EvalerCommand] names. It returns when its trainer is gone.
func ServeEvaler(ctx context.Context, opts RunOptions, stdin io.Reader, stdout io.Writer) error {
	f := &follower{opts: opts}
	defer f.model.close()
	return evaler.Serve(ctx, stdin, stdout, f.evaluate)
}

// A follower evaluates the checkpoints of a run that is under way.
type follower struct {
	opts  RunOptions
	model model
}

func (f *follower) load(dir rundir.Dir) error {
	e, err := trained(dir)
	if err == nil {
		e, err = e.withVocabularyOf(dir)
	}
	if err != nil {
		return err
	}
	return f.model.load(e, f.opts, e.evaluatedSplits(), false)
}

func (f *follower) evaluate(ctx context.Context, step int) ([]Record, error) {
	dir := rundir.Dir(f.opts.Logdir)
	if f.model.engine == nil {
		if err := f.load(dir); err != nil {
			return nil, err
		}
	}
	c, err := dir.Checkpoint(step)
	if err != nil {
		return nil, err
	}
	if err := f.model.restore(dir, c); err != nil {
		return nil, err
	}
	results := make([]Record, len(f.model.splits))
	for i, split := range f.model.splits {
		if results[i], err = split.Evaluate(ctx, f.model.engine, c.State); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// run takes t to the run's end, with an evaler beside it if the config has one,
// or if the checkpoint still awaits the results of one.
func (s *session) run(ctx context.Context, t *trainer.Trainer) ([]Record, error) {
	configured := t.Engine.Task().TaskBase().Cluster.HasEvaler() && len(t.Splits) > 0
	if !configured && s.from.Awaited == 0 {
		return t.Run(ctx, s.from.State)
	}
	training, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var (
		job    *evaler.Job // on rank 0
		within follower
	)
	defer within.model.close()
	if err := t.Ranks.Lead(func() (err error) {
		job, err = s.startEvaler(&within, fail)
		return err
	}); err != nil {
		return nil, err
	}
	if job != nil {
		defer job.Close()
	}
	t.Evaler = &trainer.Evaler{Job: job, MakeUpOnly: !configured}
	results, err := t.Run(training, s.from.State)
	if stopped, ok := errors.AsType[*StoppedError](err); ok && ctx.Err() == nil && errors.Is(err, context.Canceled) {
		stopped.Cause = cmp.Or(context.Cause(training), stopped.Cause)
	}
	return results, err
}

// startEvaler starts the job's process. Without a command for that, within does the work.
func (s *session) startEvaler(within *follower, onEnd func(error)) (*evaler.Job, error) {
	opts := RunOptions{Logdir: string(s.folder.Dir), Device: DeviceCPU, Threads: s.opts.Threads}
	if s.model.onGPU || s.opts.auto() && s.model.engine.Task().TaskBase().Cluster.Evaler.GPUsPerReplica > 0 {
		opts.Device = DeviceCUDA
	}
	if len(s.opts.EvalerCommand) == 0 {
		within.opts = opts
		return evaler.Go(within.evaluate, onEnd), nil
	}
	flags := []string{"--logdir=" + opts.Logdir, "--device=" + opts.Device, fmt.Sprint("--threads=", opts.Threads)}
	return evaler.Start(slices.Concat(s.opts.EvalerCommand, flags), onEnd)
}
