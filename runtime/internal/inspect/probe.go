package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/device/devices"
	"github.com/lingo/lingo/runtime/internal/inspect/spectrum"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/runtime/task"
)

// ProbeOptions says where and how closely to measure the curvature.
type ProbeOptions struct {
	model.RunOptions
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
		return usage.Errorf("--batches: got %d, want at least 1", o.Batches)
	case o.Top < 1:
		return usage.Errorf("--top: got %d, want at least 1", o.Top)
	case o.Iterations < o.Top:
		return usage.Errorf("--iterations: got %d, want at least --top (%d)", o.Iterations, o.Top)
	case o.TraceSamples < 0 || o.TraceSamples == 1:
		return usage.Errorf("--trace-samples: got %d, want at least 2, or 0 for no trace", o.TraceSamples)
	}
	return model.CheckOptions(o.RunOptions)
}

// A Curvature describes the Hessian of a checkpoint's loss.
type Curvature struct {
	Step        int                   `json:"step"`
	Task        string                `json:"task,omitempty"`
	Split       string                `json:"split"`
	Samples     int                   `json:"num_samples"`
	Parameters  int                   `json:"parameters"`
	Loss        float64               `json:"loss"`
	Eigenvalues []spectrum.Eigenvalue `json:"eigenvalues"` // the largest, in falling order
	Iterations  int                   `json:"iterations"`
	Trace       *Trace                `json:"trace,omitempty"`
}

// A Trace is the mean of random estimates.
type Trace struct {
	Value         float64 `json:"value"`
	StandardError float64 `json:"standard_error"`
	Samples       int     `json:"samples"`
}

// Probe measures the curvature of the loss at a checkpoint of the experiment's run.
func Probe(ctx context.Context, c model.Config, opts ProbeOptions) (*Curvature, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	m, err := c.Build()
	if err != nil {
		return nil, err
	}
	split, err := oneSplit(c, opts.Task, opts.Split)
	if err != nil {
		return nil, err
	}
	trained, err := m.Trained(opts.RunOptions, opts.Best, "probe")
	if err != nil {
		return nil, err
	}
	defer trained.Close()
	if trained.Model, err = trained.InFloat32().Build(); err != nil {
		return nil, err
	}
	curvature, err := probe(ctx, trained, split, opts)
	return curvature, model.NameMisfit(trained.Path, m.PlaceShortage(err))
}

func probe(ctx context.Context, trained *model.Trained, split model.Split, opts ProbeOptions) (*Curvature, error) {
	e, err := trained.Start(opts.RunOptions, "probing")
	if err != nil {
		return nil, err
	}
	defer e.Close()
	h := e.Hessian(trained.Progress(split.Task))
	if err := drawBatches(h, trained.Tasks.Member(split.Task), split.Name, opts); err != nil {
		return nil, err
	}
	c := &Curvature{Step: trained.State.Step, Task: split.Task, Split: split.Name, Samples: h.Samples, Parameters: h.Size}
	if err = c.measure(ctx, h, opts); errors.Is(err, spectrum.ErrNotFinite) {
		err = fmt.Errorf("the loss or its second derivatives are not finite at step %d", c.Step)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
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
			usage.Logf(opts.Log, "Hessian-vector product %d of at most %d", products, opts.Iterations+opts.TraceSamples)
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
	host, err := devices.OpenCPU(1)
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

// oneSplit returns the one split that --task and --split name.
func oneSplit(c model.Config, member, split string) (model.Split, error) {
	name := cmp.Or(split, task.TrainSplit)
	if member != "" {
		if err := c.CheckTask(member); err != nil {
			return model.Split{}, err
		}
		name = model.Split{Task: member, Name: strings.TrimPrefix(name, member+"/")}.String()
	}
	found, err := c.FindSplits(name)
	if err != nil {
		return model.Split{}, err
	}
	if len(found) > 1 {
		return model.Split{}, usage.Errorf("%d tasks have the split %q; choose one with --task: %s", len(found), name, strings.Join(c.Tasks(), ", "))
	}
	return found[0], nil
}
