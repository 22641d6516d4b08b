package opcheck

import (
	"fmt"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

// edges are sizes on both sides of a warp, of common blocks and of the largest.
var edges = []int{1, 2, 7, 31, 32, 33, 127, 128, 129, 255, 256, 257, 1023, 1024, 1025}

// Cases returns every op on awkward sizes and values. They are small enough for
// a device that is only simulated.
func Cases() []Case {
	var t table
	t.functions()
	t.broadcasts()
	t.updates()
	t.noise()
	t.guards()
	t.matmuls()
	t.reductions()
	t.rows()
	t.folds()
	t.multiTensors()
	t.lookups()
	t.slices()
	t.picks()
	t.caches()
	t.packedMatrices()
	t.transposes()
	t.images()
	t.sequences()
	t.bfloat16()
	t.stored()
	t.tensorCores()
	return t
}

// LargeCases returns ops at the sizes of real models, and beyond the limits of a
// grid's second and third axis. None needs more than 1 GB.
func LargeCases() []Case {
	var t table
	t.axpy(ir.Shape{1<<24 + 3}, ir.Shape{1<<24 + 3}, ir.Shape{})
	t.axpy(ir.Shape{70001, 3, 37}, ir.Shape{70001, 1, 1}, ir.Shape{37})
	t.uniform(ir.Shape{70001, 33}, 5, 0, 0)
	t.uniform(ir.Shape{3, 1<<22 + 1}, 5, 0, 0)
	t.add("", ir.Iota{N: ir.MaxID}, exact)
	for _, size := range [][3]int{{400, 200, 10000}, {4096, 128, 512}, {70001, 9, 10}, {33, 70001, 17}} {
		t.matmul(ir.Epilogue{Bias: true, Relu: true}, size[0], size[1], size[2])
	}
	for _, shape := range []ir.Shape{{1, 1<<22 + 1, 1}, {1, 200704, 20}, {70001, 33, 1}, {70001, 3, 5}, {1, 3, 1<<22 + 1}} {
		t.reduce(shape)
	}
	t.sums("", ir.SumSquares{}, 1<<21, ir.Shape{1<<21 + 1})
	for _, shape := range []ir.Shape{{700, 10000}, {67, 50257}, {70001, 65}, {8192, 768}} {
		t.row(shape)
	}
	for _, shape := range []ir.Shape{{8192, 768}, {70001, 16}, {300, plan.MaxRowFold}} {
		t.rowsAndColumns(shape)
		t.layerNorm("", chained, normal(shape...))
	}
	t.columns(ir.Shape{700, 50257})
	t.slice(70001, 37)
	t.pick(70001, 37, 5)
	t.pick(9, 50257, 50257)
	t.transpose(ir.Shape{70001, 3, 37}, 2, 1, 0)
	t.batchMatMul(48, 256, 64, 256)
	t.batchMatMul(70001, 3, 5, 2)
	t.lookup(10000, 650, 700)
	t.lookup(70001, 12, 70003)
	t.lookup(65, 384, 16384)
	t.conv(ir.Shape{256, 28, 28, 1}, square(5, 1, true), 20)
	t.conv(ir.Shape{256, 14, 14, 20}, square(5, 1, true), 50)
	t.conv(ir.Shape{16, 33, 31, 128}, square(3, 2, true), 130)
	t.conv(ir.Shape{70001, 3, 3, 2}, square(2, 1, false), 3)
	t.pool(ir.Shape{256, 28, 28, 20}, square(2, 2, false))
	t.pool(ir.Shape{70001, 4, 3, 2}, square(3, 2, true))
	t.attention(4, 1024, 1024, 64, 1024, 777)
	t.attention(2, 515, 1031, 128, 1031)
	t.attention(35001, 3, 3, 4, 3, 2)
	t.rotary(ir.Shape{4, 4099, 256}, 4, 0)
	t.lstm(20, 35, 650)
	t.gru(20, 35, 650)
	t.lstm(129, 3, 1500)
	t.inBfloat16(func() {
		t.matmul(ir.Epilogue{Bias: true}, 400, 200, 10000)
		t.matmul(ir.Epilogue{}, 70001, 9, 10)
		t.conv(ir.Shape{256, 14, 14, 20}, square(5, 1, true), 50)
	})
	t.storedLarge()
	t.largeTensorCores()
	return t
}

type table []Case

// add appends a case, and returns it for any finishing touches.
func (t *table) add(note string, op ir.Op, within tolerance, in ...*operand) *Case {
	words := strings.Fields(fmt.Sprintln(note, dimensions(shapes(in)...), "to", dimensions(op.Infer(shapes(in))[0])))
	*t = append(*t, Case{Name: op.Name() + "/" + strings.Join(words, "_"), op: op, in: in, within: within})
	return &(*t)[len(*t)-1]
}

// dimensions spells shapes with no character that is special to `go test -run`.
func dimensions(shapes ...ir.Shape) string {
	words := make([]string, len(shapes))
	for i, shape := range shapes {
		words[i] = strings.ReplaceAll(strings.Trim(fmt.Sprint([]int(shape.Padded(max(len(shape), 1)))), "[]"), " ", "x")
	}
	return strings.Join(words, ",")
}

// sums adds an op whose results are sums of up to that many terms. On whole
// numbers it must be exact, which shows one wrong term among millions. On others
// it shows lost precision, and an order that varies.
func (t *table) sums(note string, op ir.Op, terms int, in ...ir.Shape) {
	wholes, normals := make([]*operand, len(in)), make([]*operand, len(in))
	for i, shape := range in {
		wholes[i], normals[i] = whole(shape...), normal(shape...)
	}
	t.add(note+" whole", op, exact, wholes...)
	t.add(note, op, sumOf(terms), normals...)
}

// misalign puts the cases that add appends on addresses unfit for vector loads.
func (t *table) misalign(add func()) {
	first := len(*t)
	add()
	for i := first; i < len(*t); i++ {
		(*t)[i].Name += "_misaligned"
		(*t)[i].offset = 1
	}
}

// mention returns word if it applies.
func mention(applies bool, word string) string {
	if applies {
		return " " + word + " "
	}
	return ""
}
