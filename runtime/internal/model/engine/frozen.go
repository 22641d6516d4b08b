package engine

import (
	"errors"

	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/frozen"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/packer"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
)

// policyOf returns how an experiment's frozen_dtype has its matrices held.
func policyOf(tasks *multitask.Set) frozen.Policy {
	policy := frozen.Policy{All: tasks.Root.Train == nil}
	if name := tasks.Root.FrozenDtype; name != nil {
		policy.Format, _ = ir.FormatNamed(*name)
	}
	return policy
}

// FreezeAll has an [Empty] engine hold all its matrices in that format, and not only those that training leaves alone.
func (e *Engine) FreezeAll(f ir.Format) { e.frozen = frozen.Policy{Format: f, All: true} }

// pack is [frozen.Pack] for a graph that is no step of a run. That reads each variable as the engine holds it, if it does.
func (e *Engine) pack(g *ir.Graph, outputs []*ir.Node, packings map[string]*ir.Packing) (*ir.Graph, []*ir.Node) {
	for _, n := range g.Nodes {
		if v, ok := n.Op.(*ir.Variable); ok && e.session.Has(v.Path) {
			if packings[v.Path] = e.session.Packing(v.Path); packings[v.Path] == nil {
				delete(packings, v.Path)
			}
		}
	}
	return frozen.Pack(g, outputs, packings)
}

// A Streamer is [Weights] that can give some of its matrices a few rows at a time.
type Streamer interface {
	Stream(name string) (packer.Source, bool)
}

// Stream returns the source of a matrix, if w is a [Streamer] that has one.
func Stream(w Weights, name string) (packer.Source, bool) {
	if s, ok := w.(Streamer); ok {
		return s.Stream(name)
	}
	return packer.Source{}, false
}

// fillFrom gives variables the values that w has for them.
func (e *Engine) fillFrom(w Weights, names []string) error {
	streams := map[string]packer.Source{}
	for _, name := range e.session.LargestFirst(names) {
		if source, ok := Stream(w, name); ok && e.session.Packing(name) != nil {
			streams[name] = source
		} else if err := e.session.Fill(name, func(values []float32) error { return w.Read(name, values) }); err != nil {
			return err
		}
	}
	return e.session.FillPacked(streams)
}

// originals are the float32 values of packed variables, which checkpoints must not lose.
type originals struct {
	given checkpoint.Spool
	first initial // of those that were given none
	last  int     // the size of the one that was read last
}

// keepOriginal returns a fill that also puts the values aside, if a checkpoint will need them.
func (e *Engine) keepOriginal(name string, fill func([]float32) error) func([]float32) error {
	if e.session.Packing(name) == nil || e.omits(name) {
		return fill
	}
	return func(values []float32) error {
		if err := fill(values); err != nil {
			return err
		}
		delete(e.originals.first, name)
		return e.originals.given.Add(checkpoint.Tensor{Name: name, Data: values})
	}
}

// Values returns those of a variable that this rank has, as it was given them if it is packed.
func (e *Engine) Values(name string) ([]float32, error) {
	if e.session.Packing(name) == nil {
		return e.session.Read(name)
	}
	o := &e.originals
	device.Reclaim(o.last)
	o.last = e.stored[name].Shape.Size()
	switch {
	case e.weights != nil:
		return Values(e.weights, name)
	case e.omits(name):
		return nil, errors.New(name + " is held only in rounded form")
	case o.first[name] != nil:
		return Values(o.first, name)
	}
	return o.given.Values(name)
}
