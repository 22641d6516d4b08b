package profile

import (
	"encoding/json"
	"fmt"
	"time"
)

// maxEvents keeps a trace to a few megabytes: no step is added once it has that many.
const maxEvents = 20_000

type tracedStep struct {
	step     int
	launches []Launch
	stamps   []time.Time
}

// An event is a "complete event" of Chrome's Trace Event Format. Those of one
// thread must nest, so times are whole microseconds, which no reader rounds.
type event struct {
	Name     string    `json:"name"`
	Phase    string    `json:"ph"`
	Start    int64     `json:"ts"`
	Duration int64     `json:"dur"`
	Process  int       `json:"pid"`
	Thread   int       `json:"tid"`
	Args     eventArgs `json:"args,omitzero"`
}

type eventArgs struct {
	Op
	GFLOPS float64 `json:"gflops"`
}

// Trace returns the first timed steps in Chrome's JSON trace format.
func (p *Profile) Trace() ([]byte, error) {
	events := make([]event, 0, p.events)
	add := func(name string, from, to time.Time, args eventArgs) {
		origin := p.traced[0].stamps[0]
		start, end := from.Sub(origin).Microseconds(), to.Sub(origin).Microseconds()
		events = append(events, event{Name: name, Phase: "X", Start: start, Duration: end - start, Process: 1, Thread: 1, Args: args})
	}
	for _, s := range p.traced {
		add(fmt.Sprint("step ", s.step), s.stamps[0], s.stamps[len(s.launches)], eventArgs{})
		for i, l := range s.launches {
			from, to := s.stamps[i], s.stamps[i+1]
			add(l.Name, from, to, eventArgs{l.Op, gflops(l.executedFLOPs(), to.Sub(from))})
		}
	}
	return json.Marshal(map[string][]event{"traceEvents": events})
}
