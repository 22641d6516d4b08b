package opcheck

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func (t *table) sequences() {
	t.attention(1, 1, 1, 1, 1)
	t.attention(3, 7, 7, 5, 7, 3, 1)
	t.attention(1, 5, 5, 8, 0, -2, 9) // Lengths are clamped.
	t.attention(2, 33, 33, 16, 33, 32)
	t.attention(1, 64, 64, 32, 64)
	t.attention(1, 129, 129, 24, 129, 65)
	t.attention(2, 1, 70, 32, 70, 31) // as in decoding
	t.attention(1, 67, 35, 33, 35)
	t.attention(1, 35, 67, 64, 66)
	for _, width := range []int{65, 128, 129, 256} {
		t.attention(1, 37, 37, width, 35)
	}
	t.attention(33, 5, 5, 3, 5, 4, 3, 2, 1, 5, 5, 5) // enough heads to fill a card
	t.misalign(func() { t.attention(2, 9, 9, 16, 9) })
	// Scores of a few hundred overflow exp unless the largest is taken away. Whole
	// numbers and a scale of 1/4 keep them exact.
	t.add("large scores", ir.Attention{Heads: 1}, layered, between(-20, 21, 1, 9, 16), between(-20, 21, 1, 70, 16), normal(1, 70, 16), vector(70))
	t.attentionOptions()

	t.rotary(ir.Shape{1, 1, 2}, 1, 0)
	t.rotary(ir.Shape{3, 37, 18}, 3, 0)
	t.rotary(ir.Shape{2, 5, 516}, 2, 0)
	t.rotary(ir.Shape{2, 3, 64}, 2, 5000)

	for _, size := range [][3]int{{1, 1, 1}, {3, 7, 5}, {2, 3, 32}, {33, 2, 9}, {5, 4, 67}, {1, 2, 257}} {
		t.lstm(size[0], size[1], size[2])
		t.gru(size[0], size[1], size[2])
	}
	t.misalign(func() { t.lstm(2, 3, 8) })
	t.misalign(func() { t.gru(2, 3, 8) })
}

// attention adds a sequence for each of lengths, with heads of the given width.
func (t *table) attention(heads, queries, keys, width int, lengths ...float32) {
	batch, dim := len(lengths), heads*width
	q, k, v, used := normal(batch, queries, dim), normal(batch, keys, dim), normal(batch, keys, dim), vector(lengths...)
	// A lone key takes the gradient of every query, so this keeps that sum near 1.
	dy := scaled(0, min(1, 8/math.Sqrt(float64(queries))), q.shape...)
	for _, causal := range []bool{false, true} {
		op, note := ir.Attention{Heads: heads, Causal: causal}, fmt.Sprint(heads, " heads", mention(causal, "causal"))
		t.withGradient(note, op, dy, q, k, v, used)
	}
}

func (t *table) withGradient(note string, op ir.Attention, dy *operand, in ...*operand) {
	t.add(note, op, layered, in...)
	t.add(note, ir.AttentionGrad(op), layered, slices.Concat(in, results(op, in...), []*operand{dy})...)
}

// attentionOptions adds grouped heads, windows, offsets, spans, biases and dropout.
func (t *table) attentionOptions() {
	const queries, keys, width = 70, 100, 5
	q, k, v, dy := normal(2, queries, 4*width), normal(2, keys, 2*width), normal(2, keys, 2*width), scaled(0, 0.5, 2, queries, 4*width)
	add := func(note string, op ir.Attention, more ...*operand) {
		op.Heads = 4
		t.withGradient(note, op, dy, append([]*operand{q, k, v, vector(keys, 41)}, more...)...)
	}
	add("a window", ir.Attention{Window: 7, Scale: 0.3})
	add("a causal window with offsets", ir.Attention{Causal: true, Window: 20, HasOffsets: true}, vector(30, 2))
	packed := each(ir.Shape{2, keys, 2}, func(_ *rand.Rand, i int) float32 {
		ends := [][]int{{0, 1, 2, 35, 64, 69, keys}, {0, 30, 41, keys}}[i/(2*keys)]
		example, _ := slices.BinarySearch(ends, i/2%keys+1)
		return float32(ends[example-1+i%2])
	})
	add("packed examples", ir.Attention{HasSpans: true}, packed)
	add("packed examples, causal", ir.Attention{Causal: true, HasSpans: true}, packed)
	add("a bias for each head", ir.Attention{Causal: true, HasBias: true}, normal(1, 4, queries, keys))
	hiding := each(ir.Shape{2, 1, queries, keys}, func(r *rand.Rand, _ int) float32 { return float32(math.Log(float64(r.IntN(2)))) })
	add("a bias that hides keys", ir.Attention{Window: 2, HasBias: true}, hiding)
	step := each(nil, func(*rand.Rand, int) float32 { return 3 })
	add("dropout", ir.Attention{Dropout: ir.Dropout{Rate: 0.25, Key: 9, First: 2}}, step, step)
}

// rotary adds positions that count up from first.
func (t *table) rotary(x ir.Shape, heads, first int) {
	positions := each(x[1:2], func(_ *rand.Rand, i int) float32 { return float32(first + i) })
	n := x[2] / heads / 2
	t.add(fmt.Sprint("from ", first), ir.Rotary{Heads: heads, Frequencies: ir.RotaryFrequencies(10000, n), Gain: 1}, formula, normal(x...), positions)
	partial := ir.Rotary{Heads: heads, Frequencies: ir.RotaryFrequencies(500, (n+1)/2), Interleaved: true, Gain: 1.25}
	t.add(fmt.Sprint("from ", first, ", partial and interleaved"), partial, formula, normal(x...), positions)
}

func (t *table) lstm(batch, times, units int) {
	w := scaled(0, 1/math.Sqrt(float64(units)), units, 4*units)
	in := []*operand{normal(batch, times, 4*units), w, scaled(0, 0.5, batch, units), normal(batch, units)}
	t.add("", ir.LSTM{}, layered, in...)
	sides := results(ir.LSTM{}, in...)[1:]
	t.add("", ir.LSTMGrad{}, layered, normal(batch, times, units), w, sides[ir.LSTMGates], sides[ir.LSTMCells])
}

func (t *table) gru(batch, times, units int) {
	w := scaled(0, 1/math.Sqrt(float64(units)), units, 3*units)
	in := []*operand{normal(batch, times, 3*units), w, normal(3 * units), scaled(0, 0.5, batch, units)}
	t.add("", ir.GRU{}, layered, in...)
	sides := results(ir.GRU{}, in...)[1:]
	t.add("", ir.GRUGrad{}, layered, normal(batch, times, units), w, sides[ir.GRUGates], sides[ir.GRURecurrent], sides[ir.GRUPrevious])
}
