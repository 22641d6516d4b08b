package opcheck

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
	"github.com/lingo/lingo/runtime/internal/device/cuda/proof"
)

// kernels says which a case runs. Fast ones are forced, since a device that put
// a plain one in the place of a faulty one would pass.
type kernels int

const (
	fastKernels kernels = iota
	tf32Kernels         // the fast ones, with TF32 allowed
	plainKernels
)

func (k kernels) allows(kernel.Fast) bool { return k != plainKernels }

func (k kernels) force(d device.Device) {
	if gpu, ok := d.(proof.Device); ok {
		gpu.ForceKernels(k.allows, k == tf32Kernels)
	}
}

// using gives those kernels to the cases that add appends.
func (t *table) using(k kernels, add func()) {
	first := len(*t)
	add()
	for i := first; i < len(*t); i++ {
		(*t)[i].Name += [...]string{tf32Kernels: "_tf32", plainKernels: "_plain"}[k]
		(*t)[i].kernels = k
	}
}

// tensorCores adds few variants of the fast kernels, since the fake driver is slow to compile each.
func (t *table) tensorCores() {
	t.attentionMasks(bf16, 64)
	t.attentionExtras(bf16, 24, true, true)
	t.attentionExtras(f32, 68, false, true)
	t.storedAttention("", ir.Attention{Heads: 3, Causal: true}, attentionSizes{37, 37, 1, 5}, vector(37, 20)) // for the plain kernels

	t.tf32Conv(ir.Shape{3, 9, 9, 37}, square(3, 1, true), 50)
	t.inBfloat16(func() {
		t.awkwardConvs()
		t.storedConv(bf16, ir.Shape{2, 9, 8, 72}, square(3, 2, true), 136)
		t.storedConv(bf16, ir.Shape{2, 5, 5, 6}, square(1, 1, false), 67)
		t.storedConv(bf16, ir.Shape{2, 5, 5, 6}, square(3, 2, true).with(1, 0, 6), 6)
		t.using(plainKernels, func() { t.storedConv(f32, ir.Shape{3, 9, 7, 3}, square(3, 2, true), 7) })
	})
}

// largeTensorCores adds every tiling, and the sizes of real models.
func (t *table) largeTensorCores() {
	for _, element := range []ir.DType{bf16, f32} {
		for _, width := range []int{8, 32, 80, 128} {
			t.attentionMasks(element, width)
		}
		for _, width := range []int{64, 128} {
			t.attentionExtras(element, width, true, false)
			t.attentionExtras(element, width, false, true)
			t.mmaAttention("", element, ir.Attention{Heads: 4, Causal: true}, attentionSizes{1024, 1031, 2, width}, vector(1031, 777))
		}
	}
	for _, channels := range []int{32, 64, 136} {
		images, window := ir.Shape{4, 28, 28, channels}, square(3, 1, true)
		t.tf32Conv(images, window, channels)
		t.inBfloat16(func() {
			t.storedConv(bf16, images, window, channels)
			t.storedConv(f32, images, window, channels)
		})
	}
}

func (t *table) storedConv(result ir.DType, x ir.Shape, over window, filters int) {
	t.storing(types{bf16, bf16, result}, types{result}, func() { t.conv(x, over, filters) })
}

func (t *table) awkwardConvs() {
	t.conv(ir.Shape{1, 1, 1, 1}, square(2, 1, true), 1)
	t.conv(ir.Shape{2, 9, 8, 16}, square(3, 2, false).with(2, 1, 1), 24) // phases that no tap meets
	t.conv(ir.Shape{2, 9, 8, 4}, square(4, 2, true).with(3, 0, 2), 6)
	t.conv(ir.Shape{3, 7, 7, 24}, square(3, 1, true).with(1, 0, 3), 48)
	t.conv(ir.Shape{2, 5, 11, 3}, window{size: [2]int{2, 4}, stride: [2]int{1, 3}, same: true}, 5)
	t.conv(ir.Shape{70, 2, 1, 3}, square(2, 3, true), 5) // a stride beyond the image
	t.misalign(func() { t.conv(ir.Shape{2, 5, 4, 8}, square(3, 1, true), 8) })
	images := ir.Shape{2, 5, 4, 4}
	special := whole(images...).with(map[int]float32{0: nan, 37: inf, 78: -inf, 159: nan})
	t.add("special", ir.Conv{Window: square(3, 1, true).over(images), Epilogue: ir.Epilogue{Relu: true}}, exact, special, whole(3, 3, 4, 5))
}

// tf32Conv admits the error of rounding both factors of each term, which cancels like a random walk.
func (t *table) tf32Conv(x ir.Shape, over window, filters int) {
	first := len(*t)
	t.using(tf32Kernels, func() { t.conv(x, over, filters) })
	for i := first; i < len(*t); i++ {
		if within := &(*t)[i].within; *within != exact {
			rootOfTerms := within.relative / sumOf(1).relative
			within.absolute += 4 * tf32Roundoff * rootOfTerms
		}
	}
}

