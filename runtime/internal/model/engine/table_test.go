package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime/input"
)

// scored is a task whose outputs are its inputs, so that a test chooses them. Its samples are five logits and a score.
const scored = `def _forward(p, scope, batch):
    x, y = batch["inputs"], batch["labels"]
    return {
        "loss": y * scope.bias("b", []), "logits": x[":", ":5"], "probabilities": nn.softmax(x[":", ":5"]), "pair": x[":", ":2"],
        "score": x[":", 5], "chosen": nn.argmax(x[":", ":5"]), "odd": y - 2 * nn.floor(y / 2), "never": 0 * y,
    }
Scored = task(doc = "Passes scores on.", forward = _forward)
data = Npy(features = "x", labels = "y", shape = [6], batch_size = 8)
experiment = Scored(input = {"test": data}, train = None, eval = Eval(metrics = [%s]))`

// oracles pairs metrics with what scikit-learn or SciPy makes of the same. No label is 3, and no prediction is 4.
var oracles = [][2]string{
	{`F1()`, `f1_score(y, chosen, average="macro")`},
	{`F1(average = "micro")`, `f1_score(y, chosen, average="micro")`},
	{`F1(average = "weighted", output = "chosen")`, `f1_score(y, chosen, average="weighted")`},
	{`F1(positive = 2)`, `f1_score(y == 2, chosen == 2)`},
	{`F1(output = "pair", label = "odd")`, `f1_score(odd, x[:, :2].argmax(1))`},
	{`F1(output = "score", label = "odd", threshold = 0.5, positive = 0)`, `f1_score(odd, score > 0.5, pos_label=0)`},
	{`Precision()`, `precision_score(y, chosen, average="macro")`},
	{`Precision(output = "pair", label = "odd")`, `precision_score(odd, x[:, :2].argmax(1))`},
	{`Recall()`, `recall_score(y, chosen, average="macro")`},
	{`Recall(output = "pair", label = "never")`, `recall_score(0 * y, x[:, :2].argmax(1))`},
	{`Matthews()`, `matthews_corrcoef(y, chosen)`},
	{`Matthews(output = "pair", label = "never")`, `matthews_corrcoef(0 * y, x[:, :2].argmax(1))`},
	{`AUC(output = "score", label = "odd")`, `roc_auc_score(odd, score)`},
	{`AUC(output = "pair", label = "odd")`, `roc_auc_score(odd, expit(x[:, 1] - x[:, 0]))`},
	{`AUC()`, `roc_auc_score(present, p[:, classes])`},
	{`AUC(output = "probabilities")`, `roc_auc_score(present, p[:, classes])`},
	{`AveragePrecision(output = "score", label = "odd")`, `average_precision_score(odd, score)`},
	{`AveragePrecision(output = "score", label = "odd", positive = 0)`, `average_precision_score(odd, -score, pos_label=0)`},
	{`AveragePrecision(positive = 3)`, `average_precision_score(y == 3, p[:, 3])`},
	{`AveragePrecision()`, `average_precision_score(present, p[:, classes])`},
	{`TopKAccuracy()`, `top_k_accuracy_score(y, x[:, :5], labels=range(5))`},
	{`TopKAccuracy(k = 1)`, `top_k_accuracy_score(y, x[:, :5], k=1, labels=range(5))`},
	{`Pearson(output = "score")`, `pearsonr(score, y)[0]`},
	{`Spearman(output = "score")`, `spearmanr(score, y)[0]`},
	{`R2(output = "score")`, `r2_score(y, score)`},
	{`R2(output = "score", label = "never")`, `r2_score(0 * y, score)`},
}

const oracleScript = `
import json, sys, warnings
import numpy as np
from scipy.special import expit, softmax
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import *
warnings.simplefilter("ignore")
x, y, formulas = json.load(sys.stdin)
x, y = np.float32(x).astype(float).reshape(-1, 6), np.array(y, dtype=int)
p, chosen, score, odd, classes = softmax(x[:, :5], axis=1), x[:, :5].argmax(1), x[:, 5], y % 2, np.unique(y)
present = y[:, None] == classes
print(json.dumps([float(eval(formula)) for formula in formulas]))
`

