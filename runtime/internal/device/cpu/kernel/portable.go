package kernel

import (
	"math"
	"unsafe"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

const goLanes = 8

func newGo() *Set {
	s := &Set{
		name: "go", lanes: goLanes, panelVectors: 1,
		route: routeGo, affine: affineGo, expAffine: expAffineGo, sum: sumGo, sumSquares: sumSquaresGo, largest: largestGo, uniform: uniformGo, peak: peakGo,
		round: roundGo, widen: widenGo, narrow: narrowGo, pairs: pairKernelsGo(), shortcuts: shortcutsGo(),
		transpose: func(dst, src Rows, blocks int) { transposeGo(dst, src, 8, 8*blocks) },
	}
	s.packed = packedKernelsGo()
	s.expTotal, s.mulTotal, s.subProduct = expTotalGo, mulTotalGo, subProductGo
	for f := range numStencils {
		s.stencils[f] = func(p stencil) { stencilGo(f, p) }
	}
	for i := range TileRows {
		s.matmuls[0][i] = func(p matmul) { matmulGo(p, p.tiles*(i+1)) }
		s.channelwise[i] = func(p channelwise) { channelwiseGo(p, p.tiles*(i+1)) }
	}
	for f := range ir.NumFuncs {
		s.maps[f] = func(dst, x, y, z Rows, rows, n int) {
			in := [3]Rows{x, y, z}
			for i := range rows {
				var args [3][]float32
				for j := range f.Arity() {
					args[j] = in[j].From(i, 0).Data[:n]
				}
				mapGo(f, dst.From(i, 0).Data[:n], args[0], args[1], args[2])
			}
		}
	}
	return s
}

func mapGo(f ir.Func, dst, x, y, z []float32) {
	unary := func(f func(float64) float64) {
		for i := range dst {
			dst[i] = float32(f(float64(x[i])))
		}
	}
	binary := func(f func(a, b float32) float32) {
		for i := range dst {
			dst[i] = f(x[i], y[i])
		}
	}
	switch f {
	case ir.Copy:
		copy(dst, x)
	case ir.Neg:
		unary(func(x float64) float64 { return -x })
	case ir.Abs:
		unary(math.Abs)
	case ir.Sign:
		unary(func(x float64) float64 { return float64(pick(x > 0, 1, 0) - pick(x < 0, 1, 0)) })
	case ir.Sqrt:
		unary(math.Sqrt)
	case ir.Exp:
		unary(math.Exp)
	case ir.Log:
		unary(math.Log)
	case ir.Tanh:
		unary(math.Tanh)
	case ir.Sigmoid:
		unary(sigmoid)
	case ir.Relu:
		unary(func(x float64) float64 { return max(x, 0) })
	case ir.Gelu:
		unary(func(x float64) float64 { return x * normalCDF(x) })
	case ir.GeluSlope:
		unary(func(x float64) float64 { return normalCDF(x) + x*math.Exp(-x*x/2)/math.Sqrt(2*math.Pi) })
	case ir.GeluTanh:
		unary(func(x float64) float64 { return x * sigmoid(geluCubic(x, ir.GeluCubic)) })
	case ir.GeluTanhSlope:
		unary(func(x float64) float64 {
			x = min(max(x, -20), 20)
			return gatedSlope(sigmoid(geluCubic(x, ir.GeluCubic)), geluCubic(x, 3*ir.GeluCubic))
		})
	case ir.Silu:
		unary(func(x float64) float64 { return x * sigmoid(x) })
	case ir.SiluSlope:
		unary(func(x float64) float64 { return gatedSlope(sigmoid(x), x) })
	case ir.Floor:
		unary(math.Floor)
	case ir.Erf:
		unary(math.Erf)
	case ir.Sin:
		unary(func(x float64) float64 { return math.Sin(angle(x)) })
	case ir.Cos:
		unary(func(x float64) float64 { return math.Cos(angle(x)) })
	case ir.Add:
		binary(func(a, b float32) float32 { return a + b })
	case ir.Sub:
		binary(func(a, b float32) float32 { return a - b })
	case ir.Mul:
		binary(func(a, b float32) float32 { return a * b })
	case ir.Div:
		binary(func(a, b float32) float32 { return a / b })
	case ir.Max:
		binary(func(a, b float32) float32 { return max(a, b) })
	case ir.Min:
		binary(func(a, b float32) float32 { return min(a, b) })
	case ir.Greater:
		binary(func(a, b float32) float32 { return pick(a > b, 1, 0) })
	case ir.Equal:
		binary(func(a, b float32) float32 { return pick(a == b, 1, 0) })
	case ir.Gate:
		binary(func(a, b float32) float32 { return pick(a > 0, b, 0) })
	case ir.TanhGrad:
		binary(func(a, b float32) float32 { return b * (1 - a*a) })
	case ir.SigmoidGrad:
		binary(func(a, b float32) float32 { return b * (a * (1 - a)) })
	case ir.Where:
		for i := range dst {
			dst[i] = pick(x[i] != 0, y[i], z[i])
		}
	}
}

func pick(condition bool, yes, no float32) float32 {
	if condition {
		return yes
	}
	return no
}

func angle(x float64) float64 {
	if math.Abs(x) >= ir.MaxAngle {
		return math.NaN()
	}
	return x
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func geluCubic(x, cubic float64) float64 { return x * (ir.GeluLinear + cubic*x*x) }

// gatedSlope returns the derivative of x·s, where s is the sigmoid of u, and xSlope is x times the derivative of u.
func gatedSlope(s, xSlope float64) float64 { return s + xSlope*s*(1-s) }

func normalCDF(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

func routeGo(dst, x, y, left Rows, rows, n int) {
	for i := range rows {
		dst, x, y, left := dst.From(i, 0).Data, x.From(i, 0).Data, y.From(i, 0).Data, left.From(i, 0).Data
		for j := range n {
			if x[j] == y[j] {
				dst[j] += left[j]
				left[j] = 0
			}
		}
	}
}

func affineGo(dst, x []float32, scale, shift float32) {
	for i := range dst {
		dst[i] = x[i]*scale + shift
	}
}

func sumGo(x []float32) float32 {
	var sum float64
	for _, v := range x {
		sum += float64(v)
	}
	return float32(sum)
}

func sumSquaresGo(x []float32) float32 {
	var sum float64
	for _, v := range x {
		sum += float64(v * v)
	}
	return float32(sum)
}

func largestGo(x []float32) float32 {
	largest := float32(math.Inf(-1))
	for _, v := range x {
		largest = max(largest, v)
	}
	return largest
}

// uniformGo hashes a counter, mixes the key in, and hashes again. The hash has
// the constants of Chris Wellons's lowbias32.
func uniformGo(dst []float32, counter, key uint32) {
	scramble := func(x uint32) uint32 {
		x = (x ^ x>>16) * 0x7feb352d
		x = (x ^ x>>15) * 0x846ca68b
		return x ^ x>>16
	}
	for i := range dst {
		dst[i] = float32(scramble(scramble(counter+uint32(i))^key)>>8) * 0x1p-24
	}
}

func transposeGo(dst, src Rows, rows, n int) {
	for i := range rows {
		for j, v := range src.From(i, 0).Data[:n] {
			dst.Data[j*dst.Stride+i] = v
		}
	}
}

// matmulGo keeps one row's sums in scalars, since Go gives arrays no registers.
func matmulGo(p matmul, rows int) {
	aRows, aCols, cRows := unsafe.Slice(p.aRows, rows), unsafe.Slice(p.aCols, p.depth), unsafe.Slice(p.cRows, rows)
	a := unsafe.Slice(p.a, aRows[rows-1]+aCols[p.depth-1]+1)
	c := unsafe.Slice(p.c, cRows[rows-1]+p.lastLanes)
	panel := unsafe.Slice((*[goLanes]float32)(unsafe.Pointer(p.panel)), p.depth)
	bias := unsafe.Slice(p.bias, p.lastLanes)
	for i, start := range aRows {
		var s0, s1, s2, s3, s4, s5, s6, s7 float32
		row := a[start:]
		for k, col := range aCols {
			x, b := row[col], &panel[k]
			s0, s1, s2, s3 = s0+x*b[0], s1+x*b[1], s2+x*b[2], s3+x*b[3]
			s4, s5, s6, s7 = s4+x*b[4], s5+x*b[5], s6+x*b[6], s7+x*b[7]
		}
		sums, out := [goLanes]float32{s0, s1, s2, s3, s4, s5, s6, s7}, c[cRows[i]:]
		for j, b := range bias {
			out[j] = max(sums[j]+b+pick(p.accumulate, out[j], 0), p.floor)
		}
	}
}
