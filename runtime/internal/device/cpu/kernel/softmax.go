package kernel

import "math"

// ShiftedExp sets dst = exp(x - shift). dst may be x.
func (s *Set) ShiftedExp(dst, x []float32, shift float32) {
	s.expAffine(dst, x[:len(dst):len(x)], 1, -shift)
}

func expAffineGo(dst, x []float32, scale, shift float32) {
	for i, v := range x {
		dst[i] = float32(math.Exp(float64(v*scale + shift)))
	}
}

// These are the steps of a softmax that runs down the columns of rows × n elements, and of its gradient.

// ExpTotal sets dst = exp(x - shift), and adds each row of that to total. dst may be x.
func (s *Set) ExpTotal(rows, n int, dst, x Rows, shift, total []float32) {
	checked(s.expTotal, rows, n, dst, x, Rows{Data: shift}, Rows{Data: total})
}

// MulTotal sets dst = x·y, and adds each row of that to total. dst may be x.
func (s *Set) MulTotal(rows, n int, dst, x, y Rows, total []float32) {
	checked(s.mulTotal, rows, n, dst, x, y, Rows{Data: total})
}

// SubProduct sets dst = x - y·factors. dst may be x.
func (s *Set) SubProduct(rows, n int, dst, x, y Rows, factors []float32) {
	checked(s.subProduct, rows, n, dst, x, y, Rows{Data: factors})
}

func checked(kernel mapKernel, rows, n int, dst, x, y, z Rows) {
	for _, r := range [...]Rows{dst, x, y, z} {
		r.check(rows, n)
	}
	kernel(dst, x, y, z, rows, n)
}

func expTotalGo(dst, x, shift, total Rows, rows, n int) {
	for i := range rows {
		out := dst.From(i, 0).Data
		for j, v := range x.From(i, 0).Data[:n] {
			out[j] = float32(math.Exp(float64(v - shift.Data[j])))
			total.Data[j] += out[j]
		}
	}
}

func mulTotalGo(dst, x, y, total Rows, rows, n int) {
	for i := range rows {
		out, other := dst.From(i, 0).Data, y.From(i, 0).Data
		for j, v := range x.From(i, 0).Data[:n] {
			out[j] = float32(v * other[j])
			total.Data[j] += out[j]
		}
	}
}

func subProductGo(dst, x, y, factors Rows, rows, n int) {
	for i := range rows {
		out, other := dst.From(i, 0).Data, y.From(i, 0).Data
		for j, v := range x.From(i, 0).Data[:n] {
			out[j] = v - float32(other[j]*factors.Data[j])
		}
	}
}
