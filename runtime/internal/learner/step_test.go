package learner

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
)

const (
	sgd      = "optimizer = SGD(), learning_rate = 1, "
	skipping = "skip_non_finite_steps = True, "
)

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

func helloWorld(s *graph.Scope, _ func(...int) graph.Tensor, step *Step) {
	hello, world, moon := s.Bias("hello"), s.Bias("world"), s.Bias("moon")
	s.State("mars", 0)
	step.Losses = []Loss{{Name: MainLoss, Value: hello.Sub(world.Times(2))}, {Name: "tide", Value: moon.Times(3)}, {Name: "sign", Value: hello.Sign()}}
}

// slopes has the variables a and b, whose gradients are its two inputs, and a statistic.
func slopes(s *graph.Scope, feed func(...int) graph.Tensor, step *Step) {
	x, y, mean := feed(), feed(), s.State("moving_mean", 0)
	s.Update(mean, mean.Lerp(x, 0.5))
	a, b := s.Bias("a").Mul(x), s.Bias("b").Mul(y)
	step.Losses = []Loss{{Name: MainLoss, Value: a.Add(b)}, {Name: "first", Value: a}, {Name: "second", Value: b}}
}

// The first three are Lingvo's LearnerTest.
func TestSelection(t *testing.T) {
	for settings, want := range map[string]values{
		``:                               {"hello": -0.1, "world": 0.2, "moon": 0},
		`bprop_variable_filter = "ello"`: {"hello": -0.1, "world": 0, "moon": 0},
		`bprop_variable_filter = "o", bprop_variable_exclusion = "ello"`: {"hello": 0, "world": 0.2, "moon": 0},
		`loss_name = "tide"`: {"hello": 0, "world": 0, "moon": -0.3},
	} {
		r := newRig(t, helloWorld, learners(t, "learning_rate = 0.1, optimizer = Momentum(), "+settings))
		r.run()
		want["mars"] = 0
		r.expect(want)
		for name, value := range want {
			if _, has := r.values()["optimizer/"+name+"/velocity"]; has != (value != 0) {
				t.Errorf("%s: %s has optimizer state: %v", settings, name, has)
			}
		}
	}
}

func TestLearnersWithNothingToDo(t *testing.T) {
	for settings, want := range map[string]string{
		`bprop_variable_filter = "mars"`:   `bprop_variable_filter: "mars" matches none of the trainable variables: hello, world, moon`,
		`bprop_variable_exclusion = "sun"`: `bprop_variable_exclusion: "sun" matches none`,
		`bprop_variable_exclusion = "o"`:   `"o" leaves nothing to train of hello, world, moon`,
		`bprop_variable_filter = "moon"`:   `loss depends on none of the selected variables (moon), but on hello, world`,
		`loss_name = "lose"`:               `loss_name: the task has no metric "lose"; it can minimise loss, tide`,
		`loss_name = "sign"`:               `loss_name: sign has no gradient; the task can minimise loss, tide`,
	} {
		if _, err := compile(helloWorld, learners(t, sgd+settings)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want one with %q", settings, err, want)
		}
	}
}

// The first two, with TestSkipping, are Lingvo's testScaleGradients.
func TestClipping(t *testing.T) {
	for _, c := range []struct {
		settings   string
		x, y, a, b float64
	}{
		{"", 1, 1, 1, 1},
		{"clip_gradient_single_norm_to_value = 1", 10, 0.5, 1, 0.5},
		{"clip_gradient_norm_to_value = 1, grad_norm_to_clip_to_zero = 6", 3, 4, 0.6, 0.8},
		{"grad_norm_to_clip_to_zero = 5", 3, 4, 0, 0},
		{"clip_gradient_single_norm_to_value = 1, grad_norm_to_clip_to_zero = 5", 30, 4, 0, 0},
	} {
		r := newRig(t, slopes, learners(t, sgd+c.settings))
		r.run(float32(c.x), float32(c.y))
		r.expect(values{"a": -c.a, "b": -c.b})
	}
}

func TestContradictions(t *testing.T) {
	for settings, want := range map[string]string{
		"clip_gradient_norm_to_value = 1, clip_gradient_single_norm_to_value = 1": "cannot be used with clip_gradient_norm_to_value",
		"clip_gradient_norm_to_value = 2, grad_norm_to_clip_to_zero = 1":          "want more than clip_gradient_norm_to_value (2)",
		`bprop_variable_exclusion = "("`:                                          "bprop_variable_exclusion: error parsing regexp",
	} {
		if _, err := build[*Learner]("Learner(" + sgd + settings + ")"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want one with %q", settings, err, want)
		}
	}
}

func TestSkipping(t *testing.T) {
	for _, optimizer := range []string{"SGD()", "AdamW()", "AdaDelta()", "Accumulator(accum_steps = 4)"} {
		step := learners(t, skipping+"learning_rate = 1, grad_norm_tracker = GradNormTracker(), optimizer = "+optimizer)
		step.EMADecay = 0.9
		r := newRig(t, slopes, step)
		for range 4 {
			r.run(1, 2)
		}
		if _, taken := r.run(1, 2); !taken {
			t.Errorf("%s: a finite step was skipped", optimizer)
		}
		before := r.values()
		for _, bad := range []float32{nan, -inf} {
			if finite, taken := r.run(bad, 1); !finite || taken {
				t.Errorf("%s on %v: got finite %v and taken %v, want a skip", optimizer, bad, finite, taken)
			}
		}
		if diff := cmp.Diff(before, r.values()); diff != "" {
			t.Errorf("%s (-before +after):\n%s", optimizer, diff)
		}
	}
}

