package inputs

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
)

// MixedInput draws from several inputs without end.
type MixedInput struct {
	input.PortionBase `doc:"Samples at random from weighted sources, each with its own epochs. A portion is taken of each source. It is endless: training needs max_steps, and evaluation num_samples or samples_per_summary."`
	Sources           []WeightedInput `param:"sources,required" minlen:"1" doc:"The sources. All must give images of one shape, or text with one tokenizer."`
	WithinBatch       bool            `param:"use_within_batch_mixing" doc:"Picks a source for each sample. Otherwise each batch comes from one source."`
}

// WeightedInput is a source of a [MixedInput].
type WeightedInput struct {
	registry.Node `doc:"A source of a MixedInput."`
	Input         input.Input `param:"input,required" doc:"The data."`
	Weight        float64     `param:"weight" min:"0" doc:"The probability of picking this source, relative to the other weights."`
	Filter        string      `param:"bprop_variable_filter" doc:"A regular expression. This source's batches give no gradient to variables whose names do not contain a match. Empty matches all."`
}

func init() {
	registry.Register(MixedInput{})
	registry.Register(WeightedInput{Weight: 1})
}

const filterParam = "bprop_variable_filter"

// Validate checks the filter's syntax.
func (w *WeightedInput) Validate() error {
	if _, err := regexp.Compile(w.Filter); err != nil {
		return w.Errorf(filterParam, "got %q, want a regular expression: %v", w.Filter, err)
	}
	return nil
}

// Validate checks that a source can be drawn, and that filters can have their effect. It gives the sources its portion.
func (m *MixedInput) Validate() error {
	switch total := m.totalWeight(); {
	case total == 0:
		return m.Errorf("sources", "every weight is 0; give at least one source a weight above that")
	case math.IsInf(total, 0):
		return m.Errorf("sources", "the weights have no finite sum; scale them down")
	}
	trains := m.Path() == "" || strings.HasSuffix(m.Path(), "input.train")
	for _, w := range m.Sources {
		switch {
		case w.Filter == "":
		case m.WithinBatch:
			return w.Errorf(filterParam, "cannot be used with use_within_batch_mixing, since a batch then has no one source; remove either")
		case !trains:
			return w.Errorf(filterParam, "has no effect, since only the sources of input.train itself mask gradients; remove it")
		}
	}
	if err := m.PortionBase.Validate(); err != nil || m.Portion == nil {
		return err
	}
	return givePortion(m, &m.PortionBase)
}

func (m *MixedInput) totalWeight() (total float64) {
	for _, w := range m.Sources {
		total += w.Weight
	}
	return total
}

// Parts implements [input.Composite].
func (m *MixedInput) Parts() []input.Input {
	parts := make([]input.Input, len(m.Sources))
	for i, w := range m.Sources {
		parts[i] = w.Input
	}
	return parts
}

// VariableFilters implements [input.Masker].
func (m *MixedInput) VariableFilters() []input.VariableFilter {
	if !slices.ContainsFunc(m.Sources, func(w WeightedInput) bool { return w.Filter != "" }) {
		return nil
	}
	filters := make([]input.VariableFilter, len(m.Sources))
	for i := range m.Sources {
		filters[i] = input.VariableFilter{Pattern: m.Sources[i].Filter, Node: &m.Sources[i].Node}
	}
	return filters
}

// Suits implements [input.Input]. It also checks that the sources fit together.
func (m *MixedInput) Suits(limits input.Limits) error {
	first := m.Sources[0].Input
	for _, w := range m.Sources {
		if err := w.Input.Suits(limits); err != nil {
			return err
		}
		if input.Packed(w.Input.Layouts(limits)[0]) {
			return w.Input.InputBase().Errorf("pack", "cannot be used within a MixedInput, which draws single examples; remove it")
		}
		if r, ok := w.Input.(*Records); ok && len(r.texts()) > 0 && r.fixedLength() == 0 {
			return r.Errorf("", "needs a longest text to be mixed; set max_length in each TextFeature, or bucket_upper_bound")
		}
		got, want := widest(w.Input.Layouts(limits)), widest(first.Layouts(limits))
		if got, want := spellSample(got), spellSample(want); got != want {
			return w.Errorf("input", "gives %s, but %s gives %s; mix only sources whose samples are alike", got, first.InputBase().Path(), want)
		}
		if got, want := got[0].Shape[0], want[0].Shape[0]; m.WithinBatch && got != want {
			return w.Errorf("input", "has batches of %d, but %s has batches of %d; mixing within batches needs one size for all (of buckets, the last counts)",
				got, first.InputBase().Path(), want)
		}
	}
	return nil
}

// Layouts implements [input.Input].
func (m *MixedInput) Layouts(limits input.Limits) [][]input.Feature {
	var layouts [][]input.Feature
	for _, w := range m.Sources {
		layouts = append(layouts, w.Input.Layouts(limits)...)
	}
	if m.WithinBatch {
		layouts = [][]input.Feature{widest(layouts)}
	}
	for i, layout := range layouts {
		layouts[i] = mixable(layout)
		if m.VariableFilters() != nil {
			layouts[i] = append(layouts[i], input.Feature{Name: input.SourceSelected, Shape: []int{layout[0].Shape[0], len(m.Sources)}})
		}
	}
	return layouts
}

// Open implements [input.Input].
func (m *MixedInput) Open(limits input.Limits) (input.Source, error) {
	s := &mixedSource{withinBatch: m.WithinBatch, layouts: m.Layouts(limits)}
	weight := 0.0
	for _, w := range m.Sources {
		source, err := w.Input.Open(limits)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		weight += w.Weight
		s.cursors = append(s.cursors, &cursor{base: w.Input.InputBase(), source: source})
		s.bounds = append(s.bounds, weight/m.totalWeight())
	}
	return s, nil
}

// mixable returns a layout without [input.Continues]: in a mix, the row before
// may be another source's.
func mixable(layout []input.Feature) []input.Feature {
	return slices.DeleteFunc(slices.Clone(layout), func(f input.Feature) bool { return f.Name == input.Continues })
}

// widest returns the layout with the longest rows.
func widest(layouts [][]input.Feature) []input.Feature {
	return slices.MaxFunc(layouts, func(a, b []input.Feature) int { return cmp.Compare(rowSize(&a[0]), rowSize(&b[0])) })
}

// spellSample words what sources must agree on, which leaves out the length of text.
func spellSample(layout []input.Feature) string {
	var features []string
	for _, f := range mixable(layout) {
		switch {
		case f.Vocabulary != 0 && len(f.Shape) > 1:
			features = append(features, f.Name+" of text")
		case len(f.Shape) > 1:
			features = append(features, f.Name+" of shape "+list(f.Shape[1:]))
		default:
			features = append(features, f.Name)
		}
	}
	slices.Sort(features)
	return strings.Join(features, " and ")
}
