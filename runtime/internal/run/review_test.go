package run

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/run/mistakes"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

const reviewed = `
def experiment(kind, batch):
    def text(column):
        return TextFeature(column = column, tokenizer = WordTokenizer(), max_length = 16)

    def rows(name, size):
        if kind == "values":
            return Table(file_pattern = name, label = "y", features = ["x"], batch_size = size)
        if kind == "tokens":
            return TextLines(file_pattern = name + ".txt", tokenizer = WordTokenizer(), bucket_upper_bound = [3, 16], bucket_batch_limit = [size, size])
        labels = text("answer") if kind == "translation" else ClassFeature(column = "answer", classes = ["no", "yes"])
        return Records(file_pattern = name, features = {"inputs": text("words"), "labels": labels}, batch_size = size)

    common = dict(
        input = {"train": rows("train.csv", 8), "test": rows("test.csv", batch)},
        train = Train(max_steps = 60, learner = Learner(learning_rate = 0.05, optimizer = Adam())),
    )
    if kind == "values":
        return Regressor(layers = [], **common)
    if kind == "tokens":
        return LanguageModel(embedding = Embedding(dim = 8), layers = [], **common)
    if kind == "translation":
        return Seq2Seq(embedding = Embedding(dim = 8), encoder = [], decoder = [CrossAttention(heads = 1)], **common)
    return Classifier(layers = [Embedding(dim = 8), SequencePool()], num_classes = 2, **common)
`

// writeReviewed writes rows that follow a rule, and then some more.
func writeReviewed(t *testing.T, name string, rows int, row, line string) {
	t.Helper()
	table, lines := "x,y,words,answer\n", ""
	for i := range rows {
		words := []string{"bad", "good"}[i%2] + strings.Repeat(" day", 1+i/2)
		table += fmt.Sprintf("%d,%d,%s,%s\n", i, 2*i, words, []string{"no", "yes"}[i%2])
		lines += words + "\n"
	}
	must(t, os.WriteFile(name, []byte(table+row), 0o666))
	must(t, os.WriteFile(name+".txt", []byte(lines+line), 0o666))
}

func TestTheWorstSamplesAgreeWithTheEvaluationForAnyBatching(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("reviewed.star", []byte(reviewed), 0o666))
	writeReviewed(t, "train.csv", 16, "", "")
	writeReviewed(t, "test.csv", 6, "3,500,good,no\n", "day bad good bad\n")
	for kind, want := range map[string]mistakes.Sample{
		"classes":     {Text: "good", Label: "no", Predicted: "yes"},
		"values":      {Number: 7, Label: "500"},
		"tokens":      {Text: "day bad good bad"},
		"translation": {Text: "good\n→ no", Label: `"no"`, Predicted: `"yes"`},
	} {
		t.Run(kind, func(t *testing.T) {
			reviewOf := func(batch int) (Review, summary.Record) {
				dir := fmt.Sprint(kind, batch)
				c, err := model.Open("reviewed.star", model.Options{Args: []string{fmt.Sprintf("kind=%q", kind), fmt.Sprint("batch=", batch)}})
				must(t, err)
				result := train(t, c, dir)[0]
				snapshot, err := ReadSnapshot(rundir.Dir(dir), nil)
				must(t, err)
				reviews, err := Reviews(t.Context(), snapshot.Config, ReviewOptions{})
				must(t, err)
				return reviews[0], result
			}
			r, result := reviewOf(7)
			other, _ := reviewOf(2)
			if diff := cmp.Diff(r, other, cmpopts.EquateApprox(1e-4, 1e-6)); diff != "" {
				t.Errorf("batches of 2 give another review:\n%s", diff)
			}
			got := r.Worst[0]
			if got.Number != want.Number || !strings.HasPrefix(got.Text, want.Text) || !strings.HasPrefix(got.Label, want.Label) || !strings.HasPrefix(got.Predicted, want.Predicted) {
				t.Errorf("the worst is %+v, want %+v", got, want)
			}
			// All seven samples are kept, so their mean is the split's.
			var sum, weight float64
			for _, s := range r.Worst {
				tokens := 1.0
				if kind == "tokens" {
					tokens += float64(len(strings.Fields(s.Text)))
				}
				sum, weight = sum+tokens*s.Error, weight+tokens
			}
			evaluated := result.Loss
			if kind == "values" {
				evaluated, _ = result.Metric("mae")
			}
			if len(r.Worst) != 7 || math.Abs(sum/weight-evaluated) > 1e-4*evaluated {
				t.Errorf("%d samples have a mean error of %v, want 7 and %v", len(r.Worst), sum/weight, evaluated)
			}
		})
	}
}
