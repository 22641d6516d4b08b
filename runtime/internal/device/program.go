package device

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

// A Program is a plan in a session. It is bound to the device when it first runs.
type Program struct {
	session *Session
	plan    *plan.Plan

	runner  Runner // nil while unbound
	outputs []Tensor
	feeds   [][]float32
}

// Start begins a run on the input features that feature returns by name. Its
// report is the plan's outputs that have one element.
func (p *Program) Start(at ir.Progress, feature func(name string) []float32) error {
	if p.runner == nil {
		if err := p.bind(); err != nil {
			return err
		}
	}
	// A schedule that a user wrote may fail at any step.
	if err := ir.Catch(func() { p.gather(at, feature) }); err != nil {
		return err
	}
	return p.runner.Start(p.feeds)
}

func (p *Program) gather(at ir.Progress, feature func(name string) []float32) {
	for i, feed := range p.plan.Feeds {
		switch op := feed.Op.(type) {
		case ir.Input:
			p.feeds[i] = feature(op.Feature)
		case ir.Scheduled:
			p.feeds[i][0] = float32(op.At(at))
		}
	}
}

// Run runs the plan to its end. The outputs are valid until the session's next
// run or load.
func (p *Program) Run(at ir.Progress, feature func(name string) []float32) ([]Tensor, error) {
	if err := p.Start(at, feature); err != nil {
		return nil, err
	}
	_, err := p.session.device.Collect()
	return p.outputs, err
}

// Outputs returns those of the last run, once it has been collected. They are valid
// until the session's next run or load.
func (p *Program) Outputs() []Tensor { return p.outputs }

// Unbind releases what the device holds for the program.
func (p *Program) Unbind() {
	if p.runner != nil {
		p.runner.Free()
		p.runner = nil
		p.session.bound = slices.DeleteFunc(p.session.bound, func(q *Program) bool { return q == p })
	}
}

func (p *Program) bind() error {
	s := p.session
	s.Initialize()
	var r Routine
	p.outputs, p.feeds = s.tensors(p.plan.Outputs...), nil
	for _, feed := range p.plan.Feeds {
		r.Feeds, p.feeds = append(r.Feeds, s.tensors(feed.To)...), append(p.feeds, make([]float32, 1))
	}
	for _, l := range p.plan.Launches {
		r.Launches = append(r.Launches, Launch{Op: l.Op, In: s.tensors(l.In...), Out: s.tensors(l.Out...), Updates: l.Updates(), Epilogue: l.Epilogue})
	}
	for _, out := range p.outputs {
		if out.Shape.Size() == 1 {
			r.Report = append(r.Report, out)
		}
	}
	runner, err := s.device.Bind(r)
	if err == nil {
		p.runner, s.bound = runner, append(s.bound, p)
	}
	return err
}
