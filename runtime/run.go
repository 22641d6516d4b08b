package runtime

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/device/cpu"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
	"github.com/lingo/lingo/starlark"
)

type (
	// A Record is one line of a run's metrics.jsonl, and marshals as one.
	Record = summary.Record
	// A Status is a snapshot of a run, for display.
	Status = trainer.Status
	// A StoppedError reports a run that ended early, with all its updates saved.
	StoppedError = trainer.StoppedError
)

// The modes of a [Record].
const (
	ModeTrain = summary.Train
	ModeEval  = summary.Eval
)

const maxThreads = 1024

// RunOptions says where a run is kept and where it computes. Every zero value
// is the default.
type RunOptions struct {
	Logdir  string
	Device  string
	Threads int
	Log     io.Writer // gets notes and warnings, a whole line at a time
	// NoGPU, if the caller knows it, is a better reason than the runtime's own for
	// why no GPU can be used. The runtime never starts another program to get one.
	NoGPU error
	// World joins this process with the other replicas of a training run. It is nil in a lone one.
	World World
}

func (o RunOptions) validate() error {
	if o.Threads < 0 || o.Threads > maxThreads {
		return usagef("--threads: got %d, want 1 to %d, or 0 for one on each core", o.Threads, maxThreads)
	}
	if _, err := cpu.Kernels(); err != nil {
		return &UsageError{err}
	}
	switch o.Device {
	case "", DeviceAuto, DeviceCPU, DeviceCUDA:
		return nil
	}
	return usagef("--device: got %q, want auto, cpu or cuda", o.Device)
}

// runDir returns the folder for the experiment's run.
func (e *Experiment) runDir(logdir string) rundir.Dir {
	switch {
	case logdir != "":
		return rundir.Dir(logdir)
	case e.run != "":
		return e.run
	}
	return e.defaultDir()
}

func (e *Experiment) defaultDir() rundir.Dir {
	return rundir.Default(e.Params.Name(), params.Hash(e.Minimal()))
}

// hasRun is [rundir.Dir.HasRun], with a foreign folder as the user's mistake.
func hasRun(dir rundir.Dir) (bool, error) {
	started, err := dir.HasRun()
	if errors.Is(err, rundir.ErrForeign) {
		return false, &UsageError{err}
	}
	return started, err
}

// trained returns the experiment that the run in dir was trained with, whatever
// has become of its experiment.star.
func trained(dir rundir.Dir) (*Experiment, error) {
	info, err := dir.Info()
	if err != nil {
		return nil, err
	}
	base, err := dir.ExperimentDir()
	if err != nil {
		return nil, err
	}
	result, err := starlark.Load(dir.Join(rundir.InfoFile), starlark.Options{
		BaseDir:  base,
		ReadFile: func(string) ([]byte, error) { return []byte(info.Config), nil },
	})
	if err != nil {
		// Not wrapped: its lines are not those of a file that the user could mend.
		return nil, fmt.Errorf("cannot read the config in %s: %s", dir.Join(rundir.InfoFile), err.Error())
	}
	return &Experiment{Params: result.Params, Files: result.Files, dir: base, run: dir}, nil
}

// trainedAlike is [trained], unless that run's checkpoints are of no use to e.
func (e *Experiment) trainedAlike(dir rundir.Dir, verb string) (*Experiment, error) {
	saved, err := trained(dir)
	if err != nil {
		return nil, err
	}
	if changes := params.Diff(saved.Minimal(), e.Minimal()); !within(changes, loadable) {
		advice := "undo what is refused"
		if filepath.Dir(e.Files[0]) != filepath.Clean(string(dir)) {
			advice += ", or give the run folder as EXP"
		}
		return nil, usagef("cannot %s %s with this config:%s\n%s", verb, dir, listChanges(changes, loadable), advice)
	}
	return saved, nil
}

// origin returns the path of the user's .star file: for a run's config, of the
// one that it was made from.
func (e *Experiment) origin() string {
	name := filepath.Base(e.Files[0])
	if info, err := rundir.Dir(filepath.Dir(e.Files[0])).Info(); err == nil && name == rundir.ExperimentFile {
		name = info.ExperimentFile
	}
	return filepath.Join(e.dir, name)
}

// newest returns the newest sound checkpoint, if any, and warns of damaged ones.
func newest(dir rundir.Dir, log io.Writer) (*checkpoint.Checkpoint, error) {
	return dir.Newest(func(damage error) { logf(log, "warning: %v; passing over it", damage) })
}

// requireNewest is [newest] for those who need a checkpoint.
func requireNewest(dir rundir.Dir, log io.Writer) (*checkpoint.Checkpoint, error) {
	c, err := newest(dir, log)
	if err == nil && c == nil {
		err = fmt.Errorf("there is no checkpoint in %s; train first, or name the run with --logdir", dir)
	}
	return c, err
}

func (m *model) restore(dir rundir.Dir, c *checkpoint.Checkpoint) error {
	if err := trainer.Restore(m.engine, c); err != nil {
		return fmt.Errorf("%s does not fit the experiment: %w", dir.CheckpointPath(c.Step), err)
	}
	c.Tensors = nil // the engine has its own copy
	return nil
}
