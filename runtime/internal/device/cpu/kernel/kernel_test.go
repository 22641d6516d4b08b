package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

var awkward = []int{1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 63, 64, 65, 100, 129}

func noise(seed uint64, n int) []float32 {
	random, x := rand.New(rand.NewPCG(seed, 0)), make([]float32, n)
	for i := range x {
		x[i] = float32(random.NormFloat64())
	}
	return x
}

// eachSet runs a test with every instruction set, and skips those that this processor lacks.
func eachSet(t *testing.T, test func(t *testing.T, s *Set)) {
	for _, s := range Supported() {
		t.Run(s.Name(), func(t *testing.T) { test(t, s) })
	}
	for _, name := range Unsupported() {
		t.Run(name, func(t *testing.T) { t.Skipf("this processor lacks %s", name) })
	}
}

// expectClose compares whole buffers, so it also sees writes past a row's end.
func expectClose(t *testing.T, what string, got, want []float32, relative, absolute float64) {
	t.Helper()
	for i := range want {
		g, w := float64(got[i]), float64(want[i])
		if g == w || math.IsNaN(g) && math.IsNaN(w) {
			continue
		}
		if math.IsInf(w, 0) || !(math.Abs(g-w) <= absolute+relative*math.Abs(w)) {
			t.Fatalf("%s: element %d is %g, want %g", what, i, g, w)
		}
	}
}

func TestMapsAgreeWithGo(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		for f := range ir.NumFuncs {
			for _, n := range awkward {
				const rows = 3
				x, y, z := Rows{noise(1, rows*(n+2)), n + 2}, Rows{noise(2, rows*n), n}, Rows{noise(3, n), 0}
				x.Data[0], y.Data[n-1] = 0, x.Data[n-1]
				got, want := noise(4, rows*(n+5)), noise(4, rows*(n+5))
				s.MapRows(f, rows, n, Rows{got, n + 5}, x, y, z)
				newGo().MapRows(f, rows, n, Rows{want, n + 5}, x, y, z)
				expectClose(t, fmt.Sprintf("%s of %d", f.Name(), n), got, want, 1e-6, 3e-7)
			}
		}
	})
}

func TestFunctionsOverTheWholeRange(t *testing.T) {
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	x := []float32{0, inf, -inf, nan, 88.7, 88.8, math.MaxFloat32}
	for v := 1e-30; v < 1e30; v *= 1.003 {
		x = append(x, float32(v), float32(-v))
	}
	eachSet(t, func(t *testing.T, s *Set) {
		got, want := make([]float32, len(x)), make([]float32, len(x))
		for f, absolute := range map[ir.Func]float64{
			ir.Exp: 2e-38, ir.Sigmoid: 2e-38, ir.Log: 0, ir.Tanh: 0, ir.Sqrt: 0, ir.Relu: 0, ir.Sign: 0,
			ir.Gelu: 4e-7, ir.GeluSlope: 4e-7, ir.GeluTanh: 1e-7, ir.GeluTanhSlope: 2e-6, ir.Silu: 1e-35, ir.SiluSlope: 2e-6,
			ir.Floor: 0, ir.Sin: 1e-8, ir.Cos: 1e-8, ir.Erf: 0,
		} {
			s.Map(f, got, x)
			mapGo(f, want, x, nil, nil)
			expectClose(t, f.Name(), got, want, 5e-7, absolute)
		}
		for _, f := range []ir.Func{ir.Max, ir.Min} {
			s.Map(f, got[:2], []float32{nan, 1}, []float32{1, nan})
			expectClose(t, f.Name(), got, []float32{nan, nan}, 0, 0)
		}
	})
}

func TestFoldsAgreeWithGo(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		for _, n := range append(awkward, 1000) {
			x := noise(uint64(n), n+3)[:n]
			for i := range x {
				x[i] -= 5 // so that a lane of padding would win the maximum
			}
			got := []float32{s.Fold(ir.Add, x), s.Fold(ir.Max, x), s.SumSquares(x)}
			expectClose(t, fmt.Sprint("folds of ", n), got, []float32{sumGo(x), slices.Max(x), sumSquaresGo(x)}, 1e-6, 0)
			if x[n/2] = float32(math.NaN()); !math.IsNaN(float64(s.Fold(ir.Max, x))) {
				t.Errorf("the maximum of %d lost a NaN", n)
			}
		}
	})
}

func TestAffineAgreesWithGo(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		for _, n := range awkward {
			x, got, want := noise(1, n), noise(2, n+1), noise(2, n+1)
			s.Affine(got[:n], x, 1.5, -0.25)
			affineGo(want[:n], x, 1.5, -0.25)
			expectClose(t, fmt.Sprint("affine of ", n), got, want, 1e-6, 1e-7)
		}
	})
}

