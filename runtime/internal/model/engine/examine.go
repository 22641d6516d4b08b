package engine

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/narrow"
	"github.com/lingo/lingo/runtime/task"
)

// A Number is null in JSON if it is not finite.
type Number float32

// MarshalJSON implements [json.Marshaler].
func (n Number) MarshalJSON() ([]byte, error) {
	if x := float64(n); math.IsNaN(x) || math.IsInf(x, 0) {
		return []byte("null"), nil
	}
	return json.Marshal(float32(n))
}

// Stats describe the values of a tensor, its padding included.
type Stats struct {
	Shape     []int  `json:"shape"`
	Mean      Number `json:"mean"`
	Std       Number `json:"std"`
	Min       Number `json:"min"`
	Max       Number `json:"max"`
	Zeros     Number `json:"zeros"` // their share
	NotFinite int    `json:"not_finite"`
}

// A LayerStats describes a layer's first output in its first call, and its trainable
// variables, with those of the layers within it.
type LayerStats struct {
	Name         string  `json:"name"`
	Class        string  `json:"class"`
	Path         string  `json:"path,omitempty"`
	Output       Stats   `json:"output"`
	GradientNorm *Number `json:"output_grad_norm,omitempty"` // nil if no gradient reaches the output
	WeightNorm   *Number `json:"weight_norm,omitempty"`      // nil without trainable variables
	WeightGrad   *Number `json:"weight_grad_norm,omitempty"` // nil if no gradient reaches those
}

// An Examination is what a task makes of one batch.
type Examination struct {
	Loss     Number
	Features map[string]Stats     // as the task gets them, and so normalized
	Lengths  map[string][]float32 // of the features that are sequences
	Weights  *Tensor              // in the loss, if the task gives any. Its Name is the feature that they go with, or ""
	Layers   []LayerStats
}

// Examine makes the forward and the backward pass of a batch on an [Empty] engine with the
// weights w, as in training or as in evaluation. The gradients are those of the task's objective.
func (e *Engine) Examine(w Weights, b *input.Batch, at Progress, asTraining bool) (*Examination, error) {
	s := newStep(e.tasks.Member(at.Task), evaluating, b.Features)
	if asTraining {
		s.mode = training
	}
	x := examiner{step: s, features: map[string]graph.Tensor{}, grads: map[*ir.Node]*ir.Node{}}
	if _, err := s.build(e.tasks, x.end); err != nil {
		return nil, err
	}
	gauges := func(of, n *ir.Node) (all []*ir.Node) {
		if x.described[of] {
			all = statistics(n)
		}
		if x.copied[of] {
			all = append(all, n)
		}
		return all
	}
	var err error
	if x.readings, err = e.measure(x.roots, gauges, w, b, at); err != nil {
		return nil, err
	}
	return x.results(), nil
}

// An examiner notes which nodes of a step are wanted, and then reads them.
type examiner struct {
	*step
	result    task.Result
	features  map[string]graph.Tensor
	calls     []ir.Call  // the first of each layer
	variables []*ir.Node // the trainable ones
	values    []*ir.Node // what the step reads for each of those
	grads     map[*ir.Node]*ir.Node

	roots             narrow.Roots
	described, copied map[*ir.Node]bool // by statistics, and whole
	readings          map[*ir.Node][][]float32
}

func nodeOf(x graph.Tensor) *ir.Node { return ir.Value(x).Node() }

func (x *examiner) end(_ *graph.Scope, batch task.Batch, result task.Result) []graph.Tensor {
	x.result, x.described, x.copied = result, map[*ir.Node]bool{}, map[*ir.Node]bool{}
	want := func(how map[*ir.Node]bool, n *ir.Node) { how[n], x.roots.Watched = true, append(x.roots.Watched, n) }
	x.roots.Outputs = []*ir.Node{nodeOf(result.Loss.Sum), nodeOf(result.Loss.Weight)}
	want(x.copied, nodeOf(result.Loss.Sum))
	want(x.copied, nodeOf(result.Loss.Weight))
	if result.Weights != (graph.Tensor{}) {
		want(x.copied, nodeOf(result.Weights))
	}
	for _, f := range x.layout {
		x.features[f.Name] = batch(f.Name)
		want(x.described, nodeOf(batch(f.Name)))
		if q := batch(f.Name).Source(); q != nil {
			want(x.copied, nodeOf(q.Lengths))
		}
	}
	averages := x.graph.Averages()
	for _, n := range x.graph.Nodes {
		if v, ok := n.Op.(*ir.Variable); ok && v.Trainable {
			x.variables = append(x.variables, n)
			if average := averages[v]; average != nil && x.mode == evaluating {
				n = average
			}
			x.values = append(x.values, n)
		}
	}
	wrt, called := slices.Clone(x.values), map[string]bool{}
	for _, c := range x.graph.Calls {
		if !called[c.Owner] {
			called[c.Owner], x.calls, wrt = true, append(x.calls, c), append(wrt, c.Out)
		}
	}
	for i, grad := range ir.Gradients(nodeOf(result.Objective), wrt) {
		if want(x.described, wrt[i]); grad != nil {
			x.grads[wrt[i]] = grad
			if want(x.described, grad); i < len(x.values) {
				x.roots.Gradients = append(x.roots.Gradients, grad)
			}
		}
	}
	return nil
}

