package run

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
)

const translator = `load("@lingo//models/transformer.star", "transformer")

def experiment(rows = 6):
    words = TextFeature(tokenizer = WordTokenizer(vocab_size = 12))
    pairs = Records(file_pattern = {"inputs": "source.txt", "labels": "target.txt"}, features = {"inputs": words, "labels": words}, batch_size = rows, bucket_upper_bound = [5])
    return transformer(
        dim = 12, depth = 1, heads = 2, hidden = 12, dropout = 0,
        input = {"train": pairs, "train_dev": pairs},
        train = Train(max_steps = 30, learning_rate = 0.2, optimizer = SGD(), ema_decay = 0.5),
        eval = Eval(interval_steps = 15, metrics = [BLEU()], decoder = Decoder(beams = 3)),
    )
`

func TestDecodingDependsOnNoRanksAndLeavesTrainingAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	var sources, targets strings.Builder
	for i := range 11 {
		fmt.Fprintln(&sources, strings.Repeat(fmt.Sprint(i%4, " "), 1+i%3))
		fmt.Fprintln(&targets, strings.Repeat(fmt.Sprint(i%4+4, " "), 1+i%4))
	}
	for name, content := range map[string]string{"e.star": translator, "source.txt": sources.String(), "target.txt": targets.String()} {
		must(t, os.WriteFile(name, []byte(content), 0o666))
	}
	config := func(ranks int, more ...string) func(...string) model.Config {
		return func(sets ...string) model.Config {
			c, err := model.Open("e.star", model.Options{Args: []string{fmt.Sprint("rows=", 6/ranks)}, Sets: append(sets, more...)})
			must(t, err)
			return c
		}
	}
	texts := func(dir string) string {
		content, err := os.ReadFile(dir + "/decoded/train_dev-00000030.txt")
		must(t, err)
		return string(content)
	}
	train(t, config(1)(), "one")
	if lines := strings.Split(texts("one"), "\n"); len(lines) != 12 || lines[0] == lines[1] {
		t.Fatalf("got the texts %q, want 11 that differ", lines)
	}
	must(t, trainTogether(t, replicasOf(t, 3, "replicas", config(3))))
	must(t, trainTogether(t, replicasOf(t, 2, "sharded", config(2, `cluster.mesh={"x": 2}`, `cluster.layout={"out": "x"}`))))
	for _, dir := range []string{"replicas", "sharded"} {
		if sameAsOne(t, rundir.Dir(dir)); texts(dir) != texts("one") {
			t.Errorf("%s decoded\n%s\nwant\n%s", dir, texts(dir), texts("one"))
		}
	}

	if train(t, config(1, `eval.final_splits=["train_dev"]`)(), "final"); texts("final") != texts("one") {
		t.Errorf("a final split was decoded as\n%s\nwant\n%s", texts("final"), texts("one"))
	}

	train(t, config(1, "eval.decoder=None", "eval.metrics=[]")(), "silent")
	if !reflect.DeepEqual(tensorsIn(t, "silent"), tensorsIn(t, "one")) {
		t.Error("decoding has changed the weights")
	}
}
