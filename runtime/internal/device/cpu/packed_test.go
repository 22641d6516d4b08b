package cpu

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
	"github.com/lingo/lingo/runtime/internal/device/packer"
)

// spiky returns values of which a few are far larger than the rest.
func spiky(seed uint64, shape ...int) tensor {
	random, x := rand.New(rand.NewPCG(seed, 7)), tensor{shape: shape, data: make([]float32, ir.Shape(shape).Size())}
	for i := range x.data {
		x.data[i] = float32(random.NormFloat64() * math.Pow(4, float64(random.IntN(20)/19)))
	}
	return x
}

func launchOn(d *Device, op ir.Op, in ...tensor) []float32 {
	var shapes []ir.Shape
	for _, x := range in {
		shapes = append(shapes, x.shape)
	}
	shape := op.Infer(shapes)[0]
	out := tensor{shape: shape, data: slices.Repeat([]float32{float32(math.NaN())}, shape.Size())}
	for _, j := range d.bind(op, in, []tensor{out}) {
		d.threads.reserve(j.scratch)
		d.threads.run(&j)
	}
	return out.data
}

// packAndWiden returns the words of a matrix, and the values that they hold.
func packAndWiden(t *testing.T, d *Device, p ir.Packing, w tensor) (words tensor, held []float32) {
	t.Helper()
	words, ids := tensor{shape: ir.Shape{p.Words()}, data: make([]float32, p.Words())}, spiky(0, w.shape[0])
	if err := packer.Pack([]packer.Task{{Packing: p, Source: packer.InMemory(w.data, w.shape[1]), Words: words.data}}, 2); err != nil {
		t.Fatal(err)
	}
	for i := range ids.data {
		ids.data[i] = float32(i)
	}
	return words, launchOn(d, ir.PackedGather{Packing: p}, words, ids)
}

// roundedRow is what a matmul makes of a row of its input.
func roundedRow(f ir.Format, row []float32) (rounded []float64) {
	for run := range slices.Chunk(row, ir.ScaleRun) {
		top := max(slices.Max(run), -slices.Min(run))
		for _, v := range run {
			whole := math.RoundToEven(float64(v*(127/top))) * float64(top) / 127
			rounded = append(rounded, [...]float64{float64(v), float64(ir.FromBfloat16(ir.ToBfloat16(v))), whole}[f])
		}
	}
	return rounded
}

func eachPacking(t *testing.T, test func(t *testing.T, set *kernel.Set, f ir.Format, transposed bool)) {
	for _, set := range kernel.Supported() {
		for f := range ir.NumFormats {
			for _, transposed := range []bool{false, true} {
				t.Run(fmt.Sprint(set.Name(), "/", f, "/", transposed), func(t *testing.T) { test(t, set, f, transposed) })
			}
		}
	}
}

func TestAPackedMatrixHoldsTheNearestValues(t *testing.T) {
	eachPacking(t, func(t *testing.T, set *kernel.Set, f ir.Format, transposed bool) {
		d, w := New(set, 1), spiky(1, 70, 97)
		defer d.Close()
		clear(w.data[:40*97]) // runs with no scale
		_, held := packAndWiden(t, d, ir.PackingOf(w.shape, f, transposed), w)
		for i, v := range w.data {
			var top float64
			for k := range ir.ScaleRun {
				row, col := i/97/32*32+k, i%97
				if transposed {
					row, col = i/97, i%97/32*32+k
				}
				if row < 70 && col < 97 {
					top = max(top, math.Abs(float64(w.data[row*97+col])))
				}
			}
			allowed := [...]float64{0, math.Abs(float64(v)) / 256, top / 127 / 2 * 1.01}[f]
			if !(math.Abs(float64(held[i]-v)) <= allowed) {
				t.Fatalf("element %d is held as %v, want %v within %v", i, held[i], v, allowed)
			}
		}
	})
}

func TestEverySetPacksTheSameWords(t *testing.T) {
	eachPacking(t, func(t *testing.T, set *kernel.Set, f ir.Format, _ bool) {
		pack := func(set *kernel.Set) (bits []uint32) {
			words := make([]float32, f.BlockRows()*ir.PanelWidth)
			set.PackBlock(f, words, spiky(2, blockFloats).data, make([]float32, kernel.PackScratch))
			for _, word := range words {
				bits = append(bits, math.Float32bits(word))
			}
			return bits
		}
		if !slices.Equal(pack(set), pack(kernel.Supported()[0])) {
			t.Error("the words differ")
		}
	})
}