// statistics returns the scalars that [examiner.stats] reads.
func statistics(x *ir.Node) []*ir.Node {
	g := x.Graph()
	mean := func(x *ir.Node) *ir.Node { return ir.Div.Of(foldAll(ir.Add, x), g.Const(float64(x.Shape.Size()))) }
	// Values are scaled to at most 1, or the squares of very large or small ones would leave the range of float32.
	scale := ir.Max.Of(foldAll(ir.Max, ir.Abs.Of(x)), g.Const(0x1p-126))
	scaled := ir.Div.Of(x, scale)
	center := mean(scaled)
	deviation := ir.Sub.Of(scaled, center)
	return []*ir.Node{
		ir.Mul.Of(scale, center), ir.Mul.Of(scale, ir.Sqrt.Of(mean(ir.Mul.Of(deviation, deviation)))),
		ir.Neg.Of(foldAll(ir.Max, ir.Neg.Of(x))), foldAll(ir.Max, x),
		mean(ir.Equal.Of(x, g.Const(0))), foldAll(ir.Add, ir.Add.Of(isNaN(x), isInf(x))),
	}
}

func (x *examiner) stats(n *ir.Node) Stats {
	r := x.readings[n]
	return Stats{n.Shape, Number(r[0][0]), Number(r[1][0]), Number(r[2][0]), Number(r[3][0]), Number(r[4][0]), int(r[5][0])}
}

func (x *examiner) whole(t graph.Tensor) []float32 {
	r := x.readings[nodeOf(t)]
	return r[len(r)-1]
}

// norm returns the joint L2 norm of those nodes that are not nil, or nil without any.
func (x *examiner) norm(nodes ...*ir.Node) *Number {
	if nodes = slices.DeleteFunc(nodes, func(n *ir.Node) bool { return n == nil }); len(nodes) == 0 {
		return nil
	}
	var norm float64
	for _, n := range nodes {
		s := x.stats(n)
		norm = math.Hypot(norm, math.Sqrt(float64(n.Shape.Size()))*math.Hypot(float64(s.Mean), float64(s.Std)))
	}
	return new(Number(norm))
}

func (x *examiner) results() *Examination {
	loss := x.result.Loss
	found := &Examination{Loss: Number(x.whole(loss.Sum)[0] / x.whole(loss.Weight)[0]), Features: map[string]Stats{}, Lengths: map[string][]float32{}}
	for name, f := range x.features {
		if found.Features[name] = x.stats(nodeOf(f)); f.Source() != nil {
			found.Lengths[name] = x.whole(f.Source().Lengths)
		}
	}
	if w := x.result.Weights; w != (graph.Tensor{}) {
		found.Weights = &Tensor{Name: x.weighed(w), Shape: w.Shape(), Data: x.whole(w)}
	}
	for _, c := range x.calls {
		var values, grads []*ir.Node
		for i, v := range x.variables {
			if strings.HasPrefix(v.Owner+"/", c.Owner+"/") {
				values, grads = append(values, x.values[i]), append(grads, x.grads[x.values[i]])
			}
		}
		found.Layers = append(found.Layers, LayerStats{c.Owner, c.Class, c.Path, x.stats(c.Out), x.norm(x.grads[c.Out]), x.norm(values...), x.norm(grads...)})
	}
	return found
}

// weighed names the tokens that the loss's weights go with: the labels, or else the last ids of their sequence.
func (x *examiner) weighed(weights graph.Tensor) (name string) {
	for _, f := range x.layout {
		switch own := x.features[f.Name].Source(); {
		case own == nil || !slices.Equal(f.Shape, weights.Shape()):
		case f.Name == input.Labels:
			return f.Name
		case f.Vocabulary > 0 && (weights.Source() == nil || own == weights.Source()):
			name = f.Name
		}
	}
	return name
}