// These bound the relative error of rounding an operand.
const tf32Roundoff, bfloat16Roundoff = 0x1p-11, 0x1p-8

type attentionSizes struct{ queries, keys, keyHeads, width int }

// attentionMasks adds each way to hide keys, which one variant of the kernels serves.
func (t *table) attentionMasks(element ir.DType, width int) {
	const keys = 165
	add := func(note string, op ir.Attention, queries int, in ...*operand) {
		op.Heads = 2
		t.mmaAttention(note, element, op, attentionSizes{queries, keys, 1, width}, in...)
	}
	t.mmaAttention("", element, ir.Attention{Heads: 3}, attentionSizes{1, 1, 3, width}, vector(1, 0))
	add("lengths", ir.Attention{}, 35, vector(keys, 64, 1))
	add("causal", ir.Attention{Causal: true}, 133, vector(131))
	add("a window", ir.Attention{Window: 7, Scale: 0.1}, 133, vector(keys, 41))
	add("a causal window with offsets", ir.Attention{Causal: true, Window: 70, HasOffsets: true}, 33, vector(keys, 97), vector(130, 70))
	ends := []int{0, 1, 2, 35, 128, 160, keys}
	packed := each(ir.Shape{1, keys, 2}, func(_ *rand.Rand, i int) float32 {
		example, _ := slices.BinarySearch(ends, i/2+1)
		return float32(ends[example-1+i%2])
	})
	add("packed examples", ir.Attention{HasSpans: true}, keys, vector(161), packed)
}

// attentionExtras adds the variant with a bias, dropout or both.
func (t *table) attentionExtras(element ir.DType, width int, bias, dropout bool) {
	const queries, keys = 70, 75
	sizes, step := attentionSizes{queries, keys, 1, width}, scalar(3)
	add := func(note string, op ir.Attention, biases *operand) {
		in := []*operand{vector(keys, 41)}
		if op.Heads, op.HasBias = 2, bias; bias {
			in = append(in, biases)
		}
		if dropout {
			op.Dropout, in = ir.Dropout{Rate: 0.25, Key: 9, First: 2}, append(in, step, step)
		}
		t.mmaAttention(note+mention(bias, "bias")+mention(dropout, "dropout"), element, op, sizes, in...)
	}
	add("causal", ir.Attention{Causal: true}, normal(1, 2, queries, keys))
	hiding := each(ir.Shape{2, 1, queries, keys}, func(r *rand.Rand, _ int) float32 { return float32(math.Log(float64(r.IntN(2)))) })
	add("hidden keys", ir.Attention{Window: 2}, hiding)
}

// mmaAttention admits a few roundings of a weight, an operand or a mean, each of which is about 1.
// The rest of the inputs begin with the lengths.
func (t *table) mmaAttention(note string, element ir.DType, op ir.Attention, s attentionSizes, rest ...*operand) {
	first, rounding := len(*t), tf32Roundoff
	if element == bf16 {
		rounding = bfloat16Roundoff
		t.storedAttention(note, op, s, rest...)
	} else {
		t.using(tf32Kernels, func() { t.sizedAttention(note, nil, op, s, rest...) })
	}
	for i := first; i < len(*t); i++ {
		(*t)[i].within = tolerance{[...]float64{f32: 8, bf16: 2}[element] * rounding, 2 * rounding}
	}
	// The scores' gradient is w·(dy·v - dy·y), with no scale to shrink it. Each term of those sums over the
	// width is about ¼, and has a rounded factor: y in bfloat16, and v in TF32. The errors, of about 0.4 of
	// the bound, cancel like a random walk, so this is five standard deviations where w is 1.
	if op.HasBias {
		(*t)[first+1].lastSlack = math.Sqrt(float64(s.width)) / 2 * rounding
	}
}

func (t *table) storedAttention(note string, op ir.Attention, s attentionSizes, rest ...*operand) {
	tokens := types{bf16, bf16, bf16}
	t.storing(tokens, tokens, func() { t.sizedAttention(note, tokens, op, s, rest...) })
	forward, gradient := &(*t)[len(*t)-2], &(*t)[len(*t)-1]
	forward.outTypes = types{bf16}
	gradient.inTypes = slices.Concat(tokens, make(types, len(rest)), types{bf16, f32, bf16})
}

// sizedAttention adds op and its gradient, with q, k and v rounded to their types.
func (t *table) sizedAttention(note string, tokens types, op ir.Attention, s attentionSizes, rest ...*operand) {
	batch := rest[0].shape[0]
	perQuery, perKey := ir.Shape{batch, s.queries, op.Heads * s.width}, ir.Shape{batch, s.keys, s.keyHeads * s.width}
	in := tokens.round([]*operand{normal(perQuery...), normal(perKey...), normal(perKey...)})
	t.withGradient(fmt.Sprint(op.Heads, " heads ", note), op, scaled(0, 0.25, perQuery...), append(in, rest...)...)
}
