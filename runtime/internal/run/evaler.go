package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/run/evaler"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

// ServeEvaler is the evaler job of the run in opts.Logdir. It returns when its trainer is gone.
func ServeEvaler(ctx context.Context, opts model.RunOptions, stdin io.Reader, stdout io.Writer) error {
	f := &follower{opts: opts}
	defer f.close()
	return evaler.Serve(ctx, stdin, stdout, f.evaluate)
}

// A follower evaluates the checkpoints of a run that is under way.
type follower struct {
	evaluator
	opts model.RunOptions
}

func (f *follower) start(dir rundir.Dir) error {
	saved, err := model.Saved(dir)
	if err != nil {
		return err
	}
	m, err := saved.Build()
	if err != nil {
		return err
	}
	if m, err = m.WithAssetsOf(dir); err != nil {
		return err
	}
	schedule, err := scheduleOf(m)
	if err != nil {
		return err
	}
	f.schedule = &schedule
	err = f.open(m, m.PeriodicSplits(), f.opts)
	f.data.keepTextsIn(dir)
	return err
}

func (f *follower) evaluate(ctx context.Context, step int) (results []summary.Record, err error) {
	dir := rundir.Dir(f.opts.Logdir)
	if f.engine == nil {
		if err := f.start(dir); err != nil {
			return nil, err
		}
	}
	weights, err := dir.Checkpoint(step)
	if err != nil {
		return nil, err
	}
	defer weights.Close()
	err = f.measure(ctx, dir, weights, func(r summary.Record) error {
		results = append(results, r)
		return nil
	})
	return results, err
}

// run takes t to the run's end, with an evaler beside it if the config has one,
// or if the checkpoint still awaits the results of one.
func (s *session) run(ctx context.Context, t *trainer.Trainer) ([]summary.Record, error) {
	configured := s.model.Tasks.Root.Cluster.HasEvaler() && len(t.Splits) > 0
	if !configured && s.from.Awaited == 0 {
		return t.Run(ctx, s.from)
	}
	training, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var (
		job    *evaler.Job // on rank 0
		within follower
	)
	defer within.close()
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
	results, err := t.Run(training, s.from)
	if stopped, ok := errors.AsType[*trainer.StoppedError](err); ok && ctx.Err() == nil && errors.Is(err, context.Canceled) {
		stopped.Cause = cmp.Or(context.Cause(training), stopped.Cause)
	}
	return results, err
}

// startEvaler starts the job's process. Without a command for that, within does the work.
func (s *session) startEvaler(within *follower, onEnd func(error)) (*evaler.Job, error) {
	opts := model.RunOptions{Logdir: string(s.folder.Dir), Device: model.DeviceCPU, Threads: s.opts.Threads}
	if s.engine.OnGPU || model.ChoosesDevice(s.opts.RunOptions) && s.model.Tasks.Root.Cluster.Evaler.GPUsPerReplica > 0 {
		opts.Device = model.DeviceCUDA
	}
	if len(s.opts.EvalerCommand) == 0 {
		within.opts = opts
		return evaler.Go(within.evaluate, onEnd), nil
	}
	flags := []string{"--logdir=" + opts.Logdir, "--device=" + opts.Device, fmt.Sprint("--threads=", opts.Threads)}
	return evaler.Start(slices.Concat(s.opts.EvalerCommand, flags), onEnd)
}
