package textmetric

import (
	"strings"

	"github.com/lingo/lingo/runtime/internal/learner/metric"
)

// ROUGE is that of Lin (2004).
type ROUGE struct {
	metric.Base `doc:"The mean over samples of the decoded text's ROUGE F-measure, from 0 to 1, as rouge-score computes it without a stemmer. It sees only the letters a to z, in either case, and digits."`
	Variant     string `param:"variant" choices:"1,2,L" affects:"evaluation" doc:"What is matched: words, pairs of words, or the longest common subsequence."`
}

// MoreIsBetter implements [Metric].
func (*ROUGE) MoreIsBetter() bool { return true }

// Statistics are the sample's F-measure, and 1.
func (r *ROUGE) Statistics(hypothesis, reference string) []float64 {
	got, want := alphanumericWords(hypothesis), alphanumericWords(reference)
	var o overlap
	switch r.Variant {
	case "1":
		o = overlapOf(got, want, 1)
	case "2":
		o = overlapOf(got, want, 2)
	default:
		// Where a substitution costs as much as a deletion and an insertion, all but a longest common subsequence is edited.
		common := (len(got) + len(want) - editDistance(got, want, 2)) / 2
		o = overlap{float64(len(got)), float64(len(want)), float64(common)}
	}
	return []float64{fScore(o.both/max(o.hypothesis, 1), o.both/max(o.reference, 1), 1), 1}
}

// Score implements [Metric].
func (*ROUGE) Score(sum []float64) float64 { return sum[0] / sum[1] }

func alphanumericWords(text string) []string {
	return strings.FieldsFunc(lower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
}
