package engine

import (
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/frozen"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/packer"
	"github.com/lingo/lingo/runtime/task"
)

// holderOf returns one that holds an experiment's matrices as its frozen_dtype says.
func holderOf(tasks *multitask.Set) *frozen.Holder {
	policy := frozen.Policy{All: tasks.Root.Train == nil}
	if name := tasks.Root.FrozenDtype; name != nil {
		policy.Format, _ = ir.FormatNamed(*name)
	}
	return &frozen.Holder{Policy: policy}
}

// CheckFrozenDtype refuses the param where a matrix could not be held in one form for the whole run.
func CheckFrozenDtype(tasks *multitask.Set) error {
	bases := []*task.Base{tasks.Root}
	for _, member := range tasks.Members {
		bases = append(bases, member.TaskBase())
	}
	for _, base := range bases {
		if obstacle := frozenObstacle(tasks); obstacle != "" && base.RoundsFrozen() {
			return base.Errorf("frozen_dtype", "%s", obstacle)
		}
	}
	return nil
}

// frozenObstacle says why an experiment cannot round its frozen matrices, or returns "".
func frozenObstacle(tasks *multitask.Set) string {
	switch {
	case tasks.Members[0].Name != "":
		return "does not work in a MultiTask, where one task may train what another freezes; give --frozen-dtype to eval, predict or generate"
	case len(tasks.Root.Cluster.Layout) > 0:
		return "does not work with cluster.layout, since a sharded matrix is not packed; set one of them to its default"
	}
	return ""
}

// FreezeAll has an [Empty] engine hold all its matrices in that format, and not only those that training leaves alone.
func (e *Engine) FreezeAll(f ir.Format) { e.frozen.Policy = frozen.Policy{Format: f, All: true} }

// RoundsInVain reports whether a narrow format is asked for, but covers no matrix of the steps that are planned.
func (e *Engine) RoundsInVain() bool {
	return len(e.loaded) > 0 && e.frozen.Format != ir.PackedFloat32 && e.frozen.PacksNothing()
}

// pack is [frozen.Pack] for a graph that is no step of a run. A variable that the engine has already keeps its form.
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
