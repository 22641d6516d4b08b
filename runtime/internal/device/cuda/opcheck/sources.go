package opcheck

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

// Sources returns what a GPU compiles for the cases, in the order of first use.
func Sources(cases []Case) (sources []kernel.Source) {
	seen := map[kernel.Source]bool{}
	for _, c := range cases {
		commands, _ := c.commands() // Running the case reports that.
		for _, command := range commands {
			if call, ok := command.(kernel.Call); ok && !seen[call.Source] {
				seen[call.Source], sources = true, append(sources, call.Source)
			}
		}
	}
	return sources
}

// commands lowers the case at made-up addresses.
func (c Case) commands() ([]kernel.Command, error) {
	var next kernel.Pointer
	place := func(types types, shapes ...ir.Shape) (tensors []kernel.Tensor) {
		for i, shape := range shapes {
			next += 1 << 32
			tensors = append(tensors, kernel.Tensor{Shape: shape, At: next.Plus(c.offset), DType: types.of(i)})
		}
		return tensors
	}
	in := shapes(c.in)
	work, err := kernel.Lower(kernel.Launch{
		Op: c.op, In: place(c.inTypes, in...), Out: place(c.outTypes, c.op.Infer(in)...), Updates: c.updates, Halted: 1 << 8, Scratch: 1 << 9,
		Allows: c.kernels.allows, TF32: c.kernels == tf32Kernels,
	})
	return work.Commands, err
}

// A precompiler is a device that can fill its cache of kernels while it does other work.
type precompiler interface{ Precompile([]kernel.Source) }
