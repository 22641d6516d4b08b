package engine

import (
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/classes/layers"
	"github.com/lingo/lingo/runtime/internal/initializer"
	"github.com/lingo/lingo/runtime/layer"
)

// withNoise returns the values of f in a training step where weights start at 0.
func withNoise(t *testing.T, vn layer.VariationalNoise, f func(*graph.Scope) graph.Tensor) []float32 {
	t.Helper()
	return formula(t, func(s *graph.Scope) (out []graph.Tensor) {
		base := layer.Base{VN: &vn, ParamsInit: &initializer.ConstantInit{}}
		base.Within(s, "", func(s *graph.Scope) { out = append(out, f(s)) })
		return out
	})(0)
}

func TestPerStepNoiseIsDrawnAtEachUse(t *testing.T) {
	const size = 20_000
	// Global noise is what two uses have in common.
	for _, c := range []struct {
		global, perStep      bool
		variance, covariance float64
	}{{true, false, 4, 4}, {false, true, 4, 0}, {true, true, 8, 4}, {false, false, 0, 0}} {
		uses := withNoise(t, layer.VariationalNoise{GlobalVN: c.global, PerStepVN: c.perStep, Scale: new(2.0)}, func(s *graph.Scope) graph.Tensor {
			y, _ := graph.Scan(s, 2, 0, func(s *graph.Scope, _ graph.Time, _ int) (graph.Tensor, int) { return s.Weight("w", 1, size), 0 })
			return y
		})
		var variance, covariance float64
		for i, x := range uses[size:] {
			variance, covariance = variance+float64(x*x)/size, covariance+float64(x*uses[i])/size
		}
		if math.Abs(variance-c.variance) > 0.25 || math.Abs(covariance-c.covariance) > 0.25 {
			t.Errorf("%+v: got the variance %g and the covariance %g", c, variance, covariance)
		}
	}
}

func TestAnLSTMGetsPerStepNoiseAtEachTime(t *testing.T) {
	const times, units = 3, 2
	vn := layer.VariationalNoise{PerStepVN: true, Scale: new(1.0)}
	got := withNoise(t, vn, func(s *graph.Scope) graph.Tensor {
		return (&layers.LSTM{Units: units}).Forward(s, s.Const(1).BroadcastTo(1, times, 1))
	})
	// The fused LSTM, run for one time after another, each with its own weights.
	want := withNoise(t, vn, func(s *graph.Scope) graph.Tensor {
		s.Weight("wx", 1, 4*units)
		s.Weight("wh", units, 4*units)
		zero := s.Const(0).Zeros(1, units)
		y, _ := graph.Scan(s, times, [2]graph.Tensor{zero, zero}, func(s *graph.Scope, _ graph.Time, old [2]graph.Tensor) (graph.Tensor, [2]graph.Tensor) {
			_, h, c := s.Variable("wx").Reshape(1, 1, 4*units).LSTM(s.Variable("wh"), old[0], old[1])
			return h, [2]graph.Tensor{h, c}
		})
		return y
	})
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-5, 1e-6)); diff != "" || slices.Contains(got, 0) {
		t.Errorf("got %v (-want +got):\n%s", got, diff)
	}
}

func TestAGRUGetsPerStepNoiseAtEachTime(t *testing.T) {
	const times, units = 3, 2
	vn := layer.VariationalNoise{PerStepVN: true, Scale: new(1.0)}
	got := withNoise(t, vn, func(s *graph.Scope) graph.Tensor {
		return (&layers.GRU{Units: units}).Forward(s, s.Const(1).BroadcastTo(1, times, 1))
	})
	want := withNoise(t, vn, func(s *graph.Scope) graph.Tensor {
		s.Weight("wx", 1, 3*units)
		s.Weight("wh", units, 3*units)
		s.Bias("b", 3*units)
		s.Bias("bh", 3*units)
		y, _ := graph.Scan(s, times, s.Const(0).Zeros(1, units), func(s *graph.Scope, _ graph.Time, old graph.Tensor) (graph.Tensor, graph.Tensor) {
			_, h := s.Variable("wx").Add(s.Variable("b")).Reshape(1, 1, 3*units).GRU(s.Variable("wh"), s.Variable("bh"), old)
			return h, h
		})
		return y
	})
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-5, 1e-6)); diff != "" || slices.Contains(got, 0) {
		t.Errorf("got %v (-want +got):\n%s", got, diff)
	}
}
