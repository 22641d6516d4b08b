// Package spectrum estimates the eigenvalues and the trace of a symmetric matrix
// that is known only by its products with vectors.
package spectrum

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// A Matrix is symmetric.
type Matrix struct {
	Size int
	// Times sets product to the matrix times v.
	Times func(product, v []float32) error
}

// ErrNotFinite reports a product that is not.
var ErrNotFinite = errors.New("a product is not finite")

// An Eigenvalue is an estimate, within Residual of a true one.
type Eigenvalue struct {
	Value     float64 `json:"value"`
	Residual  float64 `json:"residual"`
	Converged bool    `json:"converged"`
}

// Both are shares of the matrix's norm.
const (
	tolerance = 1e-3 // the residual that counts as converged
	noise     = 1e-6 // a length that is only rounding
)

// Largest returns the count largest eigenvalues, in falling order, by the method
// of Lanczos (1950). It stops when all have converged, or after limit products,
// and keeps a vector for each. It also returns how many it took.
func (m Matrix) Largest(count, limit int, random *rand.Rand) ([]Eigenvalue, int, error) {
	var (
		basis            [][]float32
		diagonal, beside []float64 // of the matrix in that basis, which is tridiagonal
	)
	for next := m.unitOutside(nil, random); ; {
		v := next
		basis, next = append(basis, v), make([]float32, m.Size)
		along, err := m.quadratic(next, v)
		if err != nil {
			return nil, 0, err
		}
		rest := orthonormalize(next, basis)
		diagonal, beside = append(diagonal, along), append(beside, rest)
		all, norm, err := ritzValues(diagonal, beside)
		if err != nil {
			return nil, 0, err
		}
		top := all[:min(count, len(all))]
		converged := len(top) == count && !slices.ContainsFunc(top, func(e Eigenvalue) bool { return !e.Converged })
		if converged || len(basis) == min(limit, m.Size) {
			return top, len(basis), nil
		}
		if rest <= noise*norm { // The matrix maps the basis into itself.
			next, beside[len(beside)-1] = m.unitOutside(basis, random), 0
		}
	}
}

// ritzValues returns the eigenvalues of a tridiagonal matrix in falling order, and
// the largest magnitude. The last of beside lies outside it, and gives the residuals.
func ritzValues(diagonal, beside []float64) (values []Eigenvalue, norm float64, err error) {
	n := len(diagonal)
	t := mat.NewSymDense(n, nil)
	for i, d := range diagonal {
		if t.SetSym(i, i, d); i > 0 {
			t.SetSym(i-1, i, beside[i-1])
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(t, true) {
		return nil, 0, errors.New("the eigensolver did not converge")
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	rising := eigen.Values(nil)
	norm = max(-rising[0], rising[n-1])
	for i, value := range slices.Backward(rising) {
		residual := math.Abs(beside[n-1] * vectors.At(n-1, i))
		values = append(values, Eigenvalue{value, residual, residual <= tolerance*norm})
	}
	return values, norm, nil
}

// Trace estimates the trace from at least two vectors of random signs, as
// Hutchinson (1989) does.
func (m Matrix) Trace(samples int, random *rand.Rand) (mean, standardError float64, err error) {
	v, product := make([]float32, m.Size), make([]float32, m.Size)
	var estimates []float64
	n := float64(samples)
	for range samples {
		for i := range v {
			v[i] = float32(2*random.IntN(2) - 1)
		}
		estimate, err := m.quadratic(product, v)
		if err != nil {
			return 0, 0, err
		}
		estimates, mean = append(estimates, estimate), mean+estimate/n
	}
	var squares float64
	for _, estimate := range estimates {
		squares += (estimate - mean) * (estimate - mean)
	}
	return mean, math.Sqrt(squares / (n - 1) / n), nil
}

// quadratic is Times, and returns v·product.
func (m Matrix) quadratic(product, v []float32) (float64, error) {
	if err := m.Times(product, v); err != nil {
		return 0, err
	}
	q := dot(v, product)
	if math.IsNaN(q) || math.IsInf(q, 0) {
		return 0, ErrNotFinite
	}
	return q, nil
}

// unitOutside returns a random unit vector that is orthogonal to basis.
func (m Matrix) unitOutside(basis [][]float32, random *rand.Rand) []float32 {
	v := make([]float32, m.Size)
	for i := range v {
		v[i] = float32(random.NormFloat64())
	}
	orthonormalize(v, basis)
	return v
}

// orthonormalize takes from v its parts along basis, and divides the rest by its
// length, which it returns. The second pass removes the rounding of the first,
// which would otherwise bring back eigenvalues that were found already.
func orthonormalize(v []float32, basis [][]float32) (length float64) {
	for range 2 {
		for _, b := range basis {
			along := float32(dot(v, b))
			for i := range v {
				v[i] -= along * b[i]
			}
		}
	}
	if length = math.Sqrt(dot(v, v)); length > 0 {
		for i := range v {
			v[i] = float32(float64(v[i]) / length)
		}
	}
	return length
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}
