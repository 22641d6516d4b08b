package mistakes

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/text"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/task"
)

// How much of a sample is put into words.
const (
	maxValues = 12
	maxRunes  = 400
)

// A row is one sample of a batch.
type row struct {
	batch      *input.Batch
	index      int
	prediction []float32
}

// feature returns the zero value if the batch has none of that name.
func (r row) feature(name string) input.Feature {
	if i := slices.IndexFunc(r.batch.Features, func(f input.Feature) bool { return f.Name == name }); i >= 0 {
		return r.batch.Features[i]
	}
	return input.Feature{}
}

func (r row) values(name string) []float32 {
	f := r.feature(name)
	if f.Data == nil {
		return nil
	}
	width := len(f.Data) / f.Shape[0]
	return f.Data[r.index*width:][:width]
}

// tokens returns the ids of a text, without its padding.
func (r row) tokens(name string) (ids []int32) {
	values := r.values(name)
	for _, lengths := range []string{input.LengthsOf(name), input.LengthsOf(input.Inputs), input.Lengths} {
		if length := r.values(lengths); length != nil {
			values = values[:int(length[0])]
			break
		}
	}
	for _, id := range values {
		ids = append(ids, int32(id))
	}
	return ids
}

// sample copies what shows a row, whose batch will be reused.
func (t *Tally) sample(r row, v verdict) Sample {
	s := Sample{Error: v.error, Number: t.Samples}
	s.Label, s.Predicted = v.spell()
	switch f := r.feature(input.Inputs); {
	case f.Vocabulary > 0 && len(f.Shape) == 2 && t.vocabulary(f.Name) != nil:
		if s.Number, s.Text = 0, t.decode(r, f.Name); task.Translates(t.task.Task) {
			s.Text += "\n→ " + t.decode(r, input.Labels)
		}
	case len(f.Shape) == 4 && slices.Contains([]int{1, 3, 4}, f.Shape[3]):
		s.Image = &engine.Tensor{Name: f.Name, Shape: slices.Clone(f.Shape[1:]), Data: slices.Clone(r.values(f.Name))}
	default:
		s.Text = spellValues(r.values(input.Inputs), model.ColumnNames(t.task.Task, input.Inputs))
	}
	return s
}

func (t *Tally) vocabulary(feature string) *text.Vocabulary {
	if own, ok := t.task.Task.(interface{ Tokenizer(string) text.Tokenizer }); ok {
		return own.Tokenizer(feature).Vocabulary()
	}
	return model.Vocabulary(t.task.Task)
}

func (t *Tally) decode(r row, feature string) string {
	runes := []rune(strings.TrimSpace(t.vocabulary(feature).Decode(r.tokens(feature))))
	if len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "…"
	}
	return string(runes)
}

// spellValues words the first few, each after its name if all have one.
func spellValues(values []float32, names []string) string {
	var words []string
	for i, x := range values[:min(len(values), maxValues)] {
		word := strconv.FormatFloat(float64(x), 'g', 5, 32)
		if len(names) == len(values) {
			word = names[i] + ": " + word
		}
		words = append(words, word)
	}
	if len(values) > maxValues {
		words = append(words, "…")
	}
	return strings.Join(words, ", ")
}

func nameOf(id int, names []string) string {
	if id >= 0 && id < len(names) {
		return names[id]
	}
	return strconv.Itoa(id)
}
