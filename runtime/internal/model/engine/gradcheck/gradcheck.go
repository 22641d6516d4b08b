// Package gradcheck compares three ways to differentiate each layer of a graph:
// forward mode, reverse mode and finite differences.
package gradcheck

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A Verdict is the outcome for a layer.
type Verdict string

// The verdicts.
const (
	Agree  Verdict = "ok"
	Meant  Verdict = "meant"  // they agree once what takes no gradient is held still
	Unsure Verdict = "unsure" // finite differences cannot tell
	Wrong  Verdict = "wrong"
)

var bySeverity = []Verdict{Agree, Meant, Unsure, Wrong}

// A Result is for one layer, or for the loss. Its errors are relative, and the
// largest among the layer's input and its own variables.
type Result struct {
	Layer string `json:"layer"`
	Class string `json:"class"`
	Path  string `json:"path,omitempty"` // in the experiment
	// Reverse and Finite are how far those two are from forward mode.
	Reverse float64 `json:"reverse_error"`
	Finite  float64 `json:"finite_error"`
	Allowed float64 `json:"finite_tolerance"` // for that Finite
	Verdict Verdict `json:"status"`
	Note    string  `json:"note,omitempty"`
}

// merge adds the result for one more tensor.
func (r *Result) merge(other Result) {
	r.Reverse = max(r.Reverse, other.Reverse)
	if r.Allowed == 0 || other.Finite*r.Allowed > r.Finite*other.Allowed {
		r.Finite, r.Allowed = other.Finite, other.Allowed
	}
	if slices.Index(bySeverity, other.Verdict) > slices.Index(bySeverity, r.Verdict) {
		r.Verdict, r.Note = other.Verdict, other.Note
	}
}

// A Runner computes outputs from the values of ir.Input nodes, by name. What it
// returns is valid until its next call.
type Runner func(feeds map[string][]float32) ([][]float32, error)

// A Model is a forward pass, and the means to run parts of it.
type Model struct {
	// Loss is the work from the prediction to the objective, as if it were a layer.
	Loss ir.Call
	// Features is a batch. IDs are the nodes that have no derivative.
	Features map[string][]float32
	IDs      []*ir.Node
	Compile  func(g *ir.Graph, outputs []*ir.Node) (Runner, error)
}

// Check returns a result for each layer, and then that of the loss.
func (m Model) Check(ctx context.Context, random *rand.Rand) ([]Result, error) {
	var calls []ir.Call
	for _, c := range m.Loss.Out.Graph().Calls {
		// A layer may be called many times.
		if !slices.ContainsFunc(calls, func(seen ir.Call) bool { return seen.Owner == c.Owner }) {
			calls = append(calls, c)
		}
	}
	var results []Result
	for _, c := range append(calls, m.Loss) {
		r := Result{Layer: c.Owner, Class: c.Class, Path: c.Path, Verdict: Agree}
		for c, primal := range m.derivatives(c, calls) {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			one, err := m.checkTensor(c, primal, random)
			if err == nil && one.Verdict == Wrong && one.Reverse <= reverseTolerance {
				// By chance, kinks on both sides can cancel in the doubt. A mistake shows again.
				one, err = m.checkTensor(c, primal, random)
			}
			if err != nil {
				return nil, err
			}
			r.merge(one)
		}
		results = append(results, r)
	}
	return results, nil
}

// derivatives yields each of c's outputs, as a call that has only that one, with each of its primals.
func (m Model) derivatives(c ir.Call, calls []ir.Call) iter.Seq2[ir.Call, *ir.Node] {
	return func(yield func(ir.Call, *ir.Node) bool) {
		for _, c.Out = range append([]*ir.Node{c.Out}, c.MoreOut...) {
			for _, primal := range m.primals(c, calls) {
				if !yield(c, primal) {
					return
				}
			}
		}
	}
}

// primals returns c's inputs, and the trainable variables that it reads, but for
// those of the layers within it.
func (m Model) primals(c ir.Call, calls []ir.Call) (primals []*ir.Node) {
	for _, in := range append([]*ir.Node{c.In}, c.MoreIn...) {
		if !slices.Contains(m.IDs, in) && !slices.Contains(primals, in) {
			primals = append(primals, in)
		}
	}
	for _, n := range ancestors(c.Out, c.In) {
		owns := func(inner ir.Call) bool {
			return inner.Owner != c.Owner && within(inner.Owner, c.Owner) && within(n.Owner, inner.Owner)
		}
		if v, ok := n.Op.(*ir.Variable); ok && v.Trainable && !slices.Contains(primals, n) && !slices.ContainsFunc(calls, owns) {
			primals = append(primals, n)
		}
	}
	return primals
}

func within(scope, outer string) bool {
	return outer == "" || scope == outer || strings.HasPrefix(scope, outer+"/")
}

// checkTensor checks the derivative of c's output with respect to primal. Noise
// makes the better input, as it has no ties, but a layer may need what the
// layers before it give, such as positive numbers.
func (m Model) checkTensor(c ir.Call, primal *ir.Node, random *rand.Rand) (Result, error) {
	name := "the input"
	if v, ok := primal.Op.(*ir.Variable); ok {
		name = v.Path
	}
	for _, onNoise := range []bool{!slices.Contains(m.IDs, c.In), false} {
		t, err := newTrial(c, primal, onNoise)
		if err != nil {
			return Result{}, fmt.Errorf("differentiating %s (%s): %w", c.Owner, c.Class, err)
		}
		run, err := m.Compile(t.graph, t.outputs)
		if err != nil {
			return Result{}, err
		}
		if best, defined, err := measure(run, t.feeds(m.Features, random)); err != nil || defined {
			return best.judge(name), err
		}
	}
	return Result{Verdict: Unsure, Note: "its output is not finite on made-up inputs"}, nil
}
