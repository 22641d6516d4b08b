package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// shortcuts spare a fused op a pass, and give the bits of the maps that they replace.
// Where a name says "by row", y has one element for each row, which stands for the whole row.
type shortcuts struct {
	spread              mapKernel
	byRow               [ir.NumFuncs]mapKernel
	mulAdd, mulAddByRow mapKernel
}

// HasByRow reports whether MapByRow takes f.
func HasByRow(f ir.Func) bool { return f == ir.Add || f == ir.Sub || f == ir.Mul || f == ir.Div }

// Spread splits dst into as many rows as y has elements, and fills each with its element.
func (s *Set) Spread(dst, y []float32) {
	n := len(dst) / len(y)
	s.spread(Rows{dst, n}, Rows{dst, n}, Rows{y, 1}, Rows{}, len(y), n)
}

// MapByRow sets dst = f(x, y), with y as Spread would give it. dst may be x.
func (s *Set) MapByRow(f ir.Func, dst, x, y []float32) {
	n := len(dst) / len(y)
	s.byRow[f](Rows{dst, n}, Rows{x[:len(dst):len(x)], n}, Rows{y, 1}, Rows{}, len(y), n)
}

// MulAdd sets dst = x·y + z, and rounds the product first. dst may be any of the others.
func (s *Set) MulAdd(dst, x, y, z []float32) {
	n := len(dst)
	s.mulAdd(Rows{Data: dst}, Rows{Data: x[:n:len(x)]}, Rows{Data: y[:n:len(y)]}, Rows{Data: z[:n:len(z)]}, 1, n)
}

// MulAddByRow is MulAdd, with y as Spread would give it.
func (s *Set) MulAddByRow(dst, x, y, z []float32) {
	n := len(dst) / len(y)
	s.mulAddByRow(Rows{dst, n}, Rows{x[:len(dst):len(x)], n}, Rows{y, 1}, Rows{z[:len(dst):len(z)], n}, len(y), n)
}

func shortcutsGo() shortcuts {
	byRow := func(f func(x, y float32) float32) mapKernel {
		return func(dst, x, y, _ Rows, rows, n int) {
			for i := range rows {
				out, y := dst.From(i, 0).Data, y.Data[i*y.Stride]
				for j, x := range x.From(i, 0).Data[:n] {
					out[j] = f(x, y)
				}
			}
		}
	}
	mulAdd := func(yStep int) mapKernel {
		return func(dst, x, y, z Rows, rows, n int) {
			for i := range rows {
				out, y, z := dst.From(i, 0).Data, y.From(i, 0).Data, z.From(i, 0).Data
				for j, x := range x.From(i, 0).Data[:n] {
					out[j] = float32(x*y[j*yStep]) + z[j] // The conversion forbids one rounding for both.
				}
			}
		}
	}
	return shortcuts{
		spread: byRow(func(_, y float32) float32 { return y }),
		byRow: [ir.NumFuncs]mapKernel{
			ir.Add: byRow(func(x, y float32) float32 { return x + y }),
			ir.Sub: byRow(func(x, y float32) float32 { return x - y }),
			ir.Mul: byRow(func(x, y float32) float32 { return x * y }),
			ir.Div: byRow(func(x, y float32) float32 { return x / y }),
		},
		mulAdd: mulAdd(1), mulAddByRow: mulAdd(0),
	}
}
