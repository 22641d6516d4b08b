package textmetric

import (
	"regexp"
	"strings"
	"sync"

	"github.com/lingo/lingo/runtime/internal/learner/metric"
)

// WordErrorRate is the usual measure of transcripts.
type WordErrorRate struct {
	metric.Base `doc:"The words that must be substituted, deleted or inserted to mend the decoded text, over the words of the references, as jiwer computes it. Less is better."`
}

// MoreIsBetter implements [Metric].
func (*WordErrorRate) MoreIsBetter() bool { return false }

// Statistics are the edits, and the words of the reference.
func (*WordErrorRate) Statistics(hypothesis, reference string) []float64 {
	want := spacedWords(reference)
	return []float64{float64(editDistance(spacedWords(hypothesis), want, 1)), float64(len(want))}
}

// Score implements [Metric].
func (*WordErrorRate) Score(sum []float64) float64 { return sum[0] / max(sum[1], 1) }

var spaces = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\t-\r\x1c-\x1f\x{85}\pZ]{2,}| `) })

// spacedWords splits as jiwer does, for which one tab or line end alone parts no words.
func spacedWords(text string) []string {
	if text = strings.TrimFunc(text, isSpace); text == "" {
		return nil
	}
	return spaces().Split(text, -1)
}

// editDistance is Levenshtein's, with a cost of its own for a substitution.
func editDistance(a, b []string, substitution int) int {
	row := make([]int, len(b)+1) // from the words of a so far, to each start of b
	for j := range row {
		row[j] = j
	}
	for i, word := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j, other := range b {
			if word != other {
				diagonal += substitution
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// ExactMatch is the accuracy of whole texts.
type ExactMatch struct {
	metric.Base `doc:"The share of samples whose decoded text is the reference, apart from white space at either end."`
	Lowercase   bool `param:"lowercase" affects:"evaluation" doc:"Ignores letter case."`
}

// MoreIsBetter implements [Metric].
func (*ExactMatch) MoreIsBetter() bool { return true }

// Statistics are 1 for a match or else 0, and 1.
func (e *ExactMatch) Statistics(hypothesis, reference string) []float64 {
	if e.Lowercase {
		hypothesis, reference = lower(hypothesis), lower(reference)
	}
	if strings.TrimFunc(hypothesis, isSpace) == strings.TrimFunc(reference, isSpace) {
		return []float64{1, 1}
	}
	return []float64{0, 1}
}

// Score implements [Metric].
func (*ExactMatch) Score(sum []float64) float64 { return sum[0] / sum[1] }
