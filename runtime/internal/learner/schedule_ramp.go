package learner

import (
	"math"

	"github.com/lingo/lingo/registry"
)

func init() {
	flat := LinearSchedule{Start: point{0, 1}, Limit: point{1, 1}}
	registry.Register(flat)
	registry.Register(PolynomialSchedule{LinearSchedule: flat, Power: 1, Origin: "start"})
	registry.Register(ExponentialSchedule{LinearSchedule{Start: point{0, 1}, Limit: point{1, 0.5}}})
}

// A point is a step and the factor there.
type point []float64

func (p point) step() float64   { return p[0] }
func (p point) factor() float64 { return p[1] }

// progress returns how much of the way from a to b the step has come, from 0 to 1.
func progress(a, b point, step int) float64 {
	return min(max((float64(step)-a.step())/(b.step()-a.step()), 0), 1)
}

// lerp is exact at both ends.
func lerp(a, b, fraction float64) float64 { return (1-fraction)*a + fraction*b }

func linear(a, b point, step int) float64 { return lerp(a.factor(), b.factor(), progress(a, b, step)) }

func exponential(a, b point, step int) float64 {
	fraction := progress(a, b, step)
	return math.Pow(a.factor(), 1-fraction) * math.Pow(b.factor(), fraction)
}

// LinearSchedule is a straight line between two points.
type LinearSchedule struct {
	registry.Node `doc:"A straight line from start to limit, and flat outside them."`
	Start         point `param:"start" min:"0" minlen:"2" maxlen:"2" doc:"(step, factor) where the change begins."`
	Limit         point `param:"limit" min:"0" minlen:"2" maxlen:"2" doc:"(step, factor) where the change ends."`
}

// Validate checks that the points are in order.
func (l *LinearSchedule) Validate() error {
	if l.Limit.step() <= l.Start.step() {
		return l.Errorf("limit", "is at step %.10g, want a step after that of start (%.10g)", l.Limit.step(), l.Start.step())
	}
	return nil
}

// At implements Schedule.
func (l *LinearSchedule) At(step, _ int) float64 { return linear(l.Start, l.Limit, step) }

// PolynomialSchedule is a power curve between two points.
type PolynomialSchedule struct {
	LinearSchedule `doc:"A power curve from start to limit, and flat outside them."`
	Power          float64 `param:"power" above:"0" doc:"The exponent p."`
	Origin         string  `param:"origin" choices:"start,limit" doc:"After a fraction r of the steps, the factor has moved by r^p for start, or 1 - (1 - r)^p for limit."`
}

// At implements Schedule.
func (p *PolynomialSchedule) At(step, _ int) float64 {
	from, to, fraction := p.Start.factor(), p.Limit.factor(), progress(p.Start, p.Limit, step)
	if p.Origin == "limit" {
		from, to, fraction = to, from, 1-fraction
	}
	return lerp(from, to, math.Pow(fraction, p.Power))
}

// ExponentialSchedule is a straight line between two points on a logarithmic scale.
type ExponentialSchedule struct {
	LinearSchedule `doc:"An exponential curve from start to limit, and flat outside them."`
}

// Validate checks that the points are in order, and that a curve passes through them.
func (e *ExponentialSchedule) Validate() error {
	const message = "has the factor 0, which no exponential curve reaches; want more than 0"
	switch {
	case e.Start.factor() == 0:
		return e.Errorf("start", message)
	case e.Limit.factor() == 0:
		return e.Errorf("limit", message)
	}
	return e.LinearSchedule.Validate()
}

// At implements Schedule.
func (e *ExponentialSchedule) At(step, _ int) float64 { return exponential(e.Start, e.Limit, step) }
