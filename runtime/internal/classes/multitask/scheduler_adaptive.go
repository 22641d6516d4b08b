package multitask

import (
	"math"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/learner/history"
)

func init() {
	defaults := Goals{Epsilon: 0.05, Alpha: 1}
	registry.Register(SimpleAdaptiveScheduler{defaults})
	registry.Register(InverseRatioAdaptiveScheduler{defaults})
}

// Goals are the scores that an adaptive scheduler steers the tasks towards, as
// in Jean, Firat and Johnson (2018).
type Goals struct {
	registry.Node
	Scores   []history.MetricHistory `param:"scores,required" minlen:"1" doc:"For each task, a metric for which more is better. It is 0 until the first evaluation."`
	Expected []float64               `param:"expected,required" above:"0" doc:"The value that each of the scores should reach."`
	Epsilon  float64                 `param:"epsilon" min:"1e-30" max:"1e30" doc:"Keeps every weight finite and above 0."`
	Alpha    float64                 `param:"alpha" min:"0" doc:"The exponent in q = min(1, score/expected)^alpha."`
}

// Validate checks that each task has one score, and a goal for it.
func (g *Goals) Validate() error {
	for i := range g.Scores {
		if score := &g.Scores[i]; g.index(score.Task) != i {
			return score.Errorf("task", "%q has a score already; give each task one", score.Task)
		}
	}
	if len(g.Expected) != len(g.Scores) {
		return g.Errorf("expected", "has length %d, want %d, as scores has", len(g.Expected), len(g.Scores))
	}
	return nil
}

func (g *Goals) index(task string) int {
	return slices.IndexFunc(g.Scores, func(h history.MetricHistory) bool { return h.Task == task })
}

// pick draws with weights that follow from how near each task is to its goal.
func (g *Goals) pick(t Turn, weight func(q float64) float64) string {
	return t.draw(func(task string) float64 {
		i := g.index(task)
		if i < 0 {
			return 0
		}
		var reached float64
		if score, _ := g.Scores[i].Last(); score > 0 { // which NaN is not
			reached = min(1, score/g.Expected[i])
		}
		return weight(math.Pow(reached, g.Alpha))
	})
}

func (g *Goals) mentions() (all []mention) {
	for i := range g.Scores {
		all = append(all, mention{g.Scores[i].Task, "task", &g.Scores[i].Node})
	}
	return all
}

// SimpleAdaptiveScheduler favours tasks by how far they are from their goals.
type SimpleAdaptiveScheduler struct {
	Goals `doc:"Favours the tasks that are short of their expected score, with the weight 1 + epsilon - q."`
}

// Pick implements Scheduler.
func (s *SimpleAdaptiveScheduler) Pick(t Turn) string {
	return s.pick(t, func(q float64) float64 { return 1 - q + s.Epsilon })
}

// InverseRatioAdaptiveScheduler favours tasks by how little of their goals they have reached.
type InverseRatioAdaptiveScheduler struct {
	Goals `doc:"Favours the tasks that are short of their expected score, with the weight 1/(q + epsilon)."`
}

// Pick implements Scheduler.
func (s *InverseRatioAdaptiveScheduler) Pick(t Turn) string {
	return s.pick(t, func(q float64) float64 { return 1 / (q + s.Epsilon) })
}
