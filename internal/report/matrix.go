package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/lingo/lingo/runtime"
)

// maxClasses is the most that a grid can show legibly. Beyond it, the page lists
// as many of the commonest mistakes.
const maxClasses = 30

// A matrix is a confusion matrix, as either Names and Counts, or Mistakes.
type matrix struct {
	Right    int       `json:"right"`
	Names    []string  `json:"names,omitempty"`
	Counts   [][]int   `json:"counts,omitempty"` // by label, and then by prediction
	Mistakes []mistake `json:"mistakes,omitempty"`
}

// A mistake counts the samples of one class that were taken for another.
type mistake struct {
	Label     string `json:"label"`
	Predicted string `json:"predicted"`
	Count     int    `json:"count"`
}

func newMatrix(c runtime.Confusion) (m matrix) {
	name := func(class int) string {
		if class < len(c.Names) {
			return c.Names[class]
		}
		return strconv.Itoa(class)
	}
	for o, n := range c.Counts {
		if o.Label == o.Predicted {
			m.Right += n
		}
	}
	if c.Classes > maxClasses {
		for _, o := range commonestMistakes(c.Counts) {
			m.Mistakes = append(m.Mistakes, mistake{name(o.Label), name(o.Predicted), c.Counts[o]})
		}
		return m
	}
	for label := range c.Classes {
		counts := make([]int, c.Classes)
		for predicted := range counts {
			counts[predicted] = c.Counts[runtime.Outcome{Label: label, Predicted: predicted}]
		}
		m.Names, m.Counts = append(m.Names, name(label)), append(m.Counts, counts)
	}
	return m
}

func commonestMistakes(counts map[runtime.Outcome]int) []runtime.Outcome {
	mistakes := slices.DeleteFunc(slices.Collect(maps.Keys(counts)), func(o runtime.Outcome) bool { return o.Label == o.Predicted })
	slices.SortFunc(mistakes, func(a, b runtime.Outcome) int {
		return cmp.Or(counts[b]-counts[a], a.Label-b.Label, a.Predicted-b.Predicted)
	})
	return mistakes[:min(len(mistakes), maxClasses)]
}
