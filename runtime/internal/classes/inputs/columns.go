package inputs

import (
	"math"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/table"
)

// fittedColumns is what a Table or a TimeSeries has learned of its columns.
type fittedColumns struct {
	facts *table.Facts // nil until adopted
}

// adopt takes facts, unless they conflict with the params of n, which spec has.
func (f *fittedColumns) adopt(n *registry.Node, spec table.Spec, content []byte) error {
	facts, err := table.ParseFacts(content)
	if err != nil {
		return err
	}
	if param, had := facts.Conflict(spec); param != "" {
		got, _ := n.Params().Get(param) // it is one of n's
		return n.Errorf(param, "got %s, but training has %s; keep those in every split, so that each column means the same", params.Format(got), had)
	}
	f.facts = facts
	return nil
}

// width returns how many inputs a row becomes.
func (f *fittedColumns) width() int {
	if f.facts == nil {
		return input.UnknownSize
	}
	return f.facts.Width()
}

// LabelScale implements [input.LabelScaler].
func (f *fittedColumns) LabelScale() (mean, deviation float64) {
	if f.facts == nil || f.facts.Label.Deviation == 0 {
		return 0, 1
	}
	return f.facts.Label.Mean, f.facts.Label.Deviation
}

// needCentering reports whether float32 would round labels by more than about 1e-5 of their spread.
func needCentering(mean, deviation float64) bool {
	return deviation > 0 && math.Abs(mean) > 256*deviation
}

// encodingNotes keeps to the first file, since the cure for all is the same.
func encodingNotes(n *registry.Node, guessed []string) noted {
	if len(guessed) == 0 {
		return nil
	}
	return noted{n.Errorf("encoding", "%s", guessed[0])}
}

// emptyNotes tells of features that are missing in every row of new data.
func emptyNotes(n *registry.Node, path string, features []string) (notes noted) {
	for _, name := range features {
		notes = append(notes, n.Errorf("features", "%s has no value in its column %q, so every prediction takes that as missing", path, name))
	}
	return notes
}
