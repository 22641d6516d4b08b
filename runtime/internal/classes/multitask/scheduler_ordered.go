package multitask

import "github.com/lingo/lingo/registry"

func init() {
	registry.Register(RoundRobinScheduler{})
	registry.Register(SequentialScheduler{})
	registry.Register(PieceWiseScheduler{})
}

// RoundRobinScheduler has the tasks take turns.
type RoundRobinScheduler struct {
	registry.Node `doc:"Gives each task one step in turn."`
	Tasks         []string `param:"tasks,required" minlen:"1" doc:"The order of a round. A task may appear more than once."`
}

// Pick implements Scheduler.
func (r *RoundRobinScheduler) Pick(t Turn) string { return r.Tasks[t.Step%len(r.Tasks)] }

func (r *RoundRobinScheduler) mentions() []mention { return mentionsOf(&r.Node, "tasks", r.Tasks) }

// SequentialScheduler trains one task after another.
type SequentialScheduler struct {
	registry.Node `doc:"Trains one task after another, and stays on the last."`
	Tasks         []string `param:"tasks,required" minlen:"1" doc:"The tasks, in order."`
	Steps         []int    `param:"steps,required" min:"1" doc:"How many steps each of them gets."`
}

// Validate checks that each task has its steps.
func (s *SequentialScheduler) Validate() error {
	return checkSpans(&s.Node, s.Steps, len(s.Tasks), "tasks")
}

// Pick implements Scheduler.
func (s *SequentialScheduler) Pick(t Turn) string {
	i, _ := span(s.Steps, t.Step)
	return s.Tasks[i]
}

func (s *SequentialScheduler) mentions() []mention { return mentionsOf(&s.Node, "tasks", s.Tasks) }

// PieceWiseScheduler follows one scheduler after another.
type PieceWiseScheduler struct {
	registry.Node `doc:"Follows one scheduler after another, and stays with the last. Each counts steps from its own start."`
	Schedulers    []Scheduler `param:"schedulers,required" minlen:"1" doc:"The schedulers, in order."`
	Steps         []int       `param:"steps,required" min:"1" doc:"How many steps each of them gets."`
}

// Validate checks that each scheduler has its steps.
func (p *PieceWiseScheduler) Validate() error {
	return checkSpans(&p.Node, p.Steps, len(p.Schedulers), "schedulers")
}

// Pick implements Scheduler.
func (p *PieceWiseScheduler) Pick(t Turn) string {
	var i int
	i, t.Step = span(p.Steps, t.Step)
	return p.Schedulers[i].Pick(t)
}

func (p *PieceWiseScheduler) mentions() (all []mention) {
	for _, s := range p.Schedulers {
		all = append(all, s.mentions()...)
	}
	return all
}

func checkSpans(node *registry.Node, steps []int, want int, field string) error {
	if len(steps) != want {
		return node.Errorf("steps", "has length %d, want %d, as %s has", len(steps), want, field)
	}
	return nil
}

// span returns which of some spans a step falls in, and how far into it. The last has no end.
func span(lengths []int, step int) (i, offset int) {
	for ; i < len(lengths)-1 && step >= lengths[i]; i++ {
		step -= lengths[i]
	}
	return i, step
}
