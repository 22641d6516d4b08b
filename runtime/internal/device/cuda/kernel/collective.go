package kernel

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

// A Start begins a collective once the commands before it have ended. Later ones run beside it.
type Start struct {
	Op            *ir.Collective
	Send, Receive Pointer
}

// A Wait holds later commands back until a collective has ended.
type Wait struct{ For *ir.Collective }

func (Start) command() {}
func (Wait) command()  {}

func collective(op *ir.Collective, in []Tensor, y Tensor) (w Work) {
	start := Start{op, y.At, y.At}
	switch {
	case !op.Exchange.InPlace():
		start.Send = in[0].At
	case len(in) > 0 && in[0].At != y.At: // The input's space may be reused at once.
		w = fused(plan.Copy(y.Shape), Launch{In: in, Out: []Tensor{y}})
	}
	w.Commands = append(w.Commands, start)
	return w
}
