package inputs

import (
	"fmt"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/text"
)

// textBase lets a class embed a text.Base beside an input.Base.
type textBase = text.Base

// TextStream reads files as one long text.
type TextStream struct {
	input.Base `doc:"One long text for a LanguageModel, split into rows and then into windows. A sample is a window."`
	textBase
	BatchSize     int       `param:"batch_size,required" min:"1" doc:"Rows in a batch. Each reads its own stretch of the text."`
	SeqLen        int       `param:"seq_len,required" min:"1" max:"16777216" doc:"Tokens in a window."`
	Portion       []float64 `param:"portion" minlen:"2" maxlen:"2" min:"0" max:"1" doc:"Where the text starts and ends, as fractions of the files' tokens."`
	RandomWindows bool      `param:"random_windows" doc:"Train on windows at random offsets. No recurrent state is carried then."`
}

func init() { registry.Register(TextStream{Portion: []float64{0, 1}}) }

// Validate refuses a portion that holds nothing.
func (t *TextStream) Validate() error {
	if from, to := t.Portion[0], t.Portion[1]; from >= to {
		return t.Errorf("portion", "got [%v, %v], want a start below the end", from, to)
	}
	return checkEncoding(&t.Node, t.Encoding)
}

// Suits implements [input.Input].
func (t *TextStream) Suits(limits input.Limits) error {
	if limits.NumClasses > 0 {
		return t.Errorf("", "a TextStream has no classes, so it cannot feed a Classifier; use TextLines, with lines of label<TAB>text")
	}
	return nil
}

// Layouts implements [input.Input].
func (t *TextStream) Layouts(limits input.Limits) [][]input.Feature {
	layout := sequenceLayout(t.BatchSize, t.SeqLen, t.Tokenizer.Size(), limits)
	if !t.RandomWindows {
		layout = append(layout, input.Feature{Name: input.Continues, Shape: []int{t.BatchSize}})
	}
	return [][]input.Feature{layout}
}

// Open implements [input.Input]. It tokenizes the text into a temporary file.
func (t *TextStream) Open(limits input.Limits) (_ input.Source, err error) {
	names, err := text.Files(t.FilePattern...)
	if err != nil {
		return nil, t.Errorf("file_pattern", "%v", err)
	}
	encoder, err := t.Encoder(limits)
	if err != nil {
		return nil, err
	}
	tokens, err := newTokenFile()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = tokens.close()
		}
	}()
	for _, name := range names {
		if err := t.tokenize(name, encoder, tokens); err != nil {
			return nil, err
		}
	}
	if err := tokens.flush(); err != nil {
		return nil, err
	}
	return t.cut(tokens, names)
}

// tokenize appends the text of one file to tokens.
func (t *TextStream) tokenize(name string, encoder *text.Vocabulary, tokens *tokenFile) error {
	s, err := text.Open(name, t.Encoding)
	if err != nil {
		return t.Errorf("file_pattern", "%v", err)
	}
	defer s.Close()     //nolint:errcheck // it is only read
	var unwritten error // is no fault of the text
	err = encoder.EncodeAll(s, func(ids []int32) error {
		unwritten = tokens.append(ids)
		return unwritten
	})
	switch {
	case unwritten != nil:
		return unwritten
	case err != nil:
		return t.Errorf("file_pattern", "%v", err)
	case encoder.Pretrained() != nil: // Its line ends are text, and its end token parts documents.
		return tokens.append([]int32{encoder.EndOfLine()})
	}
	return nil
}

// cut returns the source of t's portion of the tokens, which came from the named files.
func (t *TextStream) cut(tokens *tokenFile, names []string) (input.Source, error) {
	at := func(fraction float64) int { return int(fraction * float64(tokens.count)) }
	first := at(t.Portion[0])
	count := at(t.Portion[1]) - first
	if (count-1)/t.SeqLen < t.BatchSize {
		what := spellFiles(names)
		if count < tokens.count {
			what = fmt.Sprintf("the portion [%v, %v] of %s", t.Portion[0], t.Portion[1], what)
		}
		return nil, t.Errorf("file_pattern", "%s has %d tokens, but one batch needs more than batch_size (%d) times seq_len (%d); lower either, or give more text",
			what, count, t.BatchSize, t.SeqLen)
	}
	s := &windowSource{
		tokens:     tokens,
		vocabulary: t.Tokenizer.Vocabulary(),
		first:      first,
		count:      count,
		rows:       t.BatchSize,
		seqLen:     t.SeqLen,
		random:     t.RandomWindows,
		layout:     t.Layouts(input.Limits{})[0],
		ids:        make([]int32, t.SeqLen+1),
	}
	if windows := s.Size().Samples; t.NumSamples != 0 && t.NumSamples != windows {
		return nil, t.Errorf("num_samples", "got %d, but %s has %d windows; write that, or 0 to have them counted", t.NumSamples, spellFiles(names), windows)
	}
	return s, nil
}

// spellFiles names one file or several as the singular subject of a message.
func spellFiles(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return fmt.Sprintf("the text of the %d files from %s to %s", len(names), names[0], names[len(names)-1])
}
