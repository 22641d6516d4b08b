package textmetric

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
)

// corpora returns hypotheses and references, the first made of the second by a few edits.
func corpora() [][2][]string {
	parts := strings.Split("the |the |a |cat |Cat |sat |on |mat|. |, |3.5|1,000|7-|-\n|\n|\t|  |\u00a0|\x1c|&amp;|&quot;|&amp;lt;|<skipped>|(|)|it's |“so” |€|¿qué? |ΟΔΟΣ |οδος |İ|猫|。|½|/|_", "|")
	random := rand.New(rand.NewPCG(1, 2))
	part := func() string { return parts[random.IntN(len(parts))] }
	all := [][2][]string{{{""}, {"a b"}}, {{"a b"}, {""}}, {{""}, {""}}, {{"w x y z"}, {"a b c d"}}, {{"a b c d"}, {"a b c d"}}, {{"a c b d e"}, {"a b c d"}}}
	for _, size := range append(slices.Repeat([]int{1, 2}, 40), 200) {
		var corpus [2][]string
		for range size {
			var hypothesis, reference string
			for range random.IntN(30) {
				next := part()
				reference += next
				hypothesis += []string{"", part(), next + part(), next}[min(random.IntN(12), 3)]
			}
			corpus = [2][]string{append(corpus[0], hypothesis), append(corpus[1], reference)}
		}
		all = append(all, corpus)
	}
	return all
}

func TestAgainstTheUsualPrograms(t *testing.T) {
	metrics := map[string]Metric{
		"bleu 13a": &BLEU{Tokenize: "13a"}, "bleu none": &BLEU{Tokenize: "none"}, "bleu intl": &BLEU{Tokenize: "intl"}, "bleu char": &BLEU{Tokenize: "char"},
		"bleu lowercase": &BLEU{Tokenize: "13a", Lowercase: true},
		"chrf":           &ChrF{CharOrder: 6, Beta: 2}, "chrf++": &ChrF{CharOrder: 4, WordOrder: 2, Beta: 3, Lowercase: true},
		"rouge1": &ROUGE{Variant: "1"}, "rouge2": &ROUGE{Variant: "2"}, "rougeL": &ROUGE{Variant: "L"},
		"wer": &WordErrorRate{},
	}
	all := corpora()
	job, _ := json.Marshal(all)
	command := exec.Command(testenv.Python(t, "sacrebleu", "rouge_score", "jiwer"), "testdata/oracle.py")
	command.Stdin, command.Stderr = bytes.NewReader(job), t.Output()
	var want []map[string]float64
	if out, err := command.Output(); err != nil || json.Unmarshal(out, &want) != nil || len(want) != len(all) {
		t.Fatalf("the oracle printed %.200q: %v", out, err)
	}
	for name, m := range metrics {
		for i, corpus := range all {
			if got := Measure(m, corpus[0], corpus[1]); !(math.Abs(got-want[i][name]) < 1e-9) {
				t.Errorf("%s of %.80q: got %v, want %v", name, corpus, got, want[i][name])
				break
			}
		}
	}
}

func TestExactMatch(t *testing.T) {
	hypotheses, references := []string{" yes\n", "Yes", "y es", ""}, []string{"yes", "yes", "yes", "yes"}
	for lowercase, want := range map[bool]float64{false: 0.25, true: 0.5} {
		if got := Measure(&ExactMatch{Lowercase: lowercase}, hypotheses, references); got != want {
			t.Errorf("lowercase %v: got %v, want %v", lowercase, got, want)
		}
	}
}
