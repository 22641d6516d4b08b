package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/lingo/lingo/internal/units"
	"github.com/lingo/lingo/runtime"
)

// maxClasses is the most that a grid can show legibly. Beyond it, the page lists
// as many of the commonest mistakes.
const maxClasses = 30

// A matrix is a confusion matrix, as either Rows or Mistakes.
type matrix struct {
	Caption  string
	Upright  bool // the names are short enough to head columns unturned
	Rows     []classRow
	Mistakes []tally
}

type classRow struct {
	Name, Recall string
	Cells        []tally
}

// A tally counts the samples of one class that were taken for another, or for itself.
type tally struct {
	Label, Predicted string
	Count            int
	Shade            int // from 0 to 100, by the share of its class
	Right            bool
}

// Dark reports whether the cell needs light text.
func (t tally) Dark() bool { return t.Shade > 72 }

func newMatrix(c runtime.Confusion) matrix {
	name := func(class int) string {
		if class < len(c.Names) {
			return c.Names[class]
		}
		return strconv.Itoa(class)
	}
	sizes, all, right := map[int]int{}, 0, 0
	for o, n := range c.Counts {
		sizes[o.Label] += n
		all += n
		if o.Label == o.Predicted {
			right += n
		}
	}
	count := func(o runtime.Outcome) tally {
		t := tally{Label: name(o.Label), Predicted: name(o.Predicted), Count: c.Counts[o], Right: o.Label == o.Predicted}
		if t.Count > 0 {
			t.Shade = 8 + 92*t.Count/sizes[o.Label]
		}
		return t
	}
	m := matrix{Upright: true, Caption: fmt.Sprintf("%s at step %s: %s of %s right (%s)",
		c.Split, units.Count(int64(c.Step)), units.Count(int64(right)), units.Count(int64(all)), percent(right, all))}
	if c.Classes > maxClasses {
		for _, o := range commonestMistakes(c.Counts) {
			m.Mistakes = append(m.Mistakes, count(o))
		}
		return m
	}
	for label := range c.Classes {
		r := classRow{Name: name(label)}
		for predicted := range c.Classes {
			r.Cells = append(r.Cells, count(runtime.Outcome{Label: label, Predicted: predicted}))
		}
		r.Recall = percent(r.Cells[label].Count, sizes[label])
		m.Rows, m.Upright = append(m.Rows, r), m.Upright && len(r.Name) <= 4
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

func percent(part, whole int) string {
	if whole == 0 {
		return absent
	}
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole))
}
