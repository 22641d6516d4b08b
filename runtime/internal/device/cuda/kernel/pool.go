package kernel

import (
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// pool lowers ir.Pool and ir.PoolGrad, whose kernels bear the op's name and take
// its inputs and then its result.
func pool(l Launch, w ir.Window) Work {
	result := l.Out[0].Shape
	pack := 4 // channels for each thread
	var operands []arg
	for _, t := range slices.Concat(l.In, l.Out) {
		for result.Last()%pack != 0 || t.At%Pointer(4*pack) != 0 {
			pack /= 2
		}
		operands = append(operands, t)
	}
	name := fmt.Sprintf("%s_%d", l.Op.Name(), pack)
	return work(call("pool.cu", name, threads(result.Size()/pack), windowArgs(l, w, result, operands...)...))
}
