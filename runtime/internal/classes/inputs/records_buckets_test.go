package inputs_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
)

// openPairs opens aligned lines as a Seq2Seq does.
func openPairs(t *testing.T, sources, targets []string, arguments, feature string) input.Source {
	t.Helper()
	files := project{"a.txt": strings.Join(sources, "\n") + "\n", "b.txt": strings.Join(targets, "\n") + "\n"}
	m, err := files.fitExperiment(t, fmt.Sprintf(`TEXT = TextFeature(tokenizer = BYTES, %s)
train = Records(file_pattern = {"inputs": "a.txt", "labels": "b.txt"}, features = {"inputs": TEXT, "labels": TEXT}, %s)
experiment = Seq2Seq(input = {"train": train}, embedding = Embedding(dim = 2), decoder = [CrossAttention(heads = 1)])`, feature, arguments))
	check(t, err)
	s, err := m.Tasks.Root.Input["train"].Open(input.Limits{Translation: true})
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func TestEachSideOfATranslationHasAnEnd(t *testing.T) {
	got := stored(t, openPairs(t, []string{"one", "", "seventeen"}, []string{"eins", "nichts", ""}, "batch_size = 4", "max_length = 6"))
	equal(t, bytesOf(got["inputs"]), []string{"one\n", "\n", "seven\n"})
	equal(t, bytesOf(got["labels"]), []string{"eins\n", "nicht\n", "\n"})
}

func TestABudgetOfTokensLeavesOneShortBatch(t *testing.T) {
	const budget = 120
	random := rand.New(rand.NewPCG(1, 2))
	var sources, targets []string
	for i := range 300 {
		sources, targets = append(sources, fmt.Sprint(i, strings.Repeat("a", random.IntN(40)))), append(targets, strings.Repeat("b", random.IntN(30)))
	}
	s := openPairs(t, sources, targets, fmt.Sprint("batch_tokens = ", budget), "")
	check(t, s.Start(input.Pass{Training: true, Seed: 3}))
	var full []bool
	for b := (input.Batch{}); s.Read(&b) == nil; {
		longer := max(b.Features[0].Shape[1], b.Features[2].Shape[1])
		if b.Samples*longer > budget {
			t.Errorf("got %d rows of %d tokens", b.Samples, longer)
		}
		full = append(full, b.Samples == budget/longer)
	}
	if len(full) != s.Size().Batches || slices.Contains(full[:len(full)-1], false) {
		t.Errorf("got these full batches, want %d in all, of which only the last may be short: %v", s.Size().Batches, full)
	}
	got, _ := pass(t, s, input.Pass{Training: true, Seed: 3})
	seen := strings.Fields(strings.Join(bytesOf(got["inputs"]), ""))
	equal(t, slices.Sorted(slices.Values(seen)), slices.Sorted(slices.Values(sources)))
}

func TestASummaryIsNotPaddedToTheLengthOfItsArticle(t *testing.T) {
	s := openPairs(t, []string{strings.Repeat("a", 127)}, []string{strings.Repeat("b", 20)}, "batch_tokens = 500", "")
	var b input.Batch
	check(t, s.Start(input.Pass{}))
	check(t, s.Read(&b))
	equal(t, [][]int{b.Features[0].Shape, b.Features[2].Shape}, [][]int{{1, 128}, {1, 32}})
}

func TestEvaluationReportsASingleLineThatIsTooLong(t *testing.T) {
	lines := slices.Repeat([]string{"ab"}, 200)
	s := openPairs(t, lines, append(lines[1:200:200], "too long a line"), "batch_tokens = 50, bucket_upper_bound = [4]", "")
	if err := s.(feed.Skipper).EvalSkips(); err == nil || !strings.Contains(err.Error(), "skips 1 of the 200 rows") {
		t.Errorf("got %v", err)
	}
}
