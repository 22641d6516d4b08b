package run

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
)

// tagger has two texts of different lengths. Its labels go with the one that is not its inputs.
const tagger = `load("@lingo//optimizers/lion.star", "Lion")

def _forward(p, scope, batch):
    logits = scope.call(p.words, batch["words"])
    logits += 0.1 * scope.normal("noise", logits.shape)
    scope.metric("odd", batch["labels"])
    scope.metric("starts", batch["words/word_starts"])
    return {"loss": nn.cross_entropy(logits, batch["labels"]), "weight": batch["words/word_starts"], "logits": logits}

Tagger = task(fields = {"words": field([layer])}, forward = _forward)
Tag = transform(apply = lambda p, row: dict(row, labels = [len(word) % 2 for word in row["words"].split()]))
text = TextFeature(tokenizer = ByteTokenizer())
features = {"inputs": text, "words": text, "labels": ClassFeature(per_word_of = "words")}
experiment = Tagger(
    input = {split: Records(file_pattern = split + ".csv", transforms = [Tag()], features = features, batch_size = 1) for split in ["train", "test"]},
    words = [Embedding(dim = 2)],
    eval = Eval(metrics = [F1(), AUC()]),
    train = Train(max_epochs = 2, learning_rate = 0.01, optimizer = Lion(), summary_interval_steps = 1),
)`

// enterTagger returns a function that opens it with batches of so many rows, and the shares
// of the test split's tokens that are tagged odd, and that start a word.
func enterTagger(t *testing.T) (withRows func(int) func(...string) model.Config, odd, starts float64) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("tagger.star", []byte(tagger), 0o600))
	random := rand.New(rand.NewPCG(1, 2))
	for _, split := range []string{"train", "test"} {
		content, tokens := "inputs,words\n", 0.0
		odd, starts = 0, 0
		for range 23 {
			var words []string
			for i := range 1 + random.IntN(4) {
				letters := 1 + random.IntN(4)
				words = append(words, strings.Repeat(string(rune('a'+random.IntN(6))), letters))
				size := float64(letters + min(i, 1)) // a space goes with the word after it
				tokens, odd, starts = tokens+size, odd+size*float64(letters%2), starts+1
			}
			content += strings.Repeat("x", 1+random.IntN(12)) + "," + strings.Join(words, " ") + "\n"
		}
		must(t, os.WriteFile(split+".csv", []byte(content), 0o600))
		odd, starts = odd/tokens, starts/tokens
	}
	return func(rows int) func(...string) model.Config {
		return func(sets ...string) model.Config {
			return open(t, "tagger.star", append(sets, fmt.Sprint("input.train.batch_size=", rows), fmt.Sprint("input.test.batch_size=", rows))...)
		}
	}, odd, starts
}

func TestValuesForEachTokenHaveThePaddingOfTheirText(t *testing.T) {
	withRows, odd, starts := enterTagger(t)
	result := train(t, withRows(6)(), "one")[0]
	for name, want := range map[string]float64{"odd": odd, "starts": starts} {
		if got, _ := result.Metric(name); !(math.Abs(got-want) < 1e-6) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestReplicasTrainADeclaredTaskOnRecordsAsOneProcessDoes(t *testing.T) {
	withRows, _, _ := enterTagger(t)
	want := train(t, withRows(6)(), "one")[0]
	must(t, trainTogether(t, replicasOf(t, 3, "three", func(sets ...string) model.Config {
		return withRows(2)(append(sets, "train.max_epochs=1")...)
	})))
	must(t, trainTogether(t, replicasOf(t, 3, "three", withRows(2))))
	records, err := rundir.Dir("three").Records()
	must(t, err)
	got := records[len(records)-1]
	if got.Step != want.Step || !(math.Abs(got.Loss-want.Loss) <= 1e-5) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for _, name := range []string{"num_samples", "odd", "f1", "auc"} {
		mine, _ := got.Metric(name)
		if theirs, ok := want.Metric(name); !ok || !(math.Abs(mine-theirs) <= 1e-5) {
			t.Errorf("%s: got %v, want %v", name, mine, theirs)
		}
	}
}
