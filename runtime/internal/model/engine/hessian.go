package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/task"
)

// direction is the feature that holds the vector which a Hessian multiplies.
const direction = "hessian:direction"

// A Hessian is that of the loss which evaluation reports for some batches, with
// respect to a task's parameters, laid end to end in the order of their making.
type Hessian struct {
	Size    int     // the number of parameters
	Samples int     // in the batches
	Loss    float64 // once a product has been taken

	engine  *Engine
	at      Progress
	steps   []loadedStep // one for each shape of batch
	batches []heldBatch
}

type heldBatch struct {
	loadedStep
	feeds map[string][]float32
}

// Hessian returns that of the task which at names, with no batches yet.
func (e *Engine) Hessian(at Progress) *Hessian { return &Hessian{engine: e, at: at} }

// Add copies a batch.
func (h *Hessian) Add(b *input.Batch) error {
	i := slices.IndexFunc(h.steps, func(s loadedStep) bool { return s.fits(h.at.Task, evaluating, b.Features) })
	if i < 0 {
		s, err := h.load(b)
		if err != nil {
			return err
		}
		i, h.steps = len(h.steps), append(h.steps, s)
	}
	h.batches, h.Samples = append(h.batches, heldBatch{h.steps[i], dataByName(b)}), h.Samples+b.Samples
	return nil
}

// load plans a step that outputs the loss's sum, its weight, and the sum's product in pieces.
func (h *Hessian) load(b *input.Batch) (loadedStep, error) {
	s := newStep(h.engine.tasks.Member(h.at.Task), evaluating, b.Features)
	outputs, err := s.build(h.engine.tasks, func(scope *graph.Scope, _ task.Batch, result task.Result) []graph.Tensor {
		primals, size := parameters(s.graph)
		switch {
		case size == 0:
			scope.Fail(errors.New("has no parameters, and so no Hessian"))
		case h.Size != 0 && size != h.Size:
			scope.Fail(fmt.Errorf("has %d parameters for some batches, but %d for others", h.Size, size))
		}
		h.Size = size
		whole := graph.Tensor(ir.ValueOf(s.graph.Add(ir.Input{Feature: direction, Shape: ir.Shape{size}})))
		tangents, from := make([]graph.Tensor, len(primals)), 0
		for i, p := range primals {
			tangents[i], from = whole.Slice(0, from, from+p.Size()).Reshape(p.Shape()...), from+p.Size()
		}
		sum := result.Loss.Sum.Reshape()
		return append([]graph.Tensor{sum, result.Loss.Weight.Reshape()}, graph.HVP(sum, primals, tangents)...)
	})
	if err != nil {
		return loadedStep{}, err
	}
	s.graph.Updates = nil // Carried state would make each product depend on the one before.
	s.plan = plan.Compile(s.graph, outputs)
	program, err := h.engine.loadWithin(s.plan, fmt.Sprintf("second derivatives on a batch of %d", b.Samples), "lower the split's batch size with --set")
	return loadedStep{s, program}, err
}

// parameters returns what evaluation reads for each trainable variable: its average, if it has one.
func parameters(g *ir.Graph) (tensors []graph.Tensor, size int) {
	averages := g.Averages()
	for _, n := range g.Nodes {
		if v, ok := n.Op.(*ir.Variable); ok && v.Trainable {
			if average := averages[v]; average != nil {
				n = average
			}
			tensors, size = append(tensors, graph.Tensor(ir.ValueOf(n))), size+n.Shape.Size()
		}
	}
	return tensors, size
}

// Times sets product to the Hessian times v.
func (h *Hessian) Times(ctx context.Context, product, v []float32) error {
	clear(product)
	var loss Metric
	for _, b := range h.batches {
		if err := ctx.Err(); err != nil {
			return err
		}
		b.feeds[direction] = v
		out, err := h.engine.run(b.program, h.at, b.feeds)
		if err != nil {
			return err
		}
		loss.Sum, loss.Weight = loss.Sum+float64(out[0][0]), loss.Weight+float64(out[1][0])
		rest := product
		for _, piece := range out[2:] {
			for i, x := range piece {
				rest[i] += x
			}
			rest = rest[len(piece):]
		}
	}
	for i := range product {
		product[i] /= float32(loss.Weight)
	}
	h.Loss = loss.Value()
	return nil
}
