package inputs

import (
	"errors"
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
	featureBase   `doc:"Token ids, as [batch, time], with their lengths as NAME/lengths. The tokenizer gets the cell as it is stored, or a list of words joined by spaces. An empty text is one line end."`
	Tokenizer     text.Tokenizer `param:"tokenizer,required" affects:"model" doc:"Turns the text into ids. Features with equal tokenizers share one vocabulary, and every split must have the same."`
	MaxLength     *int           `param:"max_length" min:"1" max:"16777216" doc:"Cuts the end off a text that has more tokens than this, special ones included, and counts such rows. None keeps them all."`
	MaskToken     bool           `param:"mask_token" affects:"model" doc:"Gives the batch NAME/mask_id, of shape [batch], for masked language modelling. That is a published tokenizer's mask token, or else an added id that no text has."`
	Pair          string         `param:"pair" doc:"A column with a second text, which follows the first in the same row of ids. Empty means none."`
	TokenTypes    bool           `param:"token_types" doc:"Gives the batch NAME/types, of shape [batch, time], by which a model such as BERT tells the texts of a pair apart."`
	SpecialTokens bool           `param:"special_tokens" doc:"Whether the tokenizer adds its special tokens, such as [CLS] and [SEP]. One that is learned has only a line end between the texts of a pair."`
	Prompt        string         `param:"prompt" doc:"A column with the prompt that the text answers. A LanguageModel reads both, and learns only the answer and its end token, which NAME/weights marks. Empty means none."`
	Chat          bool           `param:"chat" doc:"Writes the text, and any prompt, with the tokenizer's chat template. A cell is then a list of messages, of which a LanguageModel learns the assistant's. Beside a prompt it may be text."`

	tagged bool // a ClassFeature has a class for each of its words
}

func init() { registry.Register(TextFeature{SpecialTokens: true}) }

func (f *TextFeature) predictsNext(limits input.Limits) bool {
	return limits.NextTokens && (f.name == input.Inputs || f.hasAnswers())
}

// suits refuses the params that the text's use leaves without effect.
func (f *TextFeature) suits(limits input.Limits) error {
	switch {
	case f.Pair != "" && f.tagged:
		return f.Errorf("pair", "cannot be used with a class for each word; join the two texts in a transform")
	case !f.predictsNext(limits):
	case f.Pair != "":
		return f.Errorf("pair", "cannot be used for a LanguageModel; join the two texts in a transform")
	case !f.SpecialTokens:
		return f.Errorf("special_tokens", "has no effect, since a LanguageModel's text always has a start and an end token; remove it")
	}
	return f.suitsAnswers(limits)
}

// addsMaskID reports whether the mask is an id beyond the tokenizer's.
func (f *TextFeature) addsMaskID() bool {
	_, published := f.Tokenizer.(*text.PretrainedTokenizer)
	return f.MaskToken && !published
}

func (f *TextFeature) layout(rows, time int, limits input.Limits) []input.Feature {
	vocabulary := f.Tokenizer.Size()
	if f.addsMaskID() && vocabulary != input.UnknownVocabulary {
		vocabulary++
	}
	layout := []input.Feature{
		{Name: f.name, Shape: []int{rows, time}, Vocabulary: vocabulary},
		{Name: input.LengthsOf(f.name), Shape: []int{rows}},
	}
	if f.predictsNext(limits) {
		layout = append(layout, input.Feature{Name: input.NextTokensOf(f.name), Shape: []int{rows, time}, Vocabulary: vocabulary})
		if f.hasAnswers() {
			layout = append(layout, input.Feature{Name: input.WeightsOf(f.name), Shape: []int{rows, time}, Vocabulary: 2})
		}
	}
	if f.MaskToken {
		layout = append(layout, input.Feature{Name: input.MaskIDOf(f.name), Shape: []int{rows}})
	}
	if f.TokenTypes {
		layout = append(layout, input.Feature{Name: input.TypesOf(f.name), Shape: []int{rows, time}, Vocabulary: tokenTypes})
	}
	if f.tagged {
		layout = append(layout, input.Feature{Name: input.WordStartsOf(f.name), Shape: []int{rows, time}, Vocabulary: 2})
	}
	return layout
}

// tokenTypes is one for each text of a pair.
const tokenTypes = 2

// An encoding is a row's text as the model gets it.
type encoding struct {
	ids, types []int32
	next       []int32 // a LanguageModel's labels
	weights    []int   // 1 for each of those that is of an answer, if the text has answers
	truncated  bool
	// word and starts say which word of a tagged text each token belongs to, and whether it is the first.
	word, starts []int
}

