// Package engine runs a task's steps on a device. It compiles one plan for each
// mode and shape of batch, over shared variables.
package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/frozen"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/shard"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/device/cpu"
	"github.com/lingo/lingo/runtime/internal/device/world"
	"github.com/lingo/lingo/runtime/internal/learner"
	"github.com/lingo/lingo/runtime/internal/model/engine/profile"
	"github.com/lingo/lingo/runtime/task"
)

// Progress is how far training had come before a step.
type Progress = ir.Progress

// An Engine holds a task's variables, and trains and evaluates them. It is not
// safe for concurrent use.
type Engine struct {
	tasks       *multitask.Set
	device      device.Device
	session     *device.Session
	world       world.World // nil in one process
	placed      *placedRank // likewise
	loaded      []loadedStep
	fullBatches int           // how many of loaded, the first, are for full batches
	started     []startedStep // the training steps that are yet to be finished
	results     []StepResult
	profiler    device.Profiler // nil unless steps are timed
	profile     profile.Profile

	stored  map[string]shard.VariablePlacement // the variables that a checkpoint holds
	omitted []string                           // see Omit
	weights Weights                            // see UseWeights

	frozen    *frozen.Holder
	originals originals
}

// maxShortPlans bounds the plans kept for short batches, of which bucketed
// data brings new sizes in each epoch.
const maxShortPlans = 32

type loadedStep struct {
	*step
	program *device.Program
}

// A MemoryError reports a task that does not fit on its device.
type MemoryError struct {
	Needed, Available int64 // bytes
	Purpose, Advice   string
}

func (e *MemoryError) Error() string {
	limit := ""
	if bytes := cpu.AddressLimit(); bytes > 0 {
		limit = fmt.Sprintf(" (ulimit -v allows this process %.1f GB of addresses)", float64(bytes)/1e9)
	}
	return fmt.Sprintf("needs %.1f GB of memory for %s, but %.1f GB is available%s; %s", float64(e.Needed)/1e9, e.Purpose, float64(e.Available)/1e9, limit, e.Advice)
}

// New returns an engine that trains and evaluates t on d, unless that cannot fit in
// its memory. It owns d, even if it fails.
func New(t task.Task, d device.Device) (*Engine, error) { return open(t, d, nil) }

// Empty returns an engine that has planned nothing yet, for those who do not train:
// see [Engine.UseWeights]. It owns d.
func Empty(t task.Task, d device.Device) *Engine {
	tasks := multitask.Of(t)
	_, tasks.ForGPU = d.(device.Card)
	return &Engine{
		tasks: tasks, device: d, session: device.NewSession(d), stored: map[string]shard.VariablePlacement{},
		frozen: holderOf(tasks), originals: originals{first: initial{}},
	}
}

func open(t task.Task, d device.Device, w world.World) (*Engine, error) {
	e := Empty(t, d)
	e.world = w
	if err := e.loadAll(d.Available()); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// compile returns the steps for full batches, and takes this rank's placement.
func (e *Engine) compile() ([]*step, Footprint, error) {
	if e.world == nil {
		return compileAll(e.tasks, anyVocabulary)
	}
	for _, member := range e.tasks.Members {
		if member.Trains {
			learner.SetSplits(member.TaskBase().Train, e.world.Size())
		}
	}
	steps, footprint, placement, err := compileRank(e.tasks, anyVocabulary, e.world.Rank())
	e.placed = &placedRank{e.world.Rank(), placement}
	return steps, footprint, err
}

// compileWithin is compile, unless the steps cannot run in that much memory.
func (e *Engine) compileWithin(available int64) ([]*step, error) {
	steps, footprint, err := e.compile()
	if err != nil {
		return nil, err
	}
	if footprint.Unknown {
		return nil, errors.New("the vocabulary has not been learned")
	}
	if needed := withMargin(footprint.PeakBytes); needed > available {
		return nil, &MemoryError{
			Needed:    needed,
			Available: available,
			Purpose:   fmt.Sprintf("%d parameters, their optimizer state%s and a batch's activations", footprint.Parameters, frozenShare(steps)),
			Advice:    advise(e.tasks, steps, available),
		}
	}
	return steps, nil
}

func (e *Engine) loadAll(available int64) error {
	steps, err := e.compileWithin(available)
	// Loading can be collective, so no rank may begin it unless all do.
	if err := (coordinator.Coordinator{World: e.world}).Agree(err); err != nil {
		return err
	}
	e.fullBatches, e.frozen = len(steps), steps[0].frozen
	e.originals.room = marginOf(peakBytes(steps)) / 2
	for _, s := range steps {
		if err := e.add(s); err != nil {
			return err
		}
	}
	if e.placed != nil {
		e.stored = e.placed.placement.Variables
	}
	return nil
}

func (e *Engine) add(s *step) error {
	program, err := e.load(s.plan)
	if err == nil {
		e.loaded = append(e.loaded, loadedStep{s, program})
	}
	return err
}

// Tasks returns the tasks that e runs. A [Progress] names the one that a step is for.
func (e *Engine) Tasks() *multitask.Set { return e.tasks }

// Device describes the device, as in "cpu (avx512, 2 threads)".
func (e *Engine) Device() string { return e.device.Name() }

// KernelChooser returns the device, if it has fast kernels to choose among.
func (e *Engine) KernelChooser() (_ device.KernelChooser, ok bool) {
	chooser, ok := e.device.(device.KernelChooser)
	return chooser, ok
}

// Close frees the engine's memory and stops its threads.
func (e *Engine) Close() {
	e.session.Close()
	e.originals.given.Close()
}

// stepFor returns the step for a batch, which it plans if it must.
func (e *Engine) stepFor(m mode, b *input.Batch, at Progress) (loadedStep, error) {
	i := slices.IndexFunc(e.loaded, func(s loadedStep) bool { return s.share == b.Share && s.fits(at.Task, m, b.Features) })
	if i < 0 {
		if len(e.loaded) == e.fullBatches+maxShortPlans {
			e.loaded[e.fullBatches].program.Unbind()
			e.loaded = slices.Delete(e.loaded, e.fullBatches, e.fullBatches+1)
		}
		s := newStep(e.tasks.Member(at.Task), m, b.Features)
		s.placed, s.share, s.frozen = e.placed, b.Share, e.frozen
		e.saveAsFullBatches(s)
		err := s.compile(e.tasks)
		if err == nil {
			err = e.checkExchanges(s)
		}
		if err == nil {
			err = e.add(s)
		}
		if err != nil {
			return loadedStep{}, fmt.Errorf("planning for a batch of %d: %w", b.Samples, err)
		}
		i = len(e.loaded) - 1
	}
	return e.loaded[i], nil
}

func (s loadedStep) start(at Progress, features []input.Feature) error {
	return s.program.Start(at, func(name string) []float32 {
		return features[slices.IndexFunc(features, func(f input.Feature) bool { return f.Name == name })].Data
	})
}
