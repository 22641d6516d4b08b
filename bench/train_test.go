package main

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseDropsWarmupAndEvaluation(t *testing.T) {
	const metrics = `{"step":10,"mode":"train","loss":2,"step_ms":900}
{"step":20,"mode":"train","loss":1,"step_ms":31}
{"step":30,"mode":"train","loss":0.5,"step_ms":30}
{"step":30,"mode":"eval","loss":0.7}
`
	p := pace{warmup: 10, steps: 20, interval: 10}
	got, err := p.parse(metrics)
	if err != nil || !slices.Equal(got.stepMS, []float64{31, 30}) || got.lastLoss() != 0.5 {
		t.Errorf("got %+v and error %v", got, err)
	}
	p.steps = 30
	if _, err := p.parse(metrics); err == nil {
		t.Error("a run that ended early was accepted")
	}
}

func TestSlowModelsHaveAsManyTimings(t *testing.T) {
	for slowness, want := range map[int]pace{0: {20, 40, 10}, 5: {4, 8, 2}, 100: {2, 4, 1}} {
		if got := (pace{20, 40, 10}).of(model{slowness: slowness}); got != want {
			t.Errorf("slowness %d: got %+v, want %+v", slowness, got, want)
		}
	}
}

func TestReportComparesWithTheFastestPyTorch(t *testing.T) {
	lingo := &result{name: "lingo", rounds: []round{{[]float64{9, 10, 90}, []float64{0.5}}, {[]float64{11, 14, 15}, []float64{0.5}}}, peakBytes: 90e6}
	half := result{name: "bfloat16", bfloat16: true, rounds: []round{{[]float64{10}, []float64{0.5}}}, peakBytes: 100e6}
	eager := &result{name: "eager", rounds: []round{{[]float64{50}, []float64{0.6}}}, peakBytes: 500e6}
	compiled := &result{name: "compiled", rounds: []round{{[]float64{25}, []float64{0.6}}}}
	autocast := &result{name: "autocast", bfloat16: true, rounds: []round{{[]float64{20}, []float64{0.6}}}, peakBytes: 400e6}
	failed := &result{name: "compiled", err: errors.New("no compiler")}
	var got strings.Builder
	must(t, report(&got, []comparison{
		{"a", 1e9, lingo, []*alternative{{result: half, contrast: "float32"}}, []*result{eager, compiled, autocast}},
		{"b", 5e8, lingo, nil, []*result{eager, failed}},
		{"c", 0, lingo, nil, nil},
	}, 100e9))
	const want = `model  trainer   step ms  rounds       speed-up  of peak  peak MB  memory  loss
a      lingo     12.50    10.00-14.00  2.00      80%      90       0.18    0.500
a      bfloat16  10.00    10.00-10.00  2.00      ?        100      0.25    0.500
a      eager     50.00    50.00-50.00  0.50      ?        500      1.00    0.600
a      compiled  25.00    25.00-25.00  1.00      ?        ?        ?       0.600
a      autocast  20.00    20.00-20.00  1.00      ?        400      1.00    0.600
b      lingo     12.50    10.00-14.00  4.00      40%      90       0.18    0.500
b      eager     50.00    50.00-50.00  1.00      ?        500      1.00    0.600
c      lingo     12.50    10.00-14.00  ?         ?        90       ?       0.500

rounds: the lowest and highest median of a round. speed-up: over the fastest PyTorch of that precision.
of peak: the FLOPs that lingo executes, as a share of the processor's 100.0 GFLOP/s in float32.
peak MB: of the host's memory. memory: that over the leanest PyTorch's.

On a, bfloat16 is 1.25 times as fast as lingo's float32.
compiled failed on b and is left out: no compiler
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("report (-want +got):\n%s", diff)
	}
}
