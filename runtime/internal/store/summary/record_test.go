package summary

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

func TestSpelling(t *testing.T) {
	r := Record{Step: 7, Mode: Eval, Split: `a"b`, Loss: math.Inf(1), Epoch: 2, Elapsed: 1.5,
		Metrics: []Metric{{NumSamples, 1e7}, {"accuracy", 0.25}}}
	got, err := json.Marshal(r)
	const want = `{"step":7,"mode":"eval","split":"a\"b","loss":null,"epoch":2,"elapsed_s":1.5,"num_samples":10000000,"accuracy":0.25}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestNumbersKeepTheirBits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := Record{Mode: Train, Loss: rapid.Float64().Draw(t, "loss"),
			Metrics: []Metric{{"z", rapid.Float64().Draw(t, "z")}, {"a", math.NaN()}}}
		line, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		var got Record
		if err := json.Unmarshal(line, &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateNaNs()); diff != "" {
			t.Error(diff)
		}
	})
}

func TestRefusesWhatIsNoRecord(t *testing.T) {
	for _, line := range []string{`[]`, `{}`, `null`, `{"mode":"train","step":"x"}`} {
		if err := json.Unmarshal([]byte(line), new(Record)); err == nil {
			t.Errorf("%s was accepted", line)
		}
	}
}