// scoredSamples draws each row's logits from a few, so that many scores are equal, within a row too.
func scoredSamples(n int) (x, y []float32) {
	random := rand.New(rand.NewPCG(5, 0))
	var rows [][]float32
	for range 12 {
		row := []float32{4: -9}
		for class := range 4 {
			row[class] = float32(random.IntN(4)) + float32(len(rows))/16
		}
		row[4] += random.Float32() * 7
		rows = append(rows, row)
	}
	for range n {
		label := []float32{0, 1, 2, 4}[random.IntN(4)]
		x, y = append(append(x, rows[random.IntN(len(rows))]...), label/2+float32(random.IntN(5))/2-1), append(y, label)
	}
	return x, y
}

// measure evaluates the metrics on the samples, in batches of that size.
func measure(t *testing.T, metrics string, x, y []float32, size int) ([]Metric, error) {
	t.Helper()
	e, err := New(load(t, fmt.Sprintf(scored, metrics), nil), fastest(1))
	if err != nil {
		return nil, err
	}
	defer e.Close()
	v := e.Evaluate(Progress{})
	for from := 0; from < len(y); from += size {
		n := min(size, len(y)-from)
		if err := v.Add(&input.Batch{Samples: n, Features: []input.Feature{
			{Name: input.Inputs, Shape: []int{n, 6}, Data: x[6*from:][:6*n]}, {Name: input.Labels, Shape: []int{n}, Data: y[from:][:n]},
		}}); err != nil {
			return nil, err
		}
	}
	all, err := v.Metrics()
	return slices.DeleteFunc(all, func(m Metric) bool { return m.Name == "loss" }), err
}

func TestMetricsEqualScikitLearnsForAnyBatching(t *testing.T) {
	python := testenv.Python(t, "sklearn", "scipy")
	x, y := scoredSamples(101)
	var metrics, formulas []string
	for i, pair := range oracles {
		metrics, formulas = append(metrics, fmt.Sprintf(`%s.set(name = "m%d")`, pair[0], i)), append(formulas, pair[1])
	}
	request, _ := json.Marshal([]any{x, y, formulas})
	cmd := exec.CommandContext(t.Context(), python, "-c", oracleScript)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(request), os.Stderr
	reply, err := cmd.Output()
	var want []float64
	if err != nil || json.Unmarshal(reply, &want) != nil {
		t.Fatalf("got %s, %v", reply, err)
	}
	for _, size := range []int{1, 8, 101} {
		got, err := measure(t, strings.Join(metrics, ", "), x, y, size)
		if err != nil || len(got) != len(oracles) {
			t.Fatalf("got %v, %v", got, err)
		}
		for i, m := range got {
			if !(math.Abs(m.Value()-want[i]) <= 1e-6) {
				t.Errorf("%s in batches of %d: got %v, want %v", oracles[i][0], size, m.Value(), want[i])
			}
		}
	}
}

func TestMetricsThatAreUndefined(t *testing.T) {
	x, y := scoredSamples(20)
	x[0] = float32(math.NaN())
	got, err := measure(t, `AUC(), AUC(name = "one_class", output = "score", label = "never"), Pearson(output = "score", label = "never")`, x, y, 8)
	if err != nil || len(got) != 3 || slices.ContainsFunc(got, func(m Metric) bool { return !math.IsNaN(m.Value()) }) {
		t.Errorf("got %v, %v, want three that are not numbers", got, err)
	}
}

func TestMetricsThatDoNotFit(t *testing.T) {
	x, y := scoredSamples(20)
	for metrics, want := range map[string]string{
		`F1(output = "logit")`:                    `no output "logit"`,
		`F1(label = "label")`:                     `no feature or output "label"`,
		`F1(output = "score")`:                    "set threshold if that is a score",
		`F1(output = "score", average = "macro")`: "if the output is a score, set threshold",
		`F1(threshold = 0)`:                       "is for an output of one number",
		`F1(positive = 5)`:                        "the output has 5 classes",
		`AUC(output = "score")`:                   "want a class: a whole number from 0 and below 2",
		`TopKAccuracy(output = "score")`:          "want a score for each class",
		`Pearson()`:                               "want one quantity",
		`R2(label = "logits")`:                    "want one value for each sample",
	} {
		if _, err := measure(t, metrics, x, y, 8); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "exp.star:9:") {
			t.Errorf("%s: got %v, want an error with %q", metrics, err, want)
		}
	}
}
