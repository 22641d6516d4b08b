package opcheck

import (
	"fmt"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/packer"
)

func (t *table) packedMatrices() {
	for format := range ir.NumFormats {
		for _, transposed := range []bool{false, true} {
			p := ir.PackingOf(ir.Shape{70, 37}, format, transposed)
			name, matrix := fmt.Sprintf("%v, depth %d", format, p.Depth), packed(p, normal(70, 37))
			t.add(name, ir.PackedGather{Packing: p}, exact, matrix, vector(0, 69, 33, -1, 70))
			t.add(name+", AB", ir.PackedMatMul{Form: ir.AB, Packing: p, Epilogue: ir.Epilogue{Bias: true, Relu: true}}, sumOf(70), normal(3, 70), matrix, normal(37))
			t.add(name+", no row idle", ir.PackedMatMul{Packing: p, SkipsIdle: true, Epilogue: ir.Epilogue{Bias: true}}, sumOf(70), normal(2, 1, 70), matrix, vector(1, 1), normal(37))
			t.add(name+", ABt", ir.PackedMatMul{Form: ir.ABt, Packing: p}, sumOf(37), normal(2, 5, 37), matrix)
		}
	}
}

// packed returns the words of a matrix.
func packed(p ir.Packing, matrix *operand) *operand {
	return &operand{shape: ir.Shape{p.Words()}, draw: func(s *source) ([]float32, error) {
		values, err := matrix.draw(s)
		if err != nil {
			return nil, err
		}
		words := make([]float32, p.Words())
		return words, packer.Pack([]packer.Task{{Packing: p, Source: packer.InMemory(values, matrix.shape[1]), Words: words}}, 1)
	}}
}