func TestASkippedUpdateDropsItsAccumulation(t *testing.T) {
	r := newRig(t, slopes, learners(t, skipping+"learning_rate = 1, optimizer = Accumulator(optimizer_tpl = SGD(), accum_steps = 2)"))
	for _, x := range []float32{100, nan, 1, 3} {
		r.run(x, 0)
	}
	r.expect(values{"a": -2})
}

func TestOneGuardCoversAllLearners(t *testing.T) {
	r := newRig(t, slopes, learners(t, sgd+`name = "x", loss_name = "first"`, sgd+skipping+`name = "y", loss_name = "second"`))
	if finite, taken := r.run(1, inf); !finite || taken {
		t.Errorf("got finite %v and taken %v, want a skip", finite, taken)
	}
	if finite, _ := r.run(inf, 1); finite {
		t.Error("a learner that skips nothing let the run go on")
	}
	r.expect(values{"a": 0, "b": 0, "moving_mean": 0})
}

func TestLearnersShareAVariable(t *testing.T) {
	bowls := func(s *graph.Scope, _ func(...int) graph.Tensor, step *Step) {
		w := s.Scale("w")
		step.Losses = []Loss{{Name: MainLoss, Value: w.SumSquares()}, {Name: "other", Value: w.Plus(-3).SumSquares()}}
	}
	r := newRig(t, bowls, learners(t,
		`name = "x", learning_rate = 0.1, optimizer = Momentum(alpha = 0.5)`,
		`name = "y", learning_rate = 0.2, optimizer = Momentum(), loss_name = "other", lr_schedule = LinearSchedule(start = (0, 1), limit = (10, 0))`))
	w, vx, vy := 1.0, 0.0, 0.0
	for step := range 5 {
		vx, vy = 0.5*vx+2*w, 0.9*vy+2*(w-3)
		w -= 0.1*vx + 0.2*(1-float64(step)/10)*vy
		r.run()
		r.expect(values{"w": w, "optimizer/x/w/velocity": vx, "optimizer/y/w/velocity": vy})
	}
}

func TestTracker(t *testing.T) {
	for dryRun, kept := range map[string]float64{"False": 0, "True": 1} {
		r := newRig(t, slopes, learners(t, sgd+"grad_norm_tracker = GradNormTracker(decay = 0.8, clip_threshold = 2, grad_norm_clip_cap_min = 3, dry_run = "+dryRun+")"))
		var a, sum, squares, weight, rejections float64
		// The first outlier comes too early to be rejected.
		for _, norm := range []float64{1, 50, 2, 0, 1.5, 1, 2, 1, 900, 2, 1, 400} {
			x, mean := math.Log1p(max(norm, 0.01)), sum/max(weight, 1e-6)
			limit := max(mean+2*math.Sqrt(max(squares/max(weight, 1e-6)-mean*mean, 1e-6)), math.Log1p(3))
			if x > limit && weight > 0.75 {
				a, rejections = a-kept*norm, rejections+1
			} else {
				a -= norm
			}
			y := min(x, limit)
			sum, squares, weight = 0.8*sum+0.2*y, 0.8*squares+0.2*y*y, 0.8*weight+0.2
			r.run(float32(norm), 0)
		}
		const state = "optimizer/grad_norm_tracker/"
		r.expect(values{"a": a, state + "log_mean": sum, state + "log_mean_squared": squares, state + "total_weight": weight, state + "total_rejections": 2})
	}
}

func TestAverages(t *testing.T) {
	step := learners(t, sgd+`bprop_variable_filter = "a"`)
	step.EMADecay = 0.3
	r := newRig(t, slopes, step)
	var mean, averageA, averageMean float64
	for i := range 6 {
		decay := min(0.3, float64(1+i)/float64(10+i))
		mean = (mean + 2) / 2
		averageA, averageMean = decay*averageA+(1-decay)*-2*float64(i+1), decay*averageMean+(1-decay)*mean
		r.run(2, 1)
		r.expect(values{"a/ema": averageA, "b/ema": 0, "moving_mean/ema": averageMean})
	}
}

func TestAScheduleOfAveragesHasNoWarmUpAndIsCappedAtOne(t *testing.T) {
	step := learners(t, sgd)
	step.EMASchedule = mustBuild[Schedule](t, "PiecewiseConstantSchedule(boundaries = [1, 2, 3], values = [0.9, 0.5, 7, 0])")
	r := newRig(t, slopes, step)
	for _, average := range []float64{-0.2, -2.1, -2.1, -8} { // of -2, -4, -6 and -8
		r.run(2, 1)
		r.expect(values{"a/ema": average})
	}
}

func TestASourceTrainsOnlyItsVariables(t *testing.T) {
	mixed := func(s *graph.Scope, feed func(...int) graph.Tensor, step *Step) {
		source := feed(1, 1)
		for _, pattern := range []string{"a", "", "b"} {
			step.Sources.Filters = append(step.Sources.Filters, input.VariableFilter{Pattern: pattern, Node: &registry.Node{}})
		}
		step.Sources.Selected = source.Add(source.Zeros(2, 1)).Equal(source.Iota(3))
		step.Losses = []Loss{{Name: MainLoss, Value: s.Bias("a").Add(s.Bias("b")).Add(s.Bias("c"))}}
	}
	r := newRig(t, mixed, learners(t, sgd))
	for source, want := range []values{{"a": -1, "b": 0, "c": 0}, {"a": -2, "b": -1, "c": -1}, {"a": -2, "b": -2, "c": -1}} {
		r.run(float32(source))
		r.expect(want)
	}
}
