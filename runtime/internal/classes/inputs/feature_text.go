package inputs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/data/text"
)

// maxTokens is the greatest length that float32 tells from the next.
const maxTokens = 1 << 24

// TextFeature reads text.
type TextFeature struct {
	featureBase `doc:"Token ids, as [batch, time], with their lengths as NAME/lengths. The tokenizer gets the cell as it is stored, or a list of words joined by spaces. An empty text is one line end."`
	Tokenizer   text.Tokenizer `param:"tokenizer,required" affects:"model" doc:"Turns the text into ids. Features with equal tokenizers share one vocabulary, and every split must have the same."`
	MaxLength   *int           `param:"max_length" min:"1" max:"16777216" doc:"Keeps only this many tokens from the start of a longer text. None keeps them all."`
	MaskToken   bool           `param:"mask_token" affects:"model" doc:"Adds an id that no text has, for masked language modelling. The batch has it as NAME/mask_id, of shape [batch]."`

	tagged bool // a ClassFeature has a class for each of its words
}

func init() { registry.Register(TextFeature{}) }

func (f *TextFeature) predictsNext(limits input.Limits) bool {
	return limits.NextTokens && f.name == input.Inputs
}

func (f *TextFeature) layout(rows, time int, limits input.Limits) []input.Feature {
	vocabulary := f.Tokenizer.Size()
	if f.MaskToken && vocabulary != input.UnknownVocabulary {
		vocabulary++
	}
	layout := []input.Feature{
		{Name: f.name, Shape: []int{rows, time}, Vocabulary: vocabulary},
		{Name: input.LengthsOf(f.name), Shape: []int{rows}},
	}
	if f.predictsNext(limits) {
		layout = append(layout, input.Feature{Name: input.Labels, Shape: []int{rows, time}, Vocabulary: vocabulary})
	}
	if f.MaskToken {
		layout = append(layout, input.Feature{Name: input.MaskIDOf(f.name), Shape: []int{rows}})
	}
	if f.tagged {
		layout = append(layout, input.Feature{Name: input.WordStartsOf(f.name), Shape: []int{rows, time}, Vocabulary: 2})
	}
	return layout
}

func (f *TextFeature) encode(s *sample, cell rows.Value, limits input.Limits) error {
	content, ids, err := f.tokenize(cell)
	if err != nil {
		return err
	}
	var next []int32
	if end := f.Tokenizer.Vocabulary().EndOfLine(); f.predictsNext(limits) {
		ids = slices.Concat([]int32{end}, ids, []int32{end})
		ids, next = ids[:len(ids)-1], truncated(f, ids[1:])
	} else if len(ids) == 0 { // there would be nothing to pool, or to attend to
		ids = append(ids, end)
	}
	if ids = truncated(f, ids); len(ids) > maxTokens {
		return fmt.Errorf("has %d tokens, want at most %d; set max_length", len(ids), maxTokens)
	}
	s.length = max(s.length, len(ids))
	put(s, ids...)
	put(s, len(ids))
	if next != nil {
		put(s, next...)
	}
	if f.MaskToken {
		put(s, f.Tokenizer.Size())
	}
	if f.tagged {
		_, starts := f.Tokenizer.Vocabulary().Align(content, ids, wordsOf(cell, content))
		put(s, starts...)
	}
	return nil
}

func truncated[T any](f *TextFeature, tokens []T) []T {
	if f.MaxLength == nil {
		return tokens
	}
	return tokens[:min(len(tokens), *f.MaxLength)]
}

func (f *TextFeature) tokenize(cell rows.Value) (content string, ids []int32, err error) {
	if content, err = textOf(cell); err == nil {
		ids, err = f.Tokenizer.Vocabulary().Append(nil, []byte(content))
	}
	return content, ids, err
}

func textOf(cell rows.Value) (string, error) {
	items := []rows.Value{cell}
	if cell.Kind == rows.List {
		items = cell.Items
	}
	words := make([]string, len(items))
	for i, item := range items {
		if !item.IsScalar() || item.Kind == rows.Null || item.Kind == rows.Bytes {
			return "", fmt.Errorf("got %s, want text; mend or drop the row in a transform", item.Describe())
		}
		words[i] = item.String()
	}
	return strings.Join(words, " "), nil
}

// wordsOf returns where in a cell's text its words are: the items of a list, or else what white space separates.
func wordsOf(cell rows.Value, content string) []text.Span {
	if cell.Kind != rows.List {
		return text.Words(content)
	}
	words, at := make([]text.Span, len(cell.Items)), 0
	for i, item := range cell.Items {
		words[i] = text.Span{From: at, To: at + len(item.String())}
		at = words[i].To + 1
	}
	return words
}
