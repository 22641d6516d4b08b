package starter

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lingo/lingo/internal/charset"
	"github.com/lingo/lingo/runtime/internal/classes/inputs"
	"github.com/lingo/lingo/runtime/internal/data/pretrained"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/data/text"
)

// measures are what the size of the data decides.
type measures struct {
	Split       float64 // the share that trains
	PortionSeed int
	// Buckets have the most tokens in a row of each, and Limits the rows in a batch.
	Buckets, Limits []int

	batches float64 // in one pass over what trains
}

const (
	imageBatch  = 16
	streamBatch = 4
	// A batch has so many rows, unless it would then have more tokens than memory readily holds.
	labelledRows, labelledTokens = 32, 4096
	writtenRows, writtenTokens   = 8, 1024
	// sampled is how many rows are tokenized, besides the longest.
	sampled = 5000
)

// ladder has bounds of buckets so close that padding adds a fifth to a row, on average.
var ladder = []int{8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024}

func unmeasured(positions int) measures {
	const length = 256
	return measures{Split: 0.9, Buckets: []int{min(cmp.Or(positions, length), length)}, Limits: []int{streamBatch}}
}

// MaxLength returns the most tokens that a text keeps.
func (m *measures) MaxLength() int { return slices.Max(m.Buckets) }

// ImageBatch returns the size of a batch of images.
func (*measures) ImageBatch() int { return imageBatch }

// holdOut keeps a tenth of so many samples for the test: more if they are few, and no more than it needs.
func (m *measures) holdOut(samples int) {
	const few, enough, digits = 500, 1000, 10000
	share := min(0.1, enough/float64(samples))
	if samples < few {
		share = 0.2
	}
	m.Split = (digits - math.Ceil(share*digits)) / digits
}

// measureStream estimates the tokens of a long text from those of its start.
func (d *data) measureStream(tokenizer *pretrained.Tokenizer, encoding string) error {
	s, err := text.Open(d.File, charset.Encoding(encoding))
	if err != nil {
		return err
	}
	defer s.Close() //nolint:errcheck // it is only read
	const sampledBytes = 1 << 18
	var start strings.Builder
	size := 0
	for s.ScanPiece() {
		if size += len(s.Bytes()) + 1; start.Len() < sampledBytes {
			start.WriteString(string(s.Bytes()) + "\n")
		}
	}
	ids, err := tokenizer.Append(nil, start.String())
	if err := cmp.Or(s.Err(), err); err != nil {
		return err
	}
	tokens := len(ids) * size / max(start.Len(), 1)
	const fewestTokens = 100
	if tokens < fewestTokens {
		return fmt.Errorf("%s has only about %d tokens, too few to hold some out; want at least %d", d.File, tokens, fewestTokens)
	}
	const windowsTested = 10 // for the price of a hundred short rows
	d.holdOut(tokens / d.MaxLength() * windowsTested)
	d.Buckets[0] = min(d.MaxLength(), int((1-d.Split)*float64(tokens))/(2*streamBatch)) // What is held out must fill a batch.
	d.batches = d.Split * float64(tokens) / float64(streamBatch*d.MaxLength())
	return nil
}

// Keys returns the columns by which equal rows stay on one side.
func (d *data) Keys() []string {
	switch {
	case d.Instruction != "":
		return []string{d.Instruction}
	case d.Prompt != "":
		return []string{d.Prompt}
	case d.Pair != "":
		return []string{d.Text, d.Pair}
	}
	return []string{d.Text}
}

func (d *data) measureRows(tokenizer *pretrained.Tokenizer, positions int, opts TableOptions) error {
	var (
		sample  []string
		longest string
		count   int
		copies  = map[string]int{}
	)
	visit := func(row rows.Row) error {
		key, err := inputs.PortionKey(row, d.Keys())
		content := d.contentOf(row)
		if count++; count <= sampled {
			sample = append(sample, content)
			copies[string(key)]++
		}
		if len(content) > len(longest) {
			longest = content
		}
		return err
	}
	var err error
	if read := opts.reading(); d.Lines {
		err = rows.EachAligned(map[string]string{d.Text: d.File}, read.Encoding, visit)
	} else {
		if read.Expected = d.Keys(); d.Guessed {
			read.Encoding = charset.Windows1252
		}
		err = rows.Each(d.File, read, visit)
	}
	if err != nil {
		return err
	}
	if len(copies) < fewestRows {
		return fmt.Errorf("%s has too few rows that differ in %q to hold some out; want at least %d", d.File, d.Keys(), fewestRows)
	}
	lengths, err := d.lengthsOf(append(sample, longest), tokenizer)
	if err != nil {
		return err
	}
	d.holdOut(count)
	d.PortionSeed = portionSeed(copies, 1-d.Split)
	d.planBuckets(lengths, positions)
	for _, length := range lengths {
		bucket, _ := slices.BinarySearch(d.Buckets, min(length, d.MaxLength()))
		d.batches += d.Split * float64(count) / float64(len(lengths)*d.Limits[bucket])
	}
	return nil
}

// contentOf returns a text about as long as a row is for the model.
func (d *data) contentOf(row rows.Row) string {
	of := func(columns ...string) string {
		var words []string
		for _, column := range columns {
			if cell, ok := row.Get(column); ok && column != "" {
				words = append(words, cell.Leaves()...)
			}
		}
		return strings.Join(words, "\n")
	}
	answer, rejected := of(d.Text, d.Pair), of(d.Rejected)
	if len(rejected) > len(answer) {
		answer = rejected
	}
	if d.Instruction != "" {
		return "### Instruction:\n\n\n### Input:\n\n\n### Response:\n" + of(d.Instruction, d.Given) + answer
	}
	return of(d.Prompt) + answer
}

func (d *data) lengthsOf(contents []string, tokenizer *pretrained.Tokenizer) (lengths []int, err error) {
	var ids []int32
	special := 2
	if d.Chat {
		if ids, err = tokenizer.EncodeChat([]pretrained.Message{{Role: "user"}, {Role: "assistant"}}, false); err != nil {
			return nil, err
		}
		special = len(ids)
	}
	for _, content := range contents {
		if ids, err = tokenizer.Append(ids[:0], content); err != nil {
			return nil, fmt.Errorf("%s: %w", d.File, err)
		}
		lengths = append(lengths, len(ids)+special)
	}
	return lengths, nil
}

// planBuckets takes the rungs of the ladder that enough rows need, and a last one with room to spare.
func (d *data) planBuckets(lengths []int, positions int) {
	const leastRoom, rare = 64, 50
	longest := slices.Max(lengths)
	rung, _ := slices.BinarySearch(ladder, max(longest+longest/4, leastRoom))
	last := ladder[min(rung, len(ladder)-1)]
	if last = min(last, cmp.Or(positions, last)); longest > last {
		d.notef("the longest row has about %d tokens, of which max_length keeps %d", longest, last)
	}
	size, tokens := writtenRows, writtenTokens
	if d.Kind == labelled {
		size, tokens = labelledRows, labelledTokens
	}
	slices.Sort(lengths)
	d.Buckets, d.Limits = nil, nil
	held := 0
	for _, bound := range ladder {
		bound = min(bound, last)
		if upTo, _ := slices.BinarySearch(lengths, bound+1); bound == last || rare*(upTo-held) >= len(lengths) {
			d.Buckets, d.Limits, held = append(d.Buckets, bound), append(d.Limits, min(size, tokens/bound)), upTo
		}
		if bound == last {
			return
		}
	}
}
