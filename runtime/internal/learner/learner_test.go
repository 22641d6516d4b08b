package learner

import (
	"strings"
	"testing"
)

func TestRegularizes(t *testing.T) {
	for setting, want := range map[string]bool{
		"optimizer = Accumulator()":                        false,
		"optimizer = AdamW(weight_decay = 0)":              false,
		"optimizer = AdamW()":                              true,
		"optimizer = Accumulator(optimizer_tpl = AdamW())": true,
		"l1_regularizer_weight = 0.1":                      true,
	} {
		if got := mustBuild[*Learner](t, "Learner(learning_rate = 1, "+setting+")").Regularizes(); got != want {
			t.Errorf("%s: got %v, want %v", setting, got, want)
		}
	}
}

func TestAccumulatorsDoNotNest(t *testing.T) {
	const want = "optimizer_tpl: cannot be another Accumulator"
	if _, err := build[Optimizer]("Accumulator(optimizer_tpl = Accumulator())"); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}
