package experiments_test

import (
	"math"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime"
)

// publishedFigures are from the models' cards. These experiments do not train.
var publishedFigures = map[string]struct {
	model   string
	metrics map[string]float64
	digits  float64
}{
	"distilbert_sst2.star": {
		"distilbert/distilbert-base-uncased-finetuned-sst-2-english",
		map[string]float64{"accuracy": 0.91055, "f1": 0.91372}, 5, // the card's AUC ranks one raw logit, and not the probability
	},
	"minilm_stsb.star": {"sentence-transformers/all-MiniLM-L6-v2", map[string]float64{"spearman": 0.8203}, 4},
}

func TestPublishedModelsGiveTheirPublishedFigures(t *testing.T) {
	for file, published := range publishedFigures {
		t.Run(file, func(t *testing.T) {
			testenv.Published(t, published.model)
			e, err := runtime.Open(file, runtime.Options{})
			if err != nil {
				t.Fatal(err)
			}
			var result runtime.Record
			err = e.Evaluate(t.Context(), runtime.EvalOptions{RunOptions: runtime.RunOptions{Device: runtime.DeviceCPU}}, func(r runtime.Record) error {
				result = r
				return nil
			})
			mustHaveRun(t, err)
			for name, want := range published.metrics {
				if got, _ := result.Metric(name); math.Abs(got-want) > 0.5*math.Pow(10, -published.digits) {
					t.Errorf("got a %s of %v, want %v", name, got, want)
				}
			}
		})
	}
}

// mustHaveRun tells data that this machine lacks from a failure.
func mustHaveRun(t *testing.T, err error) {
	t.Helper()
	switch {
	case err != nil && strings.Contains(err.Error(), "$LINGO_DATA"):
		testenv.Missing(t, "%v", err)
	case err != nil:
		t.Fatal(err)
	}
}
