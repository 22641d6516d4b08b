package opcheck

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device"
)

// The reference for stored bfloat16 is the op in float32, on inputs that have been rounded.

const (
	f32  = ir.F32
	bf16 = ir.BF16
)

// types says how the inputs or the results of a case are stored. Those beyond its end are float32.
type types []ir.DType

func (ts types) of(i int) ir.DType {
	if i < len(ts) {
		return ts[i]
	}
	return f32
}

// String has a letter for each type.
func (ts types) String() (letters string) {
	for _, t := range ts {
		letters += t.String()[:1]
	}
	return letters
}

// storing gives those types to the cases that add appends.
func (t *table) storing(in, out types, add func()) {
	first := len(*t)
	add()
	for i := first; i < len(*t); i++ {
		c := &(*t)[i]
		c.Name += "_stored_" + in.String() + "_" + out.String()
		c.inTypes, c.outTypes = in, out
	}
}

// round returns operands whose values the types hold exactly.
func (ts types) round(operands []*operand) []*operand {
	operands = slices.Clone(operands)
	for i, o := range operands {
		if ts.of(i) == f32 {
			continue
		}
		operands[i] = &operand{o.shape, func(s *source) ([]float32, error) {
			values, err := s.values([]*operand{o})
			if err != nil {
				return nil, err
			}
			return rounded(values[0]), nil
		}}
	}
	return operands
}

func rounded(values []float32) []float32 {
	result := make([]float32, len(values))
	for i, v := range values {
		result[i] = ir.FromBfloat16(ir.ToBfloat16(v))
	}
	return result
}

// compareAs is compare for a result that is stored as that type.
func (t tolerance) compareAs(dtype ir.DType, got, want []float32) error {
	const rounding = 0x1p-8 // half of a bfloat16's last place, at most
	switch {
	case dtype == f32:
	case t == exact:
		want = rounded(want)
	default:
		t = tolerance{t.absolute * (1 + rounding), t.relative*(1+rounding) + rounding}
	}
	return t.compare(got, want)
}

func write(t device.Tensor, values []float32) {
	words := make([]float32, t.DType.Words(t.Shape))
	t.DType.Encode(t.Shape, words, values)
	t.Buffer.Write(words)
}
