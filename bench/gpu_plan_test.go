package main

import (
	"testing"

	"github.com/lingo/lingo/runtime"
)

// These are counts from a plan, so no machine changes them.
func TestAStepOfGPT2KeepsToItsLaunchesAndTraffic(t *testing.T) {
	e, err := runtime.Open("experiments/gpt2_timed.star", runtime.Options{})
	if err != nil {
		t.Fatal(err)
	}
	d, err := e.DescribeOnGPU()
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%+v", *d.GPU)
	// The matmuls' operands and results alone are over 20 GB.
	if cost := *d.GPU; cost.Launches > 600 || cost.TrafficBytes > 50e9 || cost.TrafficBytes < 20e9 {
		t.Errorf("got %+v, want at most 600 launches and 50 GB", cost)
	}
}
