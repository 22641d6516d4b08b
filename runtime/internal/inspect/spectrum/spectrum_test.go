package spectrum

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func diagonal(entries ...float32) Matrix {
	return Matrix{len(entries), func(product, v []float32) error {
		for i, d := range entries {
			product[i] = d * v[i]
		}
		return nil
	}}
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func TestLargest(t *testing.T) {
	for name, c := range map[string]struct {
		matrix Matrix
		want   []float64
	}{
		"by value, not magnitude": {diagonal(-9, 3, 1, 2, 0), []float64{3, 2, 1}},
		"fewer than asked for":    {diagonal(1, 2), []float64{2, 1}},
		"repeated":                {diagonal(2, 2, 2, 2), []float64{2, 2, 2}},
		"zero":                    {diagonal(0, 0, 0, 0), []float64{0, 0, 0}},
	} {
		got, _, err := c.matrix.Largest(3, 10, seeded())
		if err != nil || !slices.EqualFunc(got, c.want, func(e Eigenvalue, want float64) bool { return e.Converged && math.Abs(e.Value-want) < 1e-5 }) {
			t.Errorf("%s: got %+v (%v), want %v", name, got, err, c.want)
		}
	}
}

func TestResidualsBoundTheErrorOfAnEarlyStop(t *testing.T) {
	var squares []float32
	for i := range 30 {
		squares = append(squares, float32(i*i))
	}
	got, products, err := diagonal(squares...).Largest(3, 5, seeded())
	if err != nil || products != 5 {
		t.Fatal(products, err)
	}
	for _, e := range got {
		if e.Converged || !slices.ContainsFunc(squares, func(s float32) bool { return math.Abs(float64(s)-e.Value) <= e.Residual }) {
			t.Errorf("got %+v, want it unconverged, and within its residual of a square", e)
		}
	}
}

func TestTrace(t *testing.T) {
	// With 1 on the diagonal and 3 off it, each estimate is 2 ± 6.
	m := Matrix{2, func(product, v []float32) error {
		product[0], product[1] = v[0]+3*v[1], 3*v[0]+v[1]
		return nil
	}}
	mean, standardError, err := m.Trace(3600, seeded())
	if err != nil || math.Abs(mean-2) > 0.4 || math.Abs(standardError-0.1) > 0.001 {
		t.Errorf("got %v ± %v (%v), want 2 ± 0.1", mean, standardError, err)
	}
}

func TestNotFinite(t *testing.T) {
	if _, _, err := diagonal(1, float32(math.NaN())).Largest(1, 2, seeded()); !errors.Is(err, ErrNotFinite) {
		t.Errorf("got %v", err)
	}
}