func (f *TextFeature) encode(s *sample, cell rows.Value, limits input.Limits) error {
	e, err := f.encoding(s.row, cell, limits)
	if err != nil {
		return err
	}
	if len(e.ids) > maxTokens {
		return fmt.Errorf("has %d tokens, want at most %d; set max_length", len(e.ids), maxTokens)
	}
	if e.truncated {
		if t := f.Tokenizer.Vocabulary().Pretrained(); t != nil && t.CutsStart() {
			return errors.New(`is longer than max_length, and its tokenizer's truncation_side = "left" is not implemented; raise max_length, or shorten the text in a transform`)
		}
		s.truncated = append(s.truncated, truncation{f, f.hasAnswers() && !slices.Contains(e.weights, 1)})
	}
	s.length = max(s.length, len(e.ids))
	put(s, e.ids...)
	put(s, len(e.ids))
	if f.predictsNext(limits) {
		put(s, e.next...)
	}
	if f.hasAnswers() {
		put(s, e.weights...)
	}
	if f.addsMaskID() {
		put(s, f.Tokenizer.Size())
	} else if id, ok := f.Tokenizer.Vocabulary().Special("mask"); f.MaskToken && ok {
		put(s, id)
	} else if f.MaskToken {
		return errors.New("has mask_token set, but its published tokenizer has no mask token")
	}
	if f.TokenTypes {
		if slices.ContainsFunc(e.types, func(id int32) bool { return id < 0 || id >= tokenTypes }) {
			return errors.New("has token_types set, but its tokenizer gives other types than 0 and 1, which is not implemented")
		}
		put(s, e.types...)
	}
	if f.tagged {
		put(s, e.starts...)
	}
	return nil
}

func (f *TextFeature) encoding(row rows.Row, cell rows.Value, limits input.Limits) (e encoding, err error) {
	if f.hasAnswers() {
		return f.answerEncoding(row, cell)
	}
	v := f.Tokenizer.Vocabulary()
	contents, err := f.contents(row, cell)
	texts := make([][]int32, len(contents))
	for i := 0; i < len(texts) && err == nil; i++ {
		texts[i], err = v.Append(nil, []byte(contents[i]))
	}
	if err == nil && f.tagged {
		e.word, e.starts, err = v.Align(contents[0], texts[0], wordsOf(cell, contents[0]))
	}
	if err != nil {
		return e, err
	}
	if f.predictsNext(limits) {
		all := slices.Concat([]int32{v.StartOfLine()}, texts[0], []int32{v.EndOfLine()})
		e.ids, e.next = truncated(f, all[:len(all)-1]), truncated(f, all[1:])
		e.truncated = len(e.ids) < len(all)-1
		e.spread(1, len(e.ids)-1)
		return e, nil
	}
	frame, before, added := text.Join, 0, 0
	if f.SpecialTokens {
		frame = v.Frame
		before, added = v.Margins(len(texts))
	}
	var end []int32
	if limits.Translation && slices.Contains(sides[:], f.name) {
		// A source or a target gets an end token, unless its special tokens have one.
		if framed, _ := frame([]int32{-1}); framed[len(framed)-1] != v.EndOfLine() {
			end, added = []int32{v.EndOfLine()}, added+1
		}
	}
	if f.MaxLength != nil {
		if *f.MaxLength <= added {
			return e, fmt.Errorf("has a max_length of %d, which leaves no room beside the %d special tokens; raise it", *f.MaxLength, added)
		}
		e.truncated = text.Truncate(texts, *f.MaxLength-added)
	}
	e.ids, e.types = frame(texts...)
	if e.ids = append(e.ids, end...); len(e.ids) == 0 { // there would be nothing to pool, or to attend to
		e.ids = append(e.ids, v.EndOfLine())
	}
	e.spread(before, len(texts[0]))
	return e, nil
}

// spread moves the words of a text's first tokens to where those are among the ids.
// A special token goes with the nearest word, and starts none.
func (e *encoding) spread(before, kept int) {
	if len(e.word) == 0 || kept == 0 {
		e.word, e.starts = nil, nil
		return
	}
	after := len(e.ids) - before - kept
	e.word = slices.Concat(make([]int, before), e.word[:kept], slices.Repeat(e.word[kept-1:kept], after))
	e.starts = slices.Concat(make([]int, before), e.starts[:kept])
}

func truncated[T any](f *TextFeature, tokens []T) []T {
	if f.MaxLength == nil {
		return tokens
	}
	return tokens[:min(len(tokens), *f.MaxLength)]
}

// contents returns the text of the feature's cell of a row, and that of its pair.
func (f *TextFeature) contents(row rows.Row, cell rows.Value) ([]string, error) {
	if f.hasAnswers() {
		return f.answerContents(row, cell), nil
	}
	first, err := textOf(cell)
	if err != nil || f.Pair == "" {
		return []string{first}, err
	}
	if cell, err = cellOf(row, f.Pair); err != nil {
		return nil, fmt.Errorf("has no pair, since the row does not have exactly one column %q; it has %s", f.Pair, row.DescribeColumns())
	}
	second, err := textOf(cell)
	if err != nil {
		return nil, fmt.Errorf("its pair, the column %q: %w", f.Pair, err)
	}
	return []string{first, second}, nil
}

// A truncation is what max_length has done to a row.
type truncation struct {
	of         *TextFeature
	unanswered bool // only the prompt is left, or a part of it
}

// noteTruncated says how many of so many rows max_length has cut, if any. It refuses to leave none with an answer.
func (f *TextFeature) noteTruncated(counts map[truncation]int, of int) (note, err error) {
	unanswered := counts[truncation{f, true}]
	switch cut := unanswered + counts[truncation{f, false}]; {
	case cut == 0:
		return nil, nil
	case unanswered == 0:
		return f.Errorf("max_length", "the text of %d of the %d rows is cut to %d tokens", cut, of, *f.MaxLength), nil
	case unanswered < of:
		return f.Errorf("max_length", "the text of %d of the %d rows is cut to %d tokens, which leaves %d with nothing of their answer", cut, of, *f.MaxLength, unanswered), nil
	}
	return nil, f.Errorf("max_length", "got %d, which cuts every row before its answer begins; raise it", *f.MaxLength)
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
