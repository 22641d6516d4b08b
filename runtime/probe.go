package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/serve/spectrum"
	"github.com/lingo/lingo/runtime/task"
)

// ProbeOptions configures [Experiment.Probe].
type ProbeOptions struct {
	RunOptions
	Task         string // of a MultiTask
	Split        string // "" for the one that trains
	Best         bool   // use the checkpoint that train.keep_best chose, not the newest
	Batches      int    // at most
	Top          int    // how many eigenvalues
	Iterations   int    // of Lanczos, at most
	TraceSamples int    // 0 leaves the trace out
	Seed         uint32 // of the batches and the vectors
}

func (o ProbeOptions) validate() error {
	switch {
	case o.Batches < 1:
		return usagef("--batches: got %d, want at least 1", o.Batches)
	case o.Top < 1:
		return usagef("--top: got %d, want at least 1", o.Top)
	case o.Iterations < o.Top:
		return usagef("--iterations: got %d, want at least --top (%d)", o.Iterations, o.Top)
	case o.TraceSamples < 0 || o.TraceSamples == 1:
		return usagef("--trace-samples: got %d, want at least 2, or 0 for no trace", o.TraceSamples)
	}
	return o.RunOptions.validate()
}

// A Curvature describes the Hessian of a checkpoint's loss.
type Curvature struct {
	Step        int          `json:"step"`
	Task        string       `json:"task,omitempty"`
	Split       string       `json:"split"`
	Samples     int          `json:"num_samples"`
	Parameters  int          `json:"parameters"`
	Loss        float64      `json:"loss"`
	Eigenvalues []Eigenvalue `json:"eigenvalues"` // the largest, in falling order
	Iterations  int          `json:"iterations"`
	Trace       *Trace       `json:"trace,omitempty"`
}

// An Eigenvalue is an estimate, within its residual of a true one.
type Eigenvalue = spectrum.Eigenvalue

// A Trace is the mean of random estimates.
type Trace struct {
	Value         float64 `json:"value"`
	StandardError float64 `json:"standard_error"`
	Samples       int     `json:"samples"`
}

// Probe measures the curvature of the loss at the newest checkpoint of the
// experiment's run. It neither locks the run folder nor changes it.
func (e *Experiment) Probe(ctx context.Context, opts ProbeOptions) (*Curvature, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	if _, err := e.task(); err != nil {
		return nil, err
	}
	split, err := e.probedSplit(opts)
	if err != nil {
		return nil, err
	}
	var m model
	defer m.close()
	e, dir, saved, err := e.findCheckpoint(opts.RunOptions, opts.Best, "probe")
	if err != nil {
		return nil, err
	}
	if err := m.loadCheckpoint(e.inFloat32(), opts.RunOptions, dir, saved, "probing"); err != nil {
		return nil, err
	}
	h := m.engine.Hessian(trainer.Progress(m.engine, &saved.State, split.task))
	if err := drawBatches(h, m.engine.Tasks().Member(split.task), split.name, opts); err != nil {
		return nil, e.placeShortage(err)
	}
	c := &Curvature{Step: saved.Step, Task: split.task, Split: split.name, Samples: h.Samples, Parameters: h.Size}
	if err = c.measure(ctx, h, opts); errors.Is(err, spectrum.ErrNotFinite) {
		err = fmt.Errorf("the loss or its second derivatives are not finite at step %d", c.Step)
	}
	if err != nil {
		return nil, e.placeShortage(err)
	}
	return c, nil
}

// probedSplit returns the one split that the options name.
func (e *Experiment) probedSplit(opts ProbeOptions) (splitID, error) {
	name := cmp.Or(opts.Split, task.TrainSplit)
	if opts.Task != "" {
		if !slices.Contains(e.Tasks(), opts.Task) {
			return splitID{}, usagef("--task: the experiment has no task %q%s", opts.Task, params.Hint(opts.Task, e.Tasks()))
		}
		name = splitID{opts.Task, strings.TrimPrefix(name, opts.Task+"/")}.String()
	}
	found, err := e.findSplits(name)
	if err != nil {
		return splitID{}, err
	}
	if len(found) > 1 {
		return splitID{}, usagef("%d tasks have the split %q; choose one with --task: %s", len(found), name, strings.Join(e.Tasks(), ", "))
	}
	return found[0], nil
}

// drawBatches gives h the batches with which training on the split would begin
// the epoch that the seed numbers.
func drawBatches(h *engine.Hessian, t task.Task, split string, opts ProbeOptions) (err error) {
	data, err := feed.Open(t.TaskBase().Input[split], t.InputLimits())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, data.Close()) }()
	data.Train(input.Position{Epoch: int(opts.Seed)})
	for range opts.Batches {
		b, err := data.Next()
		if err != nil {
			return err
		}
		if err := h.Add(b); err != nil || b.EndsEpoch {
			return err
		}
	}
	return nil
}

func (c *Curvature) measure(ctx context.Context, h *engine.Hessian, opts ProbeOptions) (err error) {
	if err := requireVectors(min(opts.Iterations, h.Size)+1, h.Size); err != nil {
		return err
	}
	const logEvery = 10
	products := 0
	matrix := spectrum.Matrix{Size: h.Size, Times: func(product, v []float32) error {
		if products++; products%logEvery == 0 {
			logf(opts.Log, "Hessian-vector product %d of at most %d", products, opts.Iterations+opts.TraceSamples)
		}
		return h.Times(ctx, product, v)
	}}
	stream := func(n uint64) *rand.Rand { return rand.New(rand.NewPCG(uint64(opts.Seed), n)) }
	if c.Eigenvalues, c.Iterations, err = matrix.Largest(opts.Top, opts.Iterations, stream(0)); err != nil {
		return err
	}
	if c.Loss = h.Loss; opts.TraceSamples > 0 {
		c.Trace = &Trace{Samples: opts.TraceSamples}
		c.Trace.Value, c.Trace.StandardError, err = matrix.Trace(opts.TraceSamples, stream(1))
	}
	return err
}

// requireVectors checks that the host has room for so many vectors of float32.
func requireVectors(count, size int) error {
	host, err := openCPU(1)
	if err != nil {
		return err
	}
	defer host.Close()
	if needed, available := 4*int64(count)*int64(size), host.Available(); needed > available {
		purpose := fmt.Sprintf("%d vectors of %d parameters", count, size)
		return &engine.MemoryError{Needed: needed, Available: available, Purpose: purpose, Advice: "lower --iterations"}
	}
	return nil
}

// placeShortage makes a lack of memory a mistake of the experiment's.
func (e *Experiment) placeShortage(err error) error {
	if short, ok := errors.AsType[*engine.MemoryError](err); ok {
		return e.Params.Errorf("", "%v", short)
	}
	return err
}
