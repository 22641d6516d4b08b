package learner

import (
	"math"
	"strings"
	"testing"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/starlark"
)

func build[T any](expression string) (built T, err error) {
	result, err := starlark.Load("exp.star", starlark.Options{
		ReadFile: func(string) ([]byte, error) { return []byte("experiment = " + expression), nil },
	})
	if err != nil {
		return built, err
	}
	return registry.Build[T](result.Params)
}

func mustBuild[T any](t *testing.T, expression string) T {
	t.Helper()
	built, err := build[T](expression)
	if err != nil {
		t.Fatal(err)
	}
	return built
}

// factors maps steps to what a schedule should give there.
type factors map[int]float64

func every(interval int, values ...float64) factors {
	f := factors{}
	for i, v := range values {
		f[i*interval] = v
	}
	return f
}

func checkFactors(t *testing.T, cases map[string]factors) {
	t.Helper()
	for expression, want := range cases {
		schedule := mustBuild[Schedule](t, expression)
		for step, factor := range want {
			if got := schedule.At(step, 0); !(math.Abs(got-factor) <= 1e-6*factor+1e-12) {
				t.Errorf("%s at step %d: got %v, want %v", expression, step, got, factor)
			}
		}
	}
}

// The figures are those of Lingvo's own tests.
func TestSchedulesAgreeWithLingvo(t *testing.T) {
	const (
		parabola = "PolynomialSchedule(power = 2, start = (0, 0.0), limit = [20000, 2]"
		scaled   = "LinearRampupExponentialDecayScaledByNumSplitSchedule(num_splits = 8, warmup = 250000, decay_start = 32e6, decay_end = 64e6, min = 0.5"
		cosine   = "CosineSchedule(initial_value = 3, final_value = 1, total_steps = 400000"
	)
	checkFactors(t, map[string]factors{
		"PiecewiseConstantSchedule(boundaries = [300000, 400000, 500000], values = [1, 0.1, 0.01, 0.001])": {
			299999: 1, 300000: 0.1, 399999: 0.1, 499999: 0.01, 599999: 0.001,
		},
		"StepwiseExponentialSchedule(decay = 0.5)": {0: 1, 999: 1, 1000: 0.5, 1999: 0.5, 2000: 0.25},

		parabola + ")":                   every(10000, 0, 0.5, 2),
		parabola + `, origin = "limit")`: every(5000, 0, 0.875, 1.5, 1.875, 2),

		scaled + ")":                  every(1e6, 1, 4.5, 8, 8, 8, 4, 2, 1, 0.5, 0.5),
		scaled + ", warmup_init = 0)": every(1e6, 0, 4, 8, 8, 8, 4, 2, 1, 0.5, 0.5),
		scaled + ", max = 5)":         every(1e6, 1, 4.5, 5, 5, 5, 4, 2, 1, 0.5, 0.5),

		cosine + ")":                  every(1e5, 3, 2.707107, 2, 1.292893, 1, 1),
		cosine + ", cyclical = True)": every(1e5, 3, 2.707107, 2, 1.292893, 3, 2.707107),
		cosine + ", cyclical = True, half_cycle = False)": every(1e5, 3, 2.707107, 2, 1.292893, 1, 1.292893),
	})
}

func TestSchedulesFollowTheirFormulas(t *testing.T) {
	const transformer = "TransformerSchedule(model_dim = 4, warmup_steps = 4"
	checkFactors(t, map[string]factors{
		"ConstantSchedule(value = 2)":                              {0: 2, 1e6: 2},
		"PiecewiseConstantSchedule(boundaries = [], values = [3])": {0: 3, 9: 3},
		"LinearSchedule(start = (10, 1), limit = (30, 3))":         every(10, 1, 1, 2, 3, 3),
		"ExponentialSchedule(start = (10, 1), limit = (30, 0.01))": every(10, 1, 1, 0.1, 0.01, 0.01),

		"ContinuousSchedule(initial_value = 2, start_step = 10, half_life_steps = 20, min = 0.3)":            every(10, 2, 2, math.Sqrt2, 1, math.Sqrt2/2, 0.6),
		"CombinedMinimumSchedule(schedules = [LinearSchedule(limit = (4, 5)), ConstantSchedule(value = 3)])": every(1, 1, 2, 3, 3),

		"CosineSchedule(initial_value = 2, warmup_steps = 4, total_steps = 7)": every(1, 0.5, 1, 1.5, 2, 2, 1.5, 0.5, 0, 0),
		"CosineSchedule(warmup_steps = 2, total_steps = 4, cyclical = True)":   every(1, 0.5, 1, 1, 0.5, 1, 0.5),
		"CosineSchedule(warmup_steps = 4, total_steps = 2, final_value = 0.1)": every(1, 0.25, 0.5, 0.75, 1, 0.1),
		"CosineSchedule(warmup_steps = 2, total_steps = 2)":                    every(1, 0.5, 1, 0),

		transformer + ")":                                     {0: 1. / 16, 3: 1. / 4, 15: 1. / 8, 99: 1. / 20},
		transformer + ", worker_replicas = 4)":                {0: 1. / 128, 15: 1. / 8},
		transformer + ", start_step = 84)":                    {15: 1. / 20},
		transformer + ", decay_factor = -1)":                  {0: 1. / 32, 9: 1. / 20},
		transformer + ", decay_end = 15, cyclical_step = 50)": {49: 1. / 8, 50: 1. / 16},

		"LinearRampupExponentialDecaySchedule(warmup = 20, decay_start = 30, decay_end = 50)": every(10, 0, 0.5, 1, 1, 0.1, 0.01, 0.01),
		"LinearRampupExponentialDecaySchedule(warmup = 0, decay_start = 0, decay_end = 0)":    every(1, 1, 1, 0.01),
		"LinearRampupExponentialDecayScaledByNumSplitSchedule()":                              {0: 1, 70000: 1, 85000: 0.1},
	})
}

