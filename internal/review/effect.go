package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lingo/lingo/internal/units"
	"github.com/lingo/lingo/runtime"
)

// An Effect is what changes do to a model's costs and to its checkpoints.
type Effect struct {
	Parameters Figure `json:"parameters"`
	FLOPs      Figure `json:"flops_per_step"`
	PeakBytes  Figure `json:"peak_bytes"`
	// TotalBatch and SentBytes are nil unless a side has several ranks. FLOPs are then
	// those of one replica's batch, and bytes those of the rank that has the most.
	TotalBatch *Figure `json:"total_batch,omitempty"`
	SentBytes  *Figure `json:"sent_bytes_per_step,omitempty"`
	// CheckpointsLoad is nil if that depends on the data.
	CheckpointsLoad *bool `json:"checkpoints_load"`
	// Variables lists the variables that keep checkpoints from loading.
	Variables []Mismatch `json:"variables"`
	// TokenizerChanged means that ids stand for other text, which does so too.
	TokenizerChanged bool `json:"tokenizer_changed"`
}

// A Figure is a cost before and after. Either is nil if it is not known.
type Figure struct {
	Old *int64 `json:"old"`
	New *int64 `json:"new"`
}

// A Mismatch is a variable's shape before and after, or nil where it is absent.
// A dimension that depends on the data is -1.
type Mismatch struct {
	Name string `json:"name"`
	Old  []int  `json:"old"`
	New  []int  `json:"new"`
}

// effect returns nil unless it has both sides.
func effect(before, after *runtime.Description, vocabulary vocabularyChange) *Effect {
	if before == nil || after == nil {
		return nil
	}
	e := &Effect{TokenizerChanged: vocabulary == otherVocabulary}
	figure := func(old, current int64) Figure { return Figure{known(before, old), known(after, current)} }
	e.Parameters = figure(before.Parameters, after.Parameters)
	e.FLOPs = figure(before.FLOPsPerStep, after.FLOPsPerStep)
	e.PeakBytes = figure(before.PeakBytes, after.PeakBytes)
	if len(before.Cluster.Ranks)+len(after.Cluster.Ranks) > 0 {
		e.TotalBatch = &Figure{new(int64(before.Cluster.TotalBatch)), new(int64(after.Cluster.TotalBatch))}
		e.SentBytes = new(figure(before.SentBytes, after.SentBytes))
	}
	var inDoubt bool
	e.Variables, inDoubt = mismatches(before.Variables, after.Variables, vocabulary)
	if e.breaksCheckpoints() || !inDoubt {
		e.CheckpointsLoad = new(!e.breaksCheckpoints())
	}
	return e
}

func known(d *runtime.Description, cost int64) *int64 {
	if d.Unknown {
		return nil
	}
	return &cost
}

// mismatches merges two lists that are sorted by name. It also reports whether
// the data could give more.
func mismatches(before, after []runtime.Variable, vocabulary vocabularyChange) (all []Mismatch, inDoubt bool) {
	shape := func(v runtime.Variable) []int { return append([]int{}, v.Shape...) } // a scalar's is not nil
	all = []Mismatch{}
	for len(before)+len(after) > 0 {
		switch {
		case len(after) == 0 || len(before) > 0 && before[0].Name < after[0].Name:
			all, before = append(all, Mismatch{Name: before[0].Name, Old: shape(before[0])}), before[1:]
		case len(before) == 0 || after[0].Name < before[0].Name:
			all, after = append(all, Mismatch{Name: after[0].Name, New: shape(after[0])}), after[1:]
		default:
			switch old, current := shape(before[0]), shape(after[0]); {
			case !slices.EqualFunc(old, current, mayMatch):
				all = append(all, Mismatch{before[0].Name, old, current})
			case !slices.Equal(old, current), vocabulary != sameVocabulary && slices.ContainsFunc(old, isUnknown):
				inDoubt = true
			}
			before, after = before[1:], after[1:]
		}
	}
	return all, inDoubt
}

func isUnknown(dim int) bool { return dim < 0 }

func mayMatch(a, b int) bool { return a == b || isUnknown(a) || isUnknown(b) }

// effectLabels name the results of [Effect.words].
var effectLabels = [...]string{"parameters", "FLOPs per step", "memory", "total batch", "sent per step", "checkpoints"}

// applicable leaves out the items, of which there is one for each of effectLabels, that no outcome has words for.
func applicable[T any](items []T, outcomes []outcome) (kept []T) {
	for i, item := range items {
		if slices.ContainsFunc(outcomes, func(o outcome) bool { return o.words()[i] != "" }) {
			kept = append(kept, item)
		}
	}
	return kept
}

func (e *Effect) words() [len(effectLabels)]string {
	verdict := "?"
	if e.breaksCheckpoints() {
		verdict = "no longer load"
	} else if e.CheckpointsLoad != nil {
		verdict = "still load"
	}
	bytes := func(n int64) string { return units.Scaled(n, "B") }
	return [...]string{
		e.Parameters.words(units.Count),
		e.FLOPs.words(func(n int64) string { return units.Scaled(n, "FLOP") }),
		e.PeakBytes.words(bytes),
		e.TotalBatch.words(units.Count),
		e.SentBytes.words(bytes),
		verdict,
	}
}

func (e *Effect) breaksCheckpoints() bool { return e.TokenizerChanged || len(e.Variables) > 0 }

// reason says why checkpoints no longer load.
func (e *Effect) reason() string {
	if e.TokenizerChanged {
		return "the tokenizer changed, so ids mean something else"
	}
	m := e.Variables[0]
	text := fmt.Sprintf("%s %s → %s", m.Name, shapeText(m.Old), shapeText(m.New))
	if m.Old == nil {
		text = m.Name + " is new"
	} else if m.New == nil {
		text = m.Name + " is gone"
	}
	return printable(text) + andMore(len(e.Variables)-1)
}

func shapeText(shape []int) string {
	return strings.NewReplacer(" ", ", ", "-1", "?").Replace(fmt.Sprint(shape))
}

func (f *Figure) words(spell func(int64) string) string {
	switch {
	case f == nil:
		return ""
	case f.Old == nil && f.New == nil:
		return "?"
	case f.Old == nil:
		return "? → " + spell(*f.New)
	case f.New == nil:
		return spell(*f.Old) + " → ?"
	case *f.Old == *f.New:
		return spell(*f.New) + " (same)"
	case *f.Old == 0:
		return spell(0) + " → " + spell(*f.New)
	}
	return fmt.Sprintf("%s → %s (%s)", spell(*f.Old), spell(*f.New), growth(float64(*f.New)/float64(*f.Old)))
}

func growth(ratio float64) string {
	switch percent := 100 * (ratio - 1); {
	case ratio >= 10:
		return fmt.Sprintf("×%.0f", ratio)
	case ratio >= 2:
		return fmt.Sprintf("×%.2f", ratio)
	case percent > -0.05 && percent < 0.05:
		return "under 0.1%"
	default:
		return fmt.Sprintf("%+.1f%%", percent)
	}
}
