package textmetric

import (
	"math"
	"regexp"
	"strings"
	"sync"

	"github.com/lingo/lingo/runtime/internal/learner/metric"
)

// BLEU is that of Papineni et al. (2002), with sacreBLEU's exponential smoothing.
type BLEU struct {
	metric.Base `doc:"BLEU of the decoded text over the whole split, from 0 to 100, as sacreBLEU computes it."`
	Tokenize    string `param:"tokenize" choices:"13a,none,intl,char" affects:"evaluation" doc:"How text is split into words: as WMT does, at white space alone, at all of Unicode's punctuation, or into characters."`
	Lowercase   bool   `param:"lowercase" affects:"evaluation" doc:"Ignores letter case."`
}

const bleuOrder = 4

// MoreIsBetter implements [Metric].
func (*BLEU) MoreIsBetter() bool { return true }

// Statistics are the length of the reference, and for each order the hypothesis's n-grams and the right ones.
func (b *BLEU) Statistics(hypothesis, reference string) []float64 {
	got, want := b.words(hypothesis), b.words(reference)
	statistics := []float64{float64(len(want))}
	for n := 1; n <= bleuOrder; n++ {
		o := overlapOf(got, want, n)
		statistics = append(statistics, o.hypothesis, o.both)
	}
	return statistics
}

// Score implements [Metric].
func (*BLEU) Score(sum []float64) float64 {
	reference, hypothesis := sum[0], sum[1]
	logPrecision, smoothed := 0.0, 1.0
	for n := 1; n <= bleuOrder; n++ {
		total, right := sum[2*n-1], sum[2*n]
		if total == 0 || n == 1 && right == 0 {
			return 0
		}
		if right == 0 {
			smoothed /= 2
			right = smoothed
		}
		logPrecision += math.Log(right/total) / bleuOrder
	}
	logBrevity := min(0, 1-reference/hypothesis)
	return 100 * math.Exp(logBrevity+logPrecision)
}

type rule struct {
	pattern     *regexp.Regexp
	replacement string
}

// rules put spaces around punctuation, but not within numbers.
var rules = sync.OnceValue(func() map[string][]rule {
	return map[string][]rule{
		"13a": {
			{regexp.MustCompile("[{-~[-` -&(-+:-@/]"), " $0 "},
			{regexp.MustCompile(`([^0-9])([.,])`), "$1 $2 "},
			{regexp.MustCompile(`([.,])([^0-9])`), " $1 $2"},
			{regexp.MustCompile(`([0-9])(-)`), "$1 $2 "},
		},
		"intl": {
			{regexp.MustCompile(`(\PN)(\pP)`), "$1 $2 "},
			{regexp.MustCompile(`(\pP)(\PN)`), " $1 $2"},
			{regexp.MustCompile(`\pS`), " $0 "},
		},
	}
})

func (b *BLEU) words(text string) []string {
	if text = strings.TrimRightFunc(text, isSpace); b.Lowercase {
		text = lower(text)
	}
	switch b.Tokenize {
	case "char":
		return characters(text)
	case "13a":
		for _, pair := range [...][2]string{{"<skipped>", ""}, {"-\n", ""}, {"\n", " "}, {"&quot;", `"`}, {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}} {
			text = strings.ReplaceAll(text, pair[0], pair[1])
		}
		text = " " + text + " "
	}
	for _, r := range rules()[b.Tokenize] {
		text = r.pattern.ReplaceAllString(text, r.replacement)
	}
	return words(text)
}
