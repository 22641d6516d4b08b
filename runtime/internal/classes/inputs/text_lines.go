package inputs

import (
	"slices"
	"strings"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/text"
)

// TextLines reads files with one example on each line.
type TextLines struct {
	input.FileBase `doc:"Text with one example a line, batched by length. For a Classifier, a line is a label, a tab and the text. Blank lines are ignored."`
	textBase
	BucketUpperBound []int    `param:"bucket_upper_bound,required" minlen:"1" min:"1" max:"16777216" doc:"The most tokens in a line of each bucket, ascending. For a LanguageModel, the line end counts. Longer lines are skipped."`
	BucketBatchLimit []int    `param:"bucket_batch_limit,required" minlen:"1" min:"1" doc:"Lines in a full batch of each bucket."`
	FileBufferSize   int      `param:"file_buffer_size" min:"1" doc:"Lines in the shuffle buffer, from which training picks the next at random."`
	Classes          []string `param:"classes" minlen:"1" doc:"The labels' names, in the order of their classes. None means that labels are numbers from 0."`
}

func init() {
	registry.Register(TextLines{FileBase: input.FileBase{NumBatcherThreads: 1}, FileBufferSize: 10_000})
}

// Validate checks the buckets and the names of the classes.
func (t *TextLines) Validate() error {
	bounds, limits := t.BucketUpperBound, t.BucketBatchLimit
	for i := 1; i < len(bounds); i++ {
		if bounds[i] <= bounds[i-1] {
			return t.Errorf("bucket_upper_bound", "got %s, want each bound above the one before", list(bounds))
		}
	}
	if len(limits) != len(bounds) {
		return t.Errorf("bucket_batch_limit", "got %s, want one limit for each of bucket_upper_bound %s", list(limits), list(bounds))
	}
	for i, name := range t.Classes {
		if name == "" || name != strings.TrimSpace(name) || strings.ContainsAny(name, "\t\r\n") {
			return t.Errorf("classes", "got %q, want a name without tabs, line ends or spaces around it", name)
		}
		if slices.Index(t.Classes, name) < i {
			return t.Errorf("classes", "has %q twice", name)
		}
	}
	return nil
}

func (t *TextLines) lastBound() int { return t.BucketUpperBound[len(t.BucketUpperBound)-1] }

// Layouts implements [input.Input].
func (t *TextLines) Layouts(limits input.Limits) [][]input.Feature {
	layouts := make([][]input.Feature, len(t.BucketUpperBound))
	for i, bound := range t.BucketUpperBound {
		layouts[i] = sequenceLayout(t.BucketBatchLimit[i], bound, t.Tokenizer.Size(), limits)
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
	return nil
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
	c, err := s.takeCensus()
	switch {
	case err != nil:
		return err
	case c.lines == 0:
		return t.Errorf("file_pattern", "%s has only blank lines", spellFiles(names))
	case c.skipped == c.lines:
		return t.Errorf("bucket_upper_bound", "got %s, which rejects every line: the shortest, %s:%d, has %d tokens; raise the last bound",
			list(t.BucketUpperBound), c.shortest.file, c.shortest.number, c.shortestLength)
	case t.NumSamples != 0 && t.NumSamples != c.lines:
		return t.Errorf("num_samples", "got %d, but %s has %d lines that are not blank; write that, or 0 to have them counted", t.NumSamples, spellFiles(names), c.lines)
	}
	s.census = c
	s.size = input.Size{Samples: c.lines, Fingerprint: spellCRC(c.crc)}
	// With flushes in mid-epoch, the order can change the number of batches.
	if t.FlushEveryN == 0 || t.FlushEveryN >= c.lines || len(t.BucketUpperBound) == 1 && c.skipped == 0 {
		s.size.Batches = c.batches
	}
	return nil
}

// SamplesAreLines implements [text.LineInput].
func (*TextLines) SamplesAreLines() {}
