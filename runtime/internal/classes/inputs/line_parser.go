package inputs

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/data/text"
)

// An example is a line, and what parsing it gave.
type example struct {
	line
	ids    []int32 // without a class, they begin and end with the end of a line
	class  int
	length int // of its row in a batch
	err    error
}

// lineParser makes examples of lines. It is safe for concurrent use.
type lineParser struct {
	encoder    *text.Vocabulary
	numClasses int // 0 if lines have no labels
	names      []string
	classes    map[string]int // by name
}

func newLineParser(encoder *text.Vocabulary, numClasses int, names []string) *lineParser {
	classes := make(map[string]int, len(names))
	for class, name := range names {
		classes[name] = class
	}
	return &lineParser{encoder: encoder, numClasses: numClasses, names: names, classes: classes}
}

func (p *lineParser) parse(e *example) (err error) {
	if p.numClasses > 0 {
		return p.parseLabelled(e)
	}
	if e.ids, err = p.encoder.Append(append(recycled(e.ids), p.encoder.StartOfLine()), e.text); err != nil {
		return err
	}
	e.length = len(e.ids)
	e.ids = append(e.ids, p.encoder.EndOfLine())
	return nil
}

func (p *lineParser) parseLabelled(e *example) (err error) {
	label, content, found := bytes.Cut(e.text, []byte{'\t'})
	if !found {
		return errors.New("has no tab; a Classifier's lines are a label, a tab and the text")
	}
	if e.class, err = p.class(bytes.TrimSpace(label)); err != nil {
		return err
	}
	if isBlank(content) {
		return errors.New("has no text after its label")
	}
	e.ids, err = p.encode(recycled(e.ids), content)
	e.length = len(e.ids)
	return err
}

// encode returns the ids of a text to classify, in the room of ids. It needs a token, to have a prediction.
func (p *lineParser) encode(ids []int32, content []byte) (_ []int32, err error) {
	if !isBlank(content) {
		ids, err = p.encoder.Append(ids, content)
	}
	if p.encoder.Pretrained() != nil {
		ids, _ = p.encoder.Frame(ids)
	}
	if len(ids) == 0 {
		ids = append(ids, p.encoder.EndOfLine())
	}
	return ids, err
}

func (p *lineParser) class(label []byte) (int, error) {
	if p.names != nil {
		class, ok := p.classes[string(label)]
		if !ok {
			return 0, fmt.Errorf("got the label %.40q, want one of classes%s", label, params.Hint(string(label), p.names))
		}
		return class, nil
	}
	class, err := strconv.Atoi(string(label))
	switch {
	case err != nil:
		return 0, fmt.Errorf("got the label %.40q, want a number from 0 to %d; if labels are names, list them in classes", label, p.numClasses-1)
	case class < 0 || class >= p.numClasses:
		return 0, fmt.Errorf("got the label %d, want at least 0 and less than num_classes (%d)", class, p.numClasses)
	}
	return class, nil
}
