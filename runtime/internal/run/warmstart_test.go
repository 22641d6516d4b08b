package run

import (
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime/internal/model"
)

func TestAWarmStartLoadsWhatItsRulesSay(t *testing.T) {
	tinyrun.Enter(t)
	train(t, open(t, "tiny.star"), "source")
	still := []string{"layers[0].name=first", "train.learning_rate=0", "train.max_steps=1"}
	train(t, open(t, "tiny.star", still...), "cold")
	const rules = `train.warm_start=[WarmStart(source = "source", exclude = ["^output/w"], rename = [("^first/(.*)", "conv2d_0/${1}")])]`
	train(t, open(t, "tiny.star", append(still, rules)...), "warm")
	source, cold, warm := tensorsIn(t, "source"), tensorsIn(t, "cold"), tensorsIn(t, "warm")
	for name, want := range map[string][]float32{"first/w": source["conv2d_0/w"], "output/b": source["output/b"], "output/w": cold["output/w"]} {
		if len(want) == 0 || !slices.Equal(warm[name], want) {
			t.Errorf("%s: got %v, want %v", name, warm[name], want)
		}
	}
}

func TestAWarmStartTakesAndStartsMovingAverages(t *testing.T) {
	tinyrun.Enter(t)
	const ema = "train.ema_decay=0.5"
	want := train(t, open(t, "tiny.star", ema, "layers[1]=Dropout(rate = 0.1)"), "source")[0].Loss
	for logdir, same := range map[string]bool{"True": true, "False": false} {
		e := open(t, "tiny.star", ema, "layers[1]=Dropout(rate = 0.1)", "train.learning_rate=0", "train.max_steps=1",
			`train.warm_start=[WarmStart(source = "source", use_ema = `+logdir+`)]`)
		if got := train(t, e, logdir)[0].Loss; (got-want < 1e-6 && want-got < 1e-6) != same {
			t.Errorf("use_ema = %s: got the loss %v, and the source has %v", logdir, got, want)
		}
	}
}

func TestAResumeNeedsNoSource(t *testing.T) {
	tinyrun.Enter(t)
	train(t, open(t, "tiny.star"), "source")
	const warm = `train.warm_start=[WarmStart(source = "source")]`
	train(t, open(t, "tiny.star", warm), "unbroken")
	train(t, open(t, "tiny.star", warm, "train.max_steps=7"), "run")
	must(t, os.RemoveAll("source"))
	train(t, open(t, "tiny.star", warm), "run")
	tinyrun.Same(t, "unbroken", "run")
}

func TestAWarmStartKeepsTheSourcesVocabulary(t *testing.T) {
	train(t, enterText(t, "lines", "lstm"), "source")
	must(t, os.WriteFile("text.txt", []byte("b a\nb b\n"), 0o666))
	source, err := os.ReadFile("source/vocabulary.json")
	must(t, err)
	for logdir, same := range map[string]bool{"True": true, "False": false} {
		train(t, openLines(t, "lstm", `train.warm_start=[WarmStart(source = "source", include = ["lstm"], use_vocabulary = `+logdir+`)]`), logdir)
		if got, err := os.ReadFile(logdir + "/vocabulary.json"); err != nil || slices.Equal(got, source) != same {
			t.Errorf("use_vocabulary = %s: got %s (%v), and the source has %s", logdir, got, err, source)
		}
	}
}

func TestAWarmStartGoesByRolesAndNotByNames(t *testing.T) {
	tinyrun.Enter(t)
	must(t, os.WriteFile("named.star", []byte(`
load("tiny.star", tiny = "experiment")

def _scale(p, scope, x):
    return x * scope.weight("ema", [x.shape[-1]])

Scale = layer(doc = "Scales.", forward = _scale)
experiment = tiny().copy(layers = [Flatten(), Scale(name = "scale"), Dense(name = "optimizer", units = 3)])
`), 0o666))
	train(t, open(t, "named.star"), "source")
	train(t, open(t, "named.star", "train.learning_rate=0", "train.max_steps=1", `train.warm_start=[WarmStart(source = "source")]`), "warm")
	source, warm := tensorsIn(t, "source"), tensorsIn(t, "warm")
	for _, name := range []string{"scale/ema", "optimizer/w", "optimizer/b"} {
		if len(source[name]) == 0 || !slices.Equal(warm[name], source[name]) {
			t.Errorf("%s: got %v, want %v", name, warm[name], source[name])
		}
	}
}

func TestATablesWarmStartMatchesClassesAndColumnsByName(t *testing.T) {
	t.Chdir(t.TempDir())
	rows := []byte("a,b,y\n")
	for i := range 40 {
		rows = fmt.Appendf(rows, "%d,%d,%s\n", i%7, 100*(i%5), []string{"low", "high"}[i%7/4])
	}
	must(t, os.WriteFile("t.csv", rows, 0o666))
	must(t, os.WriteFile("t.star", []byte(`
def experiment(features = ["a", "b"], classes = ["low", "high"]):
    rows = Table(file_pattern = "t.csv", label = "y", features = features, classes = classes)
    return Classifier(input = {"train": rows, "test": rows}, layers = [Dense(units = 5)], num_classes = 2, train = Train(max_steps = 30, learning_rate = 0.05))
`), 0o666))
	want := train(t, open(t, "t.star"), "source")[0].Loss
	swapped, err := model.Open("t.star", model.Options{
		Args: []string{`features=["b", "a"]`, `classes=["high", "low"]`},
		Sets: []string{"train.learning_rate=0", "train.max_steps=1", `train.warm_start=[WarmStart(source = "source")]`},
	})
	must(t, err)
	if got := train(t, swapped, "warm")[0].Loss; !(math.Abs(got-want) < 1e-6) || want > 0.3 {
		t.Errorf("got the loss %v, want the source's, %v, which has learned", got, want)
	}
}
