package multitask

import (
	"math"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/learner/history"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

func teamOf(s Scheduler) *Set {
	return &Set{multi: &MultiTask{}, scheduler: s, names: []string{"a", "b", "c"}}
}

func picks(s Scheduler, steps ...int) string {
	var b strings.Builder
	for _, step := range steps {
		b.WriteString(teamOf(s).Pick(step))
	}
	return b.String()
}

func upTo(n int) []int {
	steps := make([]int, n)
	for i := range steps {
		steps[i] = i
	}
	return steps
}

func TestOrderedSchedulers(t *testing.T) {
	sequential := &SequentialScheduler{Tasks: []string{"a", "b", "c"}, Steps: []int{8, 10, 2}}
	roundRobin := &RoundRobinScheduler{Tasks: []string{"a", "b"}}
	pieces := &PieceWiseScheduler{Schedulers: []Scheduler{roundRobin, sequential}, Steps: []int{3, 1}}
	for name, c := range map[string]struct{ got, want string }{
		"sequential":              {picks(sequential, upTo(25)...), "aaaaaaaa" + "bbbbbbbbbb" + "ccccccc"},
		"sequential, uneven step": {picks(sequential, 0, 2, 10, 17, 21), "aabbc"},
		// Lingvo counts the calls. A run asks once for each step, so the step is that count.
		"round robin": {picks(roundRobin, upTo(4)...), "abab"},
		"piecewise":   {picks(pieces, upTo(13)...), "aba" + "aaaaaaaa" + "bb"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %s, want %s", name, c.got, c.want)
		}
	}
}

// goals has a at half of what is expected of it, and b beyond that.
func goals(alpha float64) Goals {
	g := Goals{Expected: []float64{0.8, 0.5}, Epsilon: 0.05, Alpha: alpha}
	for i, task := range []string{"a", "b"} {
		h := history.MetricHistory{Task: task, Split: "dev", Metric: "accuracy"}
		for step, value := range []float64{0.1, 0.4 + 0.5*float64(i)} {
			h.Add(summary.Record{Step: step + 1, Mode: summary.Eval, Task: task, Split: "dev", Metrics: []summary.Metric{{Name: "accuracy", Value: value}}})
		}
		g.Scores = append(g.Scores, h)
	}
	return g
}

func TestRandomSchedulersFollowTheirWeights(t *testing.T) {
	moving := drift{Alpha: math.Ln2 / 100, Probs: map[string][]float64{"a": {1, 0}, "b": {0, 1}}}
	unscored := goals(1)
	unscored.Scores[0].Reset()
	for name, c := range map[string]struct {
		scheduler Scheduler
		step      int
		a, b      float64
	}{
		"constant":              {&ConstantScheduler{Probs: map[string]float64{"a": 4, "b": 1, "c": 0}}, 0, 4, 1},
		"exponential, at first": {&ExponentialScheduler{moving}, 0, 1, 0},
		"exponential":           {&ExponentialScheduler{moving}, 200, 0.25, 0.75},
		"sigmoid":               {&SigmoidScheduler{moving}, 200, 0.5, 0.75},
		"simple":                {&SimpleAdaptiveScheduler{goals(1)}, 0, 0.55, 0.05},
		"simple, with no score": {&SimpleAdaptiveScheduler{unscored}, 0, 1.05, 0.05},
		"inverse ratio":         {&InverseRatioAdaptiveScheduler{goals(2)}, 0, 1 / 0.3, 1 / 1.05},
	} {
		const n = 1000
		counts := map[string]float64{}
		for i := range n {
			counts[c.scheduler.Pick(Turn{Step: c.step, Chance: (float64(i) + 0.5) / n, Tasks: []string{"a", "b", "c"}})]++
		}
		if want := n * c.a / (c.a + c.b); math.Abs(counts["a"]-want) > 1 || counts["a"]+counts["b"] != n {
			t.Errorf("%s: got %v, want %.0f of a, and the rest b", name, counts, want)
		}
	}
}

func TestChancesAreUniformAndCostNoAllocation(t *testing.T) {
	s := &ConstantScheduler{Probs: map[string]float64{"a": 0.8, "b": 0.2}}
	if got := strings.Count(picks(s, upTo(10000)...), "a"); got < 7850 || got > 8150 {
		t.Errorf("got a %d times in 10000, want about 8000", got)
	}
	for _, s := range []Scheduler{s, &SimpleAdaptiveScheduler{goals(1)}} {
		tasks := teamOf(s)
		if got := testing.AllocsPerRun(10, func() { tasks.Pick(3) }); got != 0 {
			t.Errorf("%T: got %v allocations, want none", s, got)
		}
	}
}
