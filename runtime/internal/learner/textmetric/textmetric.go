// Package textmetric has the metrics that compare decoded text with references. Their
// formulas and defaults are those of sacreBLEU, rouge-score and jiwer.
package textmetric

import (
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/learner/metric"
)

func init() {
	registry.Register(BLEU{Base: metric.Base{Name: "bleu"}, Tokenize: "13a"})
	registry.Register(ChrF{Base: metric.Base{Name: "chrf"}, CharOrder: 6, Beta: 2})
	registry.Register(ROUGE{Base: metric.Base{Name: "rouge"}, Variant: "L"})
	registry.Register(WordErrorRate{Base: metric.Base{Name: "word_error_rate"}})
	registry.Register(ExactMatch{Base: metric.Base{Name: "exact_match"}})
}

// A Metric is an item of eval.metrics that is measured on decoded text.
type Metric interface {
	metric.Metric
	// Statistics returns those of one sample. They are equally many for each, and add up over samples.
	Statistics(hypothesis, reference string) []float64
	// Score works the metric out from the sum of the statistics of at least one sample.
	Score(sum []float64) float64
}

// Measure scores at least one hypothesis, each against its reference.
func Measure(m Metric, hypotheses, references []string) float64 {
	sum := m.Statistics(hypotheses[0], references[0])
	for i := 1; i < len(hypotheses); i++ {
		for j, x := range m.Statistics(hypotheses[i], references[i]) {
			sum[j] += x
		}
	}
	return m.Score(sum)
}

// isSpace is Python's, which includes the four separators of ASCII.
func isSpace(r rune) bool { return unicode.IsSpace(r) || '\x1c' <= r && r <= '\x1f' }

func words(text string) []string { return strings.FieldsFunc(text, isSpace) }

func characters(text string) []string { return strings.Split(strings.Join(words(text), ""), "") }

// lower is Python's, which knows the final sigma.
func lower(text string) string { return cases.Lower(language.Und).String(text) }

// An overlap counts the n-grams of one order in a hypothesis, in its reference, and in both.
type overlap struct{ hypothesis, reference, both float64 }

func overlapOf(hypothesis, reference []string, n int) (o overlap) {
	unmatched := map[string]int{}
	for i := n; i <= len(reference); i++ {
		unmatched[strings.Join(reference[i-n:i], " ")]++
		o.reference++
	}
	for i := n; i <= len(hypothesis); i++ {
		if gram := strings.Join(hypothesis[i-n:i], " "); unmatched[gram] > 0 {
			unmatched[gram]--
			o.both++
		}
		o.hypothesis++
	}
	return o
}

// fScore weighs recall beta times as much as precision.
func fScore(precision, recall, beta float64) float64 {
	if precision+recall == 0 {
		return 0
	}
	return (1 + beta*beta) * precision * recall / (beta*beta*precision + recall)
}
