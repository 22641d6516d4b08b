// Package profile adds up where the time of training steps goes, and writes it
// as a table and as a trace.
package profile

import (
	"cmp"
	"slices"
	"time"
)

// WarmupSteps are left out, since they pay for page faults and cold caches.
const WarmupSteps = 3

// An Op is one launch of a step.
type Op struct {
	Name   string `json:"op"`
	Path   string `json:"path,omitempty"`  // of its layer in the experiment
	Scope  string `json:"scope,omitempty"` // as in the names of variables
	Shapes string `json:"shapes,omitempty"`
}

// A Launch is an op and its arithmetic.
type Launch struct {
	Op
	FLOPs      int64
	SavedFLOPs int64 // those of them that its kernel did not need to do
}

func (l Launch) executedFLOPs() float64 { return float64(l.FLOPs - l.SavedFLOPs) }

// A Profile is the timings of a run's steps. The zero value is ready to use.
type Profile struct {
	Device string
	Peak   float64 // FLOPs a second

	seen   int // steps, with those of the warm-up
	ops    ledger
	traced []tracedStep
	events int // in traced
}

// Add records a step. stamps has its start, and the end of each launch that it made.
func (p *Profile) Add(step int, launches []Launch, stamps []time.Time) {
	if p.seen++; p.seen <= WarmupSteps {
		return
	}
	launches = launches[:len(stamps)-1]
	for i, l := range launches {
		p.ops.add(total{l.Op, 1, stamps[i+1].Sub(stamps[i]), float64(l.FLOPs), l.executedFLOPs()})
	}
	if p.events < maxEvents {
		p.traced, p.events = append(p.traced, tracedStep{step, launches, slices.Clone(stamps)}), p.events+len(stamps)
	}
}

// Steps returns how many steps were timed.
func (p *Profile) Steps() int { return max(p.seen-WarmupSteps, 0) }

type total struct {
	op              Op
	calls           int
	time            time.Duration
	flops, executed float64
}

// A ledger has one total for each op, in the order of their first launches.
type ledger struct {
	totals []total
	index  map[Op]int
}

func (l *ledger) add(t total) {
	i, ok := l.index[t.op]
	if !ok {
		if l.index == nil {
			l.index = map[Op]int{}
		}
		i, l.totals = len(l.totals), append(l.totals, total{op: t.op})
		l.index[t.op] = i
	}
	sum := &l.totals[i]
	sum.calls, sum.time, sum.flops = sum.calls+t.calls, sum.time+t.time, sum.flops+t.flops
	sum.executed += t.executed
}

// A Summary is the cost of a mean step. Its rows come slowest first.
type Summary struct {
	Device     string  `json:"device"`
	PeakGFLOPS float64 `json:"peak_gflops"`
	Steps      int     `json:"steps"`
	Ops        []Row   `json:"ops"`
	Kinds      []Row   `json:"kinds"` // the ops of each name together
	Total      Row     `json:"total"`
}

// A Row is what some launches cost in a mean step.
type Row struct {
	Op
	Calls  float64 `json:"calls"`
	MS     float64 `json:"ms"`
	GFLOPS float64 `json:"gflops"`
	OfPeak float64 `json:"of_peak"` // from 0 to 1
	// FLOPs is the model's arithmetic, and ExecutedFLOPs what the kernels did, which the speeds are of.
	FLOPs         float64 `json:"flops"`
	ExecutedFLOPs float64 `json:"executed_flops"`
}

// Summary needs at least one timed step.
func (p *Profile) Summary() Summary {
	var kinds, all ledger
	for _, t := range p.ops.totals {
		t.op = Op{Name: t.op.Name}
		kinds.add(t)
		t.op = Op{Name: "total"}
		all.add(t)
	}
	return Summary{p.Device, p.Peak / 1e9, p.Steps(), p.rows(p.ops), p.rows(kinds), p.rows(all)[0]}
}

func (p *Profile) rows(l ledger) []Row {
	steps := float64(p.Steps())
	rows := make([]Row, len(l.totals))
	for i, t := range l.totals {
		speed := gflops(t.executed, t.time)
		rows[i] = Row{t.op, float64(t.calls) / steps, 1e3 * t.time.Seconds() / steps, speed, 1e9 * speed / p.Peak, t.flops / steps, t.executed / steps}
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(b.MS, a.MS) })
	return rows
}

// gflops is 0 for a time too short for the clock.
func gflops(flops float64, d time.Duration) float64 {
	if d <= 0 {
		return 0
	}
	return flops / float64(d.Nanoseconds())
}
