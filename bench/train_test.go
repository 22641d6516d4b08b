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
	b := trainBench{warmup: 10, steps: 20, interval: 10}
	got, err := b.parse(metrics, 0)
	if err != nil || !slices.Equal(got.stepMS, []float64{31, 30}) || got.lastLoss() != 0.5 {
		t.Errorf("got %+v and error %v", got, err)
	}
	b.steps = 30
	if _, err := b.parse(metrics, 0); err == nil {
		t.Error("a run that ended early was accepted")
	}
}

func TestReportComparesWithTheFastestPyTorch(t *testing.T) {
	lingo := &result{name: "lingo", rounds: []round{{[]float64{9, 10, 90}, []float64{0.5}, 80e6}, {[]float64{11, 14, 15}, []float64{0.5}, 90e6}}}
	eager := &result{name: "eager", rounds: []round{{[]float64{50}, []float64{0.6}, 500e6}}}
	compiled := &result{name: "compiled", rounds: []round{{[]float64{25}, []float64{0.6}, 0}}}
	failed := &result{name: "compiled", err: errors.New("no compiler")}
	var got strings.Builder
	if err := report(&got, []comparison{{"a", lingo, []*result{eager, compiled}}, {"b", lingo, []*result{eager, failed}}, {"c", lingo, nil}}); err != nil {
		t.Fatal(err)
	}
	const want = `model  trainer   step ms  rounds       ratio  peak MB  loss
a      lingo     12.50    10.00-14.00  0.50   90       0.500
a      eager     50.00    50.00-50.00  2.00   500      0.600
a      compiled  25.00    25.00-25.00  1.00   ?        0.600
b      lingo     12.50    10.00-14.00  0.25   90       0.500
b      eager     50.00    50.00-50.00  1.00   500      0.600
c      lingo     12.50    10.00-14.00  ?      90       0.500

ratio: the step time over that of the fastest PyTorch; less is better.
rounds: the lowest and highest median of a round. peak MB: of the host's memory.

compiled failed on b and is left out: no compiler
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("report (-want +got):\n%s", diff)
	}
}