func TestPackedMatMulsAgreeWithPlainLoops(t *testing.T) {
	eachPacking(t, func(t *testing.T, set *kernel.Set, f ir.Format, transposed bool) {
		d, alone := New(set, 3), New(set, 1)
		defer d.Close()
		defer alone.Close()
		for _, size := range [][3]int{{1, 1, 1}, {2, 64, 32}, {11, 131, 70}, {7, 1100, 5}, {4, 3, 1100}, {5, 9, 3}, {6, 9, 3}, {525, 5, 3}} {
			w := spiky(3, size[1], size[2])
			p := ir.PackingOf(w.shape, f, transposed)
			words, held := packAndWiden(t, d, p, w)
			for _, form := range []ir.Form{ir.AB, ir.ABt} {
				rows, k, n, down, across := size[0], size[1], size[2], size[2], 1
				if form == ir.ABt {
					k, n, down, across = n, k, across, down
				}
				op := ir.PackedMatMul{Form: form, Packing: p, Epilogue: ir.Epilogue{Bias: rows%2 == 1, Relu: rows > 6}}
				x, bias := spiky(4, rows, k), spiky(5, n)
				got := launchOn(d, op, x, words, bias)
				for i, y := range got {
					rounding := ir.PackedFloat32
					if op.AlongDepth() {
						rounding = f
					}
					var want float64
					for j, v := range roundedRow(rounding, x.data[i/n*k:][:k]) {
						want += v * float64(held[j*down+i%n*across])
					}
					if op.Bias {
						want += float64(bias.data[i%n])
					}
					if op.Relu {
						want = max(want, 0)
					}
					if !(math.Abs(float64(y)-want) <= 1e-6*float64(k+8)) {
						t.Fatalf("%+v of %d rows: element %d is %v, want %v", op, rows, i, y, want)
					}
				}
				skipping, flags := op, tensor{shape: ir.Shape{rows}, data: make([]float32, rows)}
				for row := range flags.data {
					skipping.SkipsIdle, flags.data[row] = true, float32(row%3)
				}
				for i, y := range launchOn(d, skipping, x, words, flags, bias) {
					if flags.data[i/n] != 0 && y != got[i] {
						t.Fatalf("%+v: element %d is %v, want %v", skipping, i, y, got[i])
					}
				}
				last := tensor{shape: ir.Shape{1, k}, data: x.data[(rows-1)*k:]}
				if !slices.Equal(launchOn(alone, op, last, words, bias), got[(rows-1)*n:]) {
					t.Errorf("%+v: the last of %d rows has other bits alone", op, rows)
				}
			}
		}
	})
}

func TestRoundingHidesNoNumberThatIsNotFinite(t *testing.T) {
	eachPacking(t, func(t *testing.T, set *kernel.Set, f ir.Format, transposed bool) {
		d := New(set, 1)
		defer d.Close()
		for spoiled := range 4 {
			x, w := spiky(6, 1, 40), spiky(7, 40, 40)
			[]tensor{x, w}[spoiled%2].data[0] = float32([]float64{math.NaN(), math.Inf(-1)}[spoiled/2])
			p := ir.PackingOf(w.shape, f, transposed)
			words, _ := packAndWiden(t, d, p, w)
			if y := float64(launchOn(d, ir.PackedMatMul{Form: ir.AB, Packing: p}, x, words)[0]); !math.IsNaN(y) && !math.IsInf(y, 0) {
				t.Errorf("case %d gives %v", spoiled, y)
			}
		}
	})
}

func TestAttendOneGivesWideHeadsTheSameBitsOnAnyThreads(t *testing.T) {
	const heads, keys = 6, 9
	op, origins := ir.AttendOne{Heads: heads, Scale: 0.02}, tensor{shape: ir.Shape{1, keys}, data: []float32{0, 1, 1, 0, 1, 0, 0, 1, 0}}
	for _, set := range kernel.Supported() {
		for _, size := range [][2]int{{32, 6}, {64, 2}, {96, 1}} {
			width, kvHeads := size[0], size[1]
			q, k, v := spiky(8, 1, 1, heads*width), spiky(9, 2, keys, kvHeads*width), spiky(10, 2, keys, kvHeads*width)
			var results [][]float32
			for _, threads := range []int{1, 4} {
				d := New(set, threads)
				results = append(results, launchOn(d, op, q, k, v, tensor{shape: ir.Shape{1}, data: []float32{keys}}, origins))
				d.Close()
			}
			for i, got := range results[0] {
				var sum, total float64
				for key, origin := range origins.data {
					at, score := ((int(origin)*keys+key)*kvHeads+i/width/(heads/kvHeads))*width, 0.0
					for j := range width {
						score += float64(q.data[i/width*width+j]) * float64(k.data[at+j])
					}
					sum, total = sum+math.Exp(op.Scale*score)*float64(v.data[at+i%width]), total+math.Exp(op.Scale*score)
				}
				if !(math.Abs(float64(got)-sum/total) < 1e-5) || got != results[1][i] {
					t.Fatalf("%s, width %d: element %d is %v and %v, want %v", set.Name(), width, i, got, results[1][i], sum/total)
				}
			}
		}
	}
}
