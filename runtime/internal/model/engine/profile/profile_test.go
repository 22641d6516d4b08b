package profile

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var launches = []Launch{
	{Op{Name: "matmul", Scope: "a"}, 50e6, 0},
	{Op{Name: "matmul", Scope: "b"}, 45e6, 15e6},
	{Op{Name: "gather"}, 0, 0},
}

// timed returns a profile of steps whose launches take 1, 3 and 0 ms, after a slow warm-up.
func timed(steps int) *Profile {
	p, now := &Profile{Peak: 100e9}, time.Unix(0, 0)
	for step := range WarmupSteps + steps {
		unit := time.Millisecond
		if step < WarmupSteps {
			unit = time.Second
		}
		p.Add(step+1, launches, []time.Time{now, now.Add(unit), now.Add(4 * unit), now.Add(4 * unit)})
		now = now.Add(5 * unit)
	}
	return p
}

func TestSummaryIsOfAMeanStepAfterTheWarmup(t *testing.T) {
	want := Summary{
		PeakGFLOPS: 100,
		Steps:      2,
		Ops:        []Row{{launches[1].Op, 1, 3, 10, 0.1, 45e6, 30e6}, {launches[0].Op, 1, 1, 50, 0.5, 50e6, 50e6}, {launches[2].Op, 1, 0, 0, 0, 0, 0}},
		Kinds:      []Row{{Op{Name: "matmul"}, 2, 4, 20, 0.2, 95e6, 80e6}, {launches[2].Op, 1, 0, 0, 0, 0, 0}},
		Total:      Row{Op{Name: "total"}, 3, 4, 20, 0.2, 95e6, 80e6},
	}
	if diff := cmp.Diff(want, timed(2).Summary(), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Errorf("summary (-want +got):\n%s", diff)
	}
}

func TestAStepThatEndsEarlyCountsWhatItDid(t *testing.T) {
	p := timed(0)
	p.Add(4, launches, []time.Time{time.Unix(0, 0), time.Unix(1, 0)})
	if got := p.Summary().Total; got.Calls != 1 || got.MS != 1000 {
		t.Errorf("got %+v", got)
	}
}

func TestTraceHasOpsWithinStepsAndIsBounded(t *testing.T) {
	type slice struct {
		Name, Ph string
		Ts, Dur  int
	}
	var trace struct{ TraceEvents []slice }
	text, err := timed(maxEvents).Trace()
	if err == nil {
		err = json.Unmarshal(text, &trace)
	}
	if err != nil || len(trace.TraceEvents) != maxEvents {
		t.Fatalf("got %d events and error %v, want %d", len(trace.TraceEvents), err, maxEvents)
	}
	want := []slice{{"step 5", "X", 5000, 4000}, {"matmul", "X", 5000, 1000}, {"matmul", "X", 6000, 3000}, {"gather", "X", 9000, 0}}
	if diff := cmp.Diff(want, trace.TraceEvents[4:8]); diff != "" {
		t.Errorf("second step (-want +got):\n%s", diff)
	}
}
