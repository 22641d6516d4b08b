package kernel

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

// checkTypes fails if a launch has a type that its kernel would misread.
func checkTypes(l Launch) {
	for _, t := range slices.Concat(l.In, l.Out) {
		if t.DType != ir.F32 {
			ir.Failf("its kernel does not take %v", t.DType)
		}
	}
	if op, ok := l.Op.(*plan.Fused); ok && slices.ContainsFunc(op.Steps, func(s plan.Step) bool { return s.DType != ir.F32 }) {
		ir.Failf("its kernel does not round")
	}
}
