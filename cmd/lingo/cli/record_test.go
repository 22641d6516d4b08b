package cli

import (
	"encoding/json"
	"testing"

	"github.com/lingo/lingo/runtime"
)

func TestMeasuresCountSamples(t *testing.T) {
	for metrics, want := range map[string]string{
		`"num_samples":1`:                   "1 sample",
		`"num_samples":2`:                   "2 samples",
		`"num_samples":1,"num_available":9`: "1 of 9 samples",
	} {
		var r runtime.Record
		if err := json.Unmarshal([]byte(`{"step":1,"mode":"eval","split":"test","loss":1,`+metrics+`}`), &r); err != nil {
			t.Fatal(err)
		}
		if got, want := measures(r), "loss 1.0000, "+want; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
