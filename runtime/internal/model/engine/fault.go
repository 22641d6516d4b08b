package engine

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/narrow"
	"github.com/lingo/lingo/runtime/internal/learner"
	"github.com/lingo/lingo/runtime/task"
)

// A Stage is a part of a training step.
type Stage uint8

// The stages, in their order.
const (
	InInput Stage = iota
	InVariable
	InForward
	InBackward
	InUpdate // as far as the norm of the gradients, which decides whether it is made
)

// A Fault is where a step first had a number that is not finite, of those that reach its loss or gradients.
type Fault struct {
	Stage Stage
	// Name is that of the feature, the variable or the op. In the backward pass, it is the op that was differentiated.
	Name         string
	NaN          bool // or else an infinity
	FromInfinity bool // the op made a NaN of an infinity that was meant, such as a mask's
	Count, Size  int  // how many of the tensor's values are so, and how many it has
	LossIsFinite bool

	Layer, Class, Path string // as in a [Layer]; empty outside any
	Line               string // in Starlark, if a function written in it added the op
}

// FindFault makes a training step's passes on an [Empty] engine with the weights w, and
// returns why that step is not finite, or nil if it is.
func (e *Engine) FindFault(w Weights, b *input.Batch, at Progress) (*Fault, error) {
	s, forward := newStep(e.tasks.Member(at.Task), training, b.Features), 0
	s.lines = map[*ir.Node]string{}
	outputs, err := s.build(e.tasks, func(scope *graph.Scope, batch task.Batch, result task.Result) []graph.Tensor {
		forward = len(s.graph.Nodes)
		return s.minimize(scope, batch, result)
	})
	if err != nil {
		return nil, err
	}
	guarded := outputs[finite].Inputs // the losses, and then the norms
	if len(guarded) == 0 {
		return nil, nil
	}
	count := func(_, x *ir.Node) []*ir.Node {
		return []*ir.Node{foldAll(ir.Add, isNaN(x)), foldAll(ir.Add, isInf(x))}
	}
	readings, err := e.measure(narrow.Roots{Outputs: outputs, Watched: guarded}, count, w, b, at)
	if err != nil {
		return nil, err
	}
	c := newCensus(s.graph, readings)
	i := slices.IndexFunc(guarded, c.spoilt)
	if i < 0 {
		return nil, nil
	}
	n := c.cause(guarded[i])
	f := s.describeFault(n, forward)
	f.NaN, f.Count, f.Size, f.LossIsFinite = c.hasNaN(n), cmp.Or(c[n].nans, c[n].infinities), n.Shape.Size(), i > 0
	f.FromInfinity = f.NaN && slices.ContainsFunc(producer(n).Inputs, c.spoilt)
	return f, nil
}

// describeFault says where n stands, in a graph whose forward pass has so many nodes.
func (s *step) describeFault(n *ir.Node, forward int) *Fault {
	written := producer(n)
	for written.PartOf != nil {
		written = written.PartOf
	}
	layer := layerAround(s.graph, written.Owner)
	f := &Fault{Stage: InBackward, Name: written.Op.Name(), Layer: layer.Owner, Class: layer.Class, Path: layer.Path, Line: s.lines[written]}
	switch op := n.Op.(type) {
	case ir.Input:
		return &Fault{Stage: InInput, Name: op.Feature}
	case *ir.Variable:
		f.Stage, f.Name = InVariable, op.Path
	default:
		if scope, _, _ := strings.Cut(strings.TrimPrefix(n.Owner, s.member.Name+"/"), "/"); n.ID < forward {
			f.Stage = InForward
		} else if scope == learner.Scope {
			f.Stage = InUpdate
		}
	}
	return f
}

// producer returns the node whose op computes n.
func producer(n *ir.Node) *ir.Node {
	if _, ok := n.Op.(ir.Side); ok {
		return n.Inputs[0]
	}
	return n
}

// A census has the nodes with values that are not finite.
type census map[*ir.Node]flaws

type flaws struct {
	nans, infinities int
	meant            bool // it only passes on infinities that were written as such
}

func newCensus(g *ir.Graph, readings map[*ir.Node][][]float32) census {
	c := census{}
	for _, n := range g.Nodes {
		counts := readings[n]
		if counts == nil || counts[0][0]+counts[1][0] == 0 {
			continue
		}
		found := flaws{nans: int(counts[0][0]), infinities: int(counts[1][0])}
		switch op := n.Op.(type) {
		case ir.Constant:
			found.meant = math.IsInf(float64(op.Value), 0)
		case *ir.Literal:
			found.meant = found.nans == 0
		default:
			found.meant = found.nans == 0 && slices.ContainsFunc(n.Inputs, c.spoilt) && !slices.ContainsFunc(n.Inputs, c.faulty)
		}
		c[n] = found
	}
	return c
}

func (c census) spoilt(n *ir.Node) bool { return c[n] != flaws{} }
func (c census) faulty(n *ir.Node) bool { return c.spoilt(n) && !c[n].meant }
func (c census) hasNaN(n *ir.Node) bool { return c[n].nans > 0 }

// cause walks back from n to the node that spoilt it. An infinity that a later op has
// made harmless is never on the way, and one that was meant is followed only from itself.
func (c census) cause(n *ir.Node) *ir.Node {
	for {
		inputs := producer(n).Inputs
		i := slices.IndexFunc(inputs, c.hasNaN)
		if i < 0 {
			i = slices.IndexFunc(inputs, c.faulty)
		}
		if i < 0 && c[n].meant {
			i = slices.IndexFunc(inputs, c.spoilt)
		}
		if i < 0 {
			return n
		}
		n = inputs[i]
	}
}
