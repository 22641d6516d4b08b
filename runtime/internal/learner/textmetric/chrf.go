package textmetric

import (
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/learner/metric"
)

// ChrF is that of Popović (2015).
type ChrF struct {
	metric.Base `doc:"The F-score of the decoded text's character n-grams over the whole split, from 0 to 100, as sacreBLEU computes it."`
	CharOrder   int     `param:"char_order" min:"1" max:"32" affects:"evaluation" doc:"The longest n-grams of characters."`
	WordOrder   int     `param:"word_order" min:"0" max:"32" affects:"evaluation" doc:"The longest n-grams of words. 2 gives chrF++."`
	Beta        float64 `param:"beta" min:"0" max:"1000" affects:"evaluation" doc:"How many times as much recall counts as precision."`
	Lowercase   bool    `param:"lowercase" affects:"evaluation" doc:"Ignores letter case."`
}

// MoreIsBetter implements [Metric].
func (*ChrF) MoreIsBetter() bool { return true }

// Statistics are an overlap for each order.
func (c *ChrF) Statistics(hypothesis, reference string) (statistics []float64) {
	if c.Lowercase {
		hypothesis, reference = lower(hypothesis), lower(reference)
	}
	add := func(split func(string) []string, orders int) {
		got, want := split(hypothesis), split(reference)
		for n := 1; n <= orders; n++ {
			o := overlapOf(got, want, n)
			if o.reference == 0 { // A reference that is too short costs no precision.
				o.hypothesis = 0
			}
			statistics = append(statistics, o.hypothesis, o.reference, o.both)
		}
	}
	add(characters, c.CharOrder)
	add(wordsAndPunctuation, c.WordOrder)
	return statistics
}

// Score implements [Metric].
func (c *ChrF) Score(sum []float64) float64 {
	var precision, recall, orders float64
	for counts := range slices.Chunk(sum, 3) {
		if o := (overlap{counts[0], counts[1], counts[2]}); o.hypothesis > 0 && o.reference > 0 {
			precision, recall, orders = precision+o.both/o.hypothesis, recall+o.both/o.reference, orders+1
		}
	}
	return 100 * fScore(precision/max(orders, 1), recall/max(orders, 1), c.Beta)
}

// wordsAndPunctuation splits one mark off each word: its last character, or else its first.
func wordsAndPunctuation(text string) (all []string) {
	const marks = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
	for _, word := range words(text) {
		switch last := len(word) - 1; {
		case last > 0 && strings.IndexByte(marks, word[last]) >= 0:
			all = append(all, word[:last], word[last:])
		case last > 0 && strings.IndexByte(marks, word[0]) >= 0:
			all = append(all, word[:1], word[1:])
		default:
			all = append(all, word)
		}
	}
	return all
}
