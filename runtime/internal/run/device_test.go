package run

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/devices"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/usage"
)

func TestAProgramWithoutTheTagIsRefusedAGPU(t *testing.T) {
	if devices.GPUBuild {
		t.Skip("this is the GPU build")
	}
	tinyrun.Enter(t)
	_, err := Train(t.Context(), open(t, "tiny.star"), TrainOptions{RunOptions: model.RunOptions{Device: model.DeviceCUDA}})
	if _, ok := errors.AsType[*usage.Error](err); !ok || !strings.Contains(err.Error(), "the tag gpu") {
		t.Errorf("got %v, want a usage error that names the tag", err)
	}
}

// A laggard is a CPU that, like a GPU, makes its runs later than they are started.
type laggard struct {
	device.Device
	depth    int
	poisoned int // the run, from 1, whose feeds become NaN
	started  int
	pending  []func() (halt bool, err error)
	reports  []float32
	wasted   int // runs that were started after the poisoned one
}

func (l *laggard) Depth() int { return l.depth }

func (l *laggard) Bind(r device.Routine) (device.Runner, error) {
	runner, err := l.Device.Bind(r)
	return laggingRunner{runner, l}, err
}

func (l *laggard) Collect() ([]float32, error) {
	pending := l.pending
	l.pending, l.reports = nil, nil
	for i, run := range pending {
		if halt, err := run(); halt || err != nil {
			l.wasted = len(pending) - i - 1
			return l.reports, err
		}
	}
	return l.reports, nil
}

type laggingRunner struct {
	device.Runner
	on *laggard
}

func (r laggingRunner) Start(feeds [][]float32) error {
	l := r.on
	l.started++
	poisoned := l.started == l.poisoned
	kept := make([][]float32, len(feeds))
	for i, feed := range feeds {
		if kept[i] = append(kept[i], feed...); poisoned && len(feed) > 100 { // the images
			for j := range feed {
				kept[i][j] = float32(math.NaN())
			}
		}
	}
	l.pending = append(l.pending, func() (bool, error) {
		if err := r.Runner.Start(kept); err != nil {
			return false, err
		}
		report, err := l.Device.Collect()
		l.reports = append(l.reports, report...)
		return poisoned, err
	})
	return nil
}

// trainOn trains e from its start, with d in the place of the device that it would choose.
func trainOn(t *testing.T, d device.Device, e model.Config, logdir string) error {
	t.Helper()
	s := newSession(e, in(logdir))
	defer func() { must(t, s.close()) }()
	run, err := s.open()
	must(t, err)
	run.Engine, err = engine.New(s.model.Root, d)
	must(t, err)
	defer run.Engine.Close()
	_, err = run.Run(t.Context(), s.from)
	return err
}

func TestAStepThatIsFoundLateToBeNotFiniteIsWoundBack(t *testing.T) {
	tinyrun.Enter(t)
	// Nothing makes the trainer wait between steps 7 and 12, and the second epoch begins at 8.
	sets := []string{"train.save_interval_steps=100", "eval.interval_steps=100", "layers[0].activation=tanh"}
	train(t, open(t, "tiny.star", sets...), "unbroken")
	for logdir, poisoned := range map[string]int{"first": 7, "later": 9} {
		cpu, err := devices.OpenCPU(1)
		must(t, err)
		late := &laggard{Device: cpu, depth: 8, poisoned: poisoned}
		err = trainOn(t, late, open(t, "tiny.star", sets...), logdir)
		if stopped, ok := errors.AsType[*trainer.StoppedError](err); !ok || !trainer.Diverged(err) || stopped.Step != poisoned-1 {
			t.Fatalf("got %v, want a run that diverged and was saved at step %d", err, poisoned-1)
		}
		if late.wasted == 0 {
			t.Errorf("the trainer did not run ahead of step %d", poisoned)
		}
		// Only if the step, the input's position and the sum of losses all went back is the rest the same.
		train(t, open(t, "tiny.star", sets...), logdir)
		tinyrun.Same(t, "unbroken", logdir)
	}
}