func TestRouteAgreesWithGo(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		for _, n := range awkward {
			x, y := Rows{noise(1, 2*n), n}, Rows{noise(2, 2*n), n}
			for i := 0; i < 2*n; i += 3 {
				y.Data[i] = x.Data[i]
			}
			got, want := noise(3, 4*n+4), noise(3, 4*n+4)
			s.Route(2, n, Rows{got, n + 1}, x, y, Rows{got[2*n+2:], n + 1})
			routeGo(Rows{want, n + 1}, x, y, Rows{want[2*n+2:], n + 1}, 2, n)
			expectClose(t, fmt.Sprint("route of ", n), got, want, 0, 0)
		}
	})
}

func TestTranspose(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		for _, rows := range awkward {
			for _, n := range awkward {
				src, got, want := noise(1, rows*(n+1)), noise(2, n*(rows+2)), noise(2, n*(rows+2))
				s.Transpose(rows, n, Rows{got, rows + 2}, Rows{src, n + 1})
				for i := range rows * n {
					want[i%n*(rows+2)+i/n] = src[i/n*(n+1)+i%n]
				}
				expectClose(t, fmt.Sprintf("%d×%d", rows, n), got, want, 0, 0)
			}
		}
	})
}

func TestUniformIsTheSameEverywhereAndUniform(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		for _, n := range awkward {
			got, want := noise(1, n+1), noise(1, n+1)
			s.Uniform(got[:n], 0x0123_4567_ffff_fff9)
			uniformGo(want[:n], 0xffff_fff9, 0x0123_4567)
			expectClose(t, fmt.Sprint("noise of ", n), got, want, 0, 0)
		}
	})
	// Neighbouring pairs should fill a 16×16 grid evenly: χ² has mean 255 and deviation 23.
	x := make([]float32, 1<<17)
	newGo().Uniform(x, 7)
	var cells [256]float64
	for pair := range slices.Chunk(x, 2) {
		cells[int(pair[0]*16)*16+int(pair[1]*16)]++
	}
	chiSquare := 0.0
	for _, count := range cells {
		chiSquare += (count - 256) * (count - 256) / 256
	}
	if math.Abs(chiSquare-255) > 70 {
		t.Errorf("χ² is %.0f, want about 255", chiSquare)
	}
}

func TestMultiplyAgreesWithTheDefinition(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		for i, n := range awkward {
			for m := 1; m <= 2*TileRows+1; m++ {
				k := awkward[(i+m)%len(awkward)]
				finish := Finish{Accumulate: m%2 == 0, Relu: (m+i)%3 == 0}
				if (m/2+i)%2 == 0 {
					finish.Bias = noise(5, n)
				}
				a, b := Indexed{Data: noise(1, 2*m+3*k)}, noise(2, k*n)
				c := Scattered{Data: noise(3, m*(n+1))}
				for row := range m {
					a.Rows, c.Rows = append(a.Rows, 2*row), append(c.Rows, row*(n+1))
				}
				for col := range k {
					a.Cols = append(a.Cols, 3*col)
				}
				want := multiplyByDefinition(c, a, b, n, finish)
				for _, p := range s.Panels(n) {
					packed := slices.Repeat([]float32{float32(math.NaN())}, k*p.Stride)
					s.MapRows(ir.Copy, k, p.Width, Rows{packed, p.Stride}, Rows{b[p.From:], n})
					s.Multiply(c, a, p, packed, finish)
				}
				expectClose(t, fmt.Sprintf("%d×%d×%d", m, k, n), c.Data, want, 1e-6, 2e-7*float64(k+4))
			}
		}
	})
}

func multiplyByDefinition(c Scattered, a Indexed, b []float32, n int, finish Finish) []float32 {
	out := slices.Clone(c.Data)
	for i, row := range a.Rows {
		for j := range n {
			sum := 0.0
			for k, col := range a.Cols {
				sum += float64(a.Data[row+col]) * float64(b[k*n+j])
			}
			if finish.Bias != nil {
				sum += float64(finish.Bias[j])
			}
			if finish.Accumulate {
				sum += float64(out[c.Rows[i]+j])
			}
			if finish.Relu {
				sum = max(sum, 0)
			}
			out[c.Rows[i]+j] = float32(sum)
		}
	}
	return out
}

func TestFlushDenormals(t *testing.T) {
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("denormals are only flushed on amd64 and arm64")
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	tiny, flushed, kept := []float32{1e-20}, []float32{1}, []float32{0}
	mode := FlushDenormals()
	Supported()[0].Map(ir.Mul, flushed, tiny, tiny)
	mode.Restore()
	Supported()[0].Map(ir.Mul, kept, tiny, tiny)
	if flushed[0] != 0 || kept[0] == 0 {
		t.Errorf("1e-20² is %g when flushing and %g after, want 0 and 1e-40", flushed[0], kept[0])
	}
}

func TestChoose(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		if got, err := Choose(s.Name()); err != nil || got.Name() != s.Name() {
			t.Errorf("Choose gave %v, %v", got, err)
		}
	})
	if _, err := Choose("sse"); err == nil {
		t.Error("Choose accepted an unknown name")
	}
}
