package kernel

import (
	"fmt"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// transpose writes a kernel for op's number of axes, in which a thread fetches one element of y.
func transpose(op *ir.Transpose, x, y Tensor) Work {
	sizes, strides := op.Walk(x.Shape)
	var k fusedKernel
	for _, size := range sizes {
		k.axes = append(k.axes, fusedAxis{size: size})
	}
	k.writeIndex(sizes.Size())
	k.writeCoordinates()
	source := "i"
	if len(sizes) > 1 {
		terms := make([]string, len(sizes))
		for a, stride := range strides {
			terms[a] = fmt.Sprintf("c%d * %s", a, k.param(k.index, fmt.Sprint("stride", a), i64(stride)))
		}
		source = strings.Join(terms, " + ")
	}
	k.line("%s[i] = %s[%s];", k.param("float*", "y", y), k.param("const float*", "x", x), source)
	return work(k.call(threads(sizes.Size())))
}
