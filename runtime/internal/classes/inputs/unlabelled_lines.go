package inputs

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/lingo/lingo/runtime/input"
)

// ClassNames implements [input.ClassNamer].
func (t *TextLines) ClassNames() []string { return t.Classes }

// OpenUnlabelled implements [input.UnlabelledOpener]. It skips no line, not even
// a blank one, and drops a label where a line has one.
func (t *TextLines) OpenUnlabelled(path string, limits input.Limits) (input.Source, error) {
	encoder, err := t.Encoder(limits)
	if err != nil {
		return nil, err
	}
	return &unlabelledLines{config: t, limits: limits, path: path, reader: lineReader{encoding: t.Encoding, blanks: true}, parser: newLineParser(encoder, limits.NumClasses, t.Classes)}, nil
}

// unlabelledLines keeps the order of its lines, and so cannot sort them into buckets.
type unlabelledLines struct {
	config *TextLines
	limits input.Limits
	path   string
	parser *lineParser
	reader lineReader
	held   []int32 // a line that was read, but is for the next batch
}

func (*unlabelledLines) Size() input.Size { return input.Size{} }

func (s *unlabelledLines) Start(input.Pass) error {
	s.reader.start([]string{s.path})
	s.held = nil
	return nil
}

// Read pads to the bound of the longest line's bucket. A line beyond all buckets is a batch of its own.
func (s *unlabelledLines) Read(b *input.Batch) error {
	var rows [][]int32
	time, bounds := 0, s.config.BucketUpperBound
	for len(rows) < slices.Min(s.config.BucketBatchLimit) && time <= s.config.lastBound() {
		ids, err := s.next()
		if errors.Is(err, io.EOF) && len(rows) > 0 {
			break
		} else if err != nil {
			return err
		}
		if bucket, _ := slices.BinarySearch(bounds, len(ids)); bucket < len(bounds) {
			time = max(time, bounds[bucket])
		} else if len(rows) == 0 {
			time = len(ids)
		} else {
			s.held = ids
			break
		}
		rows = append(rows, ids)
	}
	b.Resize(sequenceLayout(len(rows), time, s.config.Tokenizer.Size(), s.limits), len(rows))
	for row, ids := range rows {
		setClass(b, row, ids, 0)
	}
	return nil
}

func (s *unlabelledLines) next() ([]int32, error) {
	if ids := s.held; ids != nil {
		s.held = nil
		return ids, nil
	}
	var l line
	if err := s.reader.read(&l); err != nil {
		return nil, err
	}
	if label, content, found := bytes.Cut(l.text, []byte{'\t'}); found {
		if _, err := s.parser.class(bytes.TrimSpace(label)); err == nil {
			l.text = content
		}
	}
	ids, err := s.parser.encode(nil, l.text)
	if err != nil {
		return nil, l.wrap(err)
	}
	return ids, nil
}

func (s *unlabelledLines) Close() error {
	s.reader.close()
	return nil
}
