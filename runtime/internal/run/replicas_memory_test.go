package run

import (
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
)

func TestReplicasPackAsOneProcess(t *testing.T) {
	for name, input := range map[string]string{
		"lines":   `TextLines(file_pattern = "lines.txt", tokenizer = ByteTokenizer(), bucket_upper_bound = [12], bucket_batch_limit = [rows], pack = True)`,
		"records": `Records(file_pattern = "lines.csv", features = {"inputs": TextFeature(tokenizer = ByteTokenizer(), max_length = 12)}, batch_size = rows, pack = True)`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			var lines []byte
			for i := range 25 {
				lines = fmt.Appendf(lines, "%s\n", "abcdefgh"[i*3%8:])
			}
			must(t, os.WriteFile("lines.txt", lines, 0o666))
			must(t, os.WriteFile("lines.csv", append([]byte("inputs\n"), lines...), 0o666))
			must(t, os.WriteFile("exp.star", []byte(`def experiment(rows):
    text = `+input+`
    return LanguageModel(
        input = {"train": text, "dev": text},
        embedding = Embedding(dim = 8),
        layers = [PositionEmbedding(max_len = 12), SelfAttention(heads = 2, causal = True)],
        loss_per = "sequence",
        train = Train(max_epochs = 2, summary_interval_steps = 1, learning_rate = 0.01, optimizer = SGD()),
    )`), 0o666))
			train(t, withArg(t, "exp.star", "rows=6")(), "one")
			must(t, trainTogether(t, replicasOf(t, 3, "three", withArg(t, "exp.star", "rows=2"))))
			sameAsOne(t, rundir.Dir("three"))
		})
	}
}

func TestReplicasRoundFrozenMatricesAndSaveThemWhole(t *testing.T) {
	tinyrun.Enter(t)
	// The first matrix waits in a file, and the second is small enough to be drawn again.
	const layers = `layers=[Flatten(), Dense(name = "large", units = 256, trainable = False), Dense(units = 4), Dense(name = "small", units = 4, trainable = False)]`
	of := func(rows int, sets ...string) func(...string) model.Config {
		return imagesOf(t, rows, slices.Concat([]string{layers, "train.optimizer=SGD()", "train.learning_rate=1e-3"}, sets)...)
	}
	train(t, of(6)(), "wide")
	train(t, of(6, "frozen_dtype=int8")(), "one")
	for _, steps := range []string{"10", "20"} {
		must(t, trainTogether(t, replicasOf(t, 2, "two", of(3, "frozen_dtype=int8", "train.max_steps="+steps))))
	}
	wide, one := tensorsIn(t, "wide"), tensorsIn(t, "one")
	if slices.Equal(wide["output/w"], one["output/w"]) {
		t.Error("rounding has changed nothing")
	}
	two := tensorsIn(t, "two")
	for _, name := range []string{"large/w", "small/w"} {
		if want := wide[name]; want == nil || !slices.Equal(one[name], want) || !slices.Equal(two[name], want) {
			t.Errorf("a checkpoint has another %s than was drawn", name)
		}
	}
	for i, want := range one["output/w"] {
		if got := two["output/w"][i]; !(math.Abs(float64(got-want)) <= 1e-5) {
			t.Fatalf("two ranks have learned the weight %v, and one process %v", got, want)
		}
	}
}
