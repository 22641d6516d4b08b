package multitask

import (
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
)

func init() {
	registry.Family[Scheduler]("task scheduler")
	registry.Register(ConstantScheduler{})
	registry.Register(ExponentialScheduler{})
	registry.Register(SigmoidScheduler{})
}

// A Scheduler chooses the task of each step. It has no state, so a resumed run
// chooses as an unbroken one does.
type Scheduler interface {
	// Pick returns the name of a task. It does not allocate.
	Pick(Turn) string
	// mentions returns each place where a task is named.
	mentions() []mention
}

// A Turn is what a choice depends on.
type Turn struct {
	Step   int      // since the scheduler took over
	Chance float64  // uniform in [0, 1)
	Tasks  []string // sorted
}

// A mention is a task's name in a param of a scheduler.
type mention struct {
	task, field string
	node        *registry.Node
}

func mentionsOf(node *registry.Node, field string, tasks []string) (all []mention) {
	for _, name := range tasks {
		all = append(all, mention{name, field, node})
	}
	return all
}

// draw picks a task with a probability in proportion to its weight.
func (t Turn) draw(weight func(task string) float64) (picked string) {
	var total float64
	for _, name := range t.Tasks {
		total += weight(name)
	}
	left := t.Chance * total
	for _, name := range t.Tasks {
		if w := weight(name); w > 0 && left >= 0 {
			picked, left = name, left-w
		}
	}
	return picked
}

// ConstantScheduler draws tasks with fixed probabilities.
type ConstantScheduler struct {
	registry.Node `doc:"Draws each step's task with fixed probabilities."`
	Probs         map[string]float64 `param:"task_probs,required" min:"0" max:"1e30" doc:"The weight of each task. They need not sum to 1."`
}

// Validate checks that some task can be drawn.
func (c *ConstantScheduler) Validate() error {
	for _, weight := range c.Probs {
		if weight > 0 {
			return nil
		}
	}
	return c.Errorf("task_probs", "has no weight above 0, so no task can be drawn")
}

// Pick implements Scheduler.
func (c *ConstantScheduler) Pick(t Turn) string {
	return t.draw(func(task string) float64 { return c.Probs[task] })
}

func (c *ConstantScheduler) mentions() []mention {
	return mentionsOf(&c.Node, "task_probs", slices.Sorted(maps.Keys(c.Probs)))
}

// A drift moves each task's weight from one value towards another.
type drift struct {
	registry.Node
	Alpha float64              `param:"alpha" min:"0" doc:"How fast the weights move, per step."`
	Probs map[string][]float64 `param:"task_probs,required" min:"0" max:"1e30" doc:"[p0, p1] for each task."`
}

// Validate checks that some task can be drawn at every step.
func (d *drift) Validate() error {
	var (
		first, last float64
		errs        []error
	)
	for _, name := range slices.Sorted(maps.Keys(d.Probs)) {
		if p := d.Probs[name]; len(p) == 2 {
			first, last = first+p[0], last+p[1]
		} else {
			errs = append(errs, d.Errorf(params.Path{{Name: "task_probs"}, {Name: name}}.String(), "has length %d, want [p0, p1]", len(p)))
		}
	}
	if errs == nil && (first == 0 || last == 0) {
		return d.Errorf("task_probs", "needs a p0 and a p1 above 0, so that a task can be drawn at every step")
	}
	return errors.Join(errs...)
}

// pick draws with weights that start at scale·p0.
func (d *drift) pick(t Turn, scale float64) string {
	left := math.Exp(-d.Alpha * float64(t.Step))
	return t.draw(func(task string) float64 {
		p, ok := d.Probs[task]
		if !ok {
			return 0
		}
		return scale*p[0]*left + p[1]*(1-left)
	})
}

func (d *drift) mentions() []mention {
	return mentionsOf(&d.Node, "task_probs", slices.Sorted(maps.Keys(d.Probs)))
}

// ExponentialScheduler is the exponential schedule of Kiperwasser and Ballesteros (2018).
type ExponentialScheduler struct {
	drift `doc:"Draws the task of step t with the weight p1 + (p0 - p1)·exp(-alpha·t)."`
}

// Pick implements Scheduler.
func (e *ExponentialScheduler) Pick(t Turn) string { return e.pick(t, 1) }

// SigmoidScheduler is their sigmoid schedule: the shape comes of normalising the weights.
type SigmoidScheduler struct {
	drift `doc:"Draws the task of step t with the weight p1 + (2·p0 - p1)·exp(-alpha·t)."`
}

// Pick implements Scheduler.
func (s *SigmoidScheduler) Pick(t Turn) string { return s.pick(t, 2) }