// The figures are those of PyTorch's OneCycleLR, which has none beyond its last step.
func TestOneCycleAgreesWithPyTorch(t *testing.T) {
	checkFactors(t, map[string]factors{
		`OneCycleSchedule(total_steps = 20)`: {
			0: 0.04, 1: 0.13167184, 3: 0.66832816, 5: 1, 7: 0.95048463, 12: 0.500002, 16: 0.10908782, 19: 4e-06, 99: 4e-06,
		},
		`OneCycleSchedule(total_steps = 17, pct_start = 0.25, div_factor = 10, final_div_factor = 5, anneal_strategy = 'linear', three_phase = True)`: {
			0: 0.1, 1: 0.37692308, 3: 0.93076923, 5: 0.51538462, 7: 0.095789474, 12: 0.053684211, 16: 0.02, 99: 0.02,
		},
		`OneCycleSchedule(total_steps = 2)`: {
			0: 0.81174565, 1: 4e-06, 99: 4e-06,
		},
	})
}

func TestEpochDecayCountsEpochsFromOne(t *testing.T) {
	schedule := mustBuild[Schedule](t, "CombinedMinimumSchedule(schedules = [EpochDecaySchedule(flat_epochs = 2, decay = 0.5)])")
	for finished, want := range []float64{1, 1, 0.5, 0.25} {
		if got := schedule.At(1000, finished); got != want {
			t.Errorf("after %d epochs: got %v, want %v", finished, got, want)
		}
	}
}

func TestBadSchedulesAreRefused(t *testing.T) {
	for expression, want := range map[string]string{
		"PiecewiseConstantSchedule(boundaries = [2, 1], values = [1, 1, 1])": "boundaries: are out of order",
		"PiecewiseConstantSchedule(boundaries = [1], values = [1])":          "values: has length 1, want 2",
		"LinearSchedule(start = (1,))":                                       "start: ",
		"LinearSchedule(start = None)":                                       "start: ",
		"LinearSchedule(limit = (1, 2, 3))":                                  "limit: ",
		"PolynomialSchedule(start = (5, 1), limit = (5, 0))":                 "limit: is at step 5",
		"ExponentialSchedule(start = (5, 1))":                                "limit: is at step 1",
		"ExponentialSchedule(start = (0, 0))":                                "start: has the factor 0",
		"ExponentialSchedule(limit = (9, 0))":                                "limit: has the factor 0",
		"ContinuousSchedule(min = 1)":                                        "min: ",
		"CombinedMinimumSchedule(schedules = [])":                            "schedules: ",
		"CombinedMinimumSchedule(schedules = [None])":                        "schedules[0]: ",
		"CosineSchedule(cyclical = True)":                                    "total_steps: is None",
		"OneCycleSchedule(three_phase = True, pct_start = 0.5)":              "pct_start: got 0.5",
		"CosineSchedule(total_steps = 5, half_cycle = False)":                "half_cycle: has no effect",
		"CosineSchedule(total_steps = 5, warmup_steps = 5, cyclical = True)": "warmup_steps: got 5",
		"TransformerSchedule(cyclical_step = 0)":                             "cyclical_step: ",
	} {
		if _, err := build[Schedule](expression); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want one with %q", expression, err, want)
		}
	}
}
