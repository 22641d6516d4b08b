package opcheck

import (
	"fmt"
	"math"
)

// roundoff bounds the relative error of one operation on float32s.
const roundoff = 0x1p-24

// A tolerance admits an error of absolute + relative·|want|. NaNs and infinities
// must always match.
type tolerance struct{ absolute, relative float64 }

var (
	exact = tolerance{}

	// CUDA documents up to 2 ulp for expf and tanhf and 4 for erfcf, and an ulp is
	// up to 2 roundoffs. A formula such as 1 - x² or 1 + erf(x) adds an error in
	// proportion to its inputs, which are about 1.
	formula = tolerance{16 * roundoff, 16 * roundoff}

	// Normalizing a row or a softmax chains a sum and a few formulas, and exp turns
	// the absolute error of its argument, of up to about 16, into a relative one.
	chained = tolerance{64 * roundoff, 64 * roundoff}

	// Attention and an LSTM pass sums through formulas into further sums. This is
	// still 16 times less than the error of one rounding to TF32.
	layered = tolerance{512 * roundoff, 512 * roundoff}

	// An LSTM in bfloat16 rounds what it has computed. So an error in the last bit
	// may move an operand to the next bfloat16, which is up to 2⁻⁷ of it away.
	rerounded = tolerance{0x1p-7, 0x1p-7}
)

// sumOf admits any order of adding n random terms of about 1. In the worst, one
// after another, each of n roundings is relative to a partial sum of about √n,
// and they cancel like a random walk: n roundoffs in all, with a standard
// deviation of under half of that.
func sumOf(n int) tolerance {
	return tolerance{8 * roundoff * float64(n+4), 8 * roundoff * math.Sqrt(float64(n))}
}

func (t tolerance) admits(got, want float64) bool {
	if math.IsNaN(want) {
		return math.IsNaN(got)
	}
	return got == want || !math.IsInf(want, 0) && math.Abs(got-want) <= t.absolute+t.relative*math.Abs(want)
}

func (t tolerance) compare(got, want []float32) error {
	first, wrong := 0, 0
	for i := range want {
		if !t.admits(float64(got[i]), float64(want[i])) {
			if wrong++; wrong == 1 {
				first = i
			}
		}
	}
	if wrong > 0 {
		return fmt.Errorf("element %d is %v, and %v on the CPU (%d of %d are wrong)", first, got[first], want[first], wrong, len(want))
	}
	return nil
}

// firstChange returns the first index at which a and b differ in their bits, or -1.
func firstChange(a, b []float32) int {
	for i := range a {
		if math.Float32bits(a[i]) != math.Float32bits(b[i]) {
			return i
		}
	}
	return -1
}
