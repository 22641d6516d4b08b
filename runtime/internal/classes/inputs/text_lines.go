package inputs

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/text"
)

// TextLines reads files with one example on each line.
type TextLines struct {
	portionedFiles `doc:"Text with one example a line, batched by length. For a Classifier, a line is a label, a tab and the text. Blank lines are ignored."`
	textBase
	BucketUpperBound []int    `param:"bucket_upper_bound,required" minlen:"1" min:"1" max:"16777216" doc:"The most tokens in a line of each bucket, ascending. For a LanguageModel, the line end counts. Longer lines are skipped."`
	BucketBatchLimit []int    `param:"bucket_batch_limit,required" minlen:"1" min:"1" doc:"Lines in a full batch of each bucket."`
	FileBufferSize   int      `param:"file_buffer_size" min:"1" doc:"Lines in the shuffle buffer, from which training picks the next at random."`
	Classes          []string `param:"classes" minlen:"1" doc:"The labels' names, in the order of their classes. None means that labels are numbers from 0."`
	Pack             bool     `param:"pack" doc:"For a LanguageModel: fills each row with as many lines as fit, none of which sees another. The one bucket gives the length of a row, and the rows in a batch."`
}

func init() {
	registry.Register(TextLines{portionedFiles: portionedFiles{NumBatcherThreads: 1}, FileBufferSize: 10_000})
}

// Validate checks the buckets and the names of the classes.
func (t *TextLines) Validate() error {
	if err := checkBuckets(&t.Node, t.BucketUpperBound, t.BucketBatchLimit); err != nil {
		return err
	}
	for i, name := range t.Classes {
		if name == "" || name != strings.TrimSpace(name) || strings.ContainsAny(name, "\t\r\n") {
			return t.Errorf("classes", "got %q, want a name without tabs, line ends or spaces around it", name)
		}
		if slices.Index(t.Classes, name) < i {
			return t.Errorf("classes", "has %q twice", name)
		}
	}
	return cmp.Or(checkPack(&t.Node, t.Pack, t.BucketUpperBound), checkEncoding(&t.Node, t.Encoding), t.PortionBase.Validate())
}

// holds reports whether a line is in the portion. Its text decides, whatever its label.
func (t *TextLines) holds(line []byte, limits input.Limits) bool {
	return t.Portion == nil || t.Holds(bytes.TrimSpace(textOfLine(line, limits)))
}

func textOfLine(line []byte, limits input.Limits) []byte {
	if limits.NumClasses == 0 {
		return line
	}
	return line[bytes.IndexByte(line, '\t')+1:]
}

// Corpus implements [text.Input]. It marks the lines that are beyond the portion.
func (t *TextLines) Corpus(limits input.Limits, blame *registry.Node) text.Corpus {
	corpus := t.textBase.Corpus(limits, blame)
	if t.Portion == nil {
		return corpus
	}
	corpus.Each = func(visit func(text.Piece)) error {
		names, err := text.Files(t.FilePattern...)
		reader := lineReader{encoding: t.Encoding, unopened: names}
		defer reader.close()
		for l := new(line); err == nil; {
			if err = reader.read(l); err == nil {
				visit(text.Piece{Text: textOfLine(l.text, limits), EndsLine: true, HeldOut: !t.holds(l.text, limits), Place: l.place})
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return blame.Errorf("file_pattern", "%v", err)
	}
	return corpus
}

func (t *TextLines) lastBound() int { return t.BucketUpperBound[len(t.BucketUpperBound)-1] }

// Layouts implements [input.Input].
func (t *TextLines) Layouts(limits input.Limits) [][]input.Feature {
	layouts := make([][]input.Feature, len(t.BucketUpperBound))
	for i, bound := range t.BucketUpperBound {
		layouts[i] = sequenceLayout(t.BucketBatchLimit[i], bound, t.Tokenizer.Size(), limits)
	}
	if t.Pack {
		layouts[0] = packed(layouts[0])
	}
	return layouts
}

// Suits implements [input.Input].
func (t *TextLines) Suits(limits input.Limits) error {
	switch {
	case t.Classes != nil && limits.NumClasses == 0:
		return t.Errorf("classes", "has no effect, since only a Classifier's lines have labels; remove it")
	case t.Classes != nil && len(t.Classes) != limits.NumClasses:
		return t.Errorf("classes", "has %d names, want num_classes (%d)", len(t.Classes), limits.NumClasses)
	}
	return packSuits(&t.Node, t.Pack, limits)
}

// Open implements [input.Input]. It reads every line once, and keeps none.
func (t *TextLines) Open(limits input.Limits) (input.Source, error) {
	names, err := text.Files(t.FilePattern...)
	if err != nil {
		return nil, t.Errorf("file_pattern", "%v", err)
	}
	encoder, err := t.Encoder(limits)
	if err != nil {
		return nil, err
	}
	s := newLineSource(t, limits, names, encoder)
	if err := t.survey(s, names); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// survey finds the size of s, and any fault in its data.
func (t *TextLines) survey(s *lineSource, names []string) error {
	batches, err := s.takeCensus()
	switch {
	case err != nil:
		return err
	case s.samples == 0 && t.Portion != nil:
		return t.Errorf("portion", "leaves none of the lines of %s; widen it, or try another portion_seed", spellFiles(names))
	case s.samples == 0:
		return t.Errorf("file_pattern", "%s has only blank lines", spellFiles(names))
	case s.skipped == s.samples:
		return s.checkAnyFits()
	case t.NumSamples != 0 && t.NumSamples != s.samples:
		return t.Errorf("num_samples", "got %d, but %s has %d lines that are not blank; write that, or 0 to have them counted", t.NumSamples, portionOf(t.Portion, spellFiles(names)), s.samples)
	}
	s.size = input.Size{Samples: s.samples, Fingerprint: spellCRC(s.reader.crc)}
	if !t.Pack && s.fixesBatches(t.FlushEveryN, len(t.BucketUpperBound)) {
		s.size.Batches = batches
	}
	return nil
}

// SamplesAreLines implements [text.LineInput].
func (*TextLines) SamplesAreLines() {}
