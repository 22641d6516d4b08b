package run

import (
	"maps"
	"testing"

	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
)

func TestEachRankGetsItsOwnKernelsBack(t *testing.T) {
	byRank := []device.Kernels{{"a": "1", "b": "2"}, {"a": device.PlainKernel, "b": "2"}, {"a": "1", "b": "2"}}
	joined := joinKernels(byRank)
	if len(joined) != 3 {
		t.Errorf("got %d entries, want one for each kernel and one for the rank that differs", len(joined))
	}
	for rank, want := range append(byRank, byRank[0]) { // A rank that is new follows the first.
		if got := kernelsOfRank(joined, rank); !maps.Equal(got, want) {
			t.Errorf("rank %d: got %v, want %v", rank, got, want)
		}
	}
}

func TestTheWriterOfACheckpointIsTheLastToStartBeforeIt(t *testing.T) {
	info := &rundir.Info{
		Launch:  rundir.Launch{Device: "first"},
		Resumes: []rundir.Launch{{Device: "second", FromStep: 10}, {Device: "killed", FromStep: 20}},
	}
	for step, want := range map[int]string{0: "", 10: "first", 20: "second"} {
		if got := writerOf(info, step).Device; got != want {
			t.Errorf("step %d: got %q, want %q", step, got, want)
		}
	}
}
