package inputs

import (
	"io"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/batcher"
	"github.com/lingo/lingo/runtime/internal/data/seen"
	"github.com/lingo/lingo/runtime/internal/data/text"
)

// windowSource cuts a portion of a tokenFile into windows. A window of n
// predictions spans n+1 tokens, and shares its last with the next window.
type windowSource struct {
	tokens       *tokenFile
	vocabulary   *text.Vocabulary
	first, count int // the portion
	rows, seqLen int
	random       bool
	layout       []input.Feature

	pass    input.Pass
	windows int // in the pass
	batch   int // the next
	dice    dice
	ids     []int32
}

func (s *windowSource) Size() input.Size {
	windows := batcher.NumBatches(s.count-1, s.seqLen, 0)
	return input.Size{Samples: windows, Batches: s.perRow(windows), Fingerprint: spellCRC(s.tokens.crc)}
}

func (s *windowSource) perRow(windows int) int { return batcher.NumBatches(windows, s.rows, 0) }

func (s *windowSource) drawing() bool { return s.random && s.pass.Training }

func (s *windowSource) Start(pass input.Pass) error {
	size := s.Size()
	s.pass, s.windows, s.batch = pass, size.Samples, 0
	if s.drawing() {
		s.windows = size.Batches * s.rows
	}
	if pass.Limit > 0 {
		s.windows = min(s.windows, pass.Limit)
	}
	return nil
}

func (s *windowSource) Read(b *input.Batch) error {
	perRow := s.perRow(s.windows)
	if s.batch == perRow {
		return io.EOF
	}
	if s.drawing() {
		s.dice.seed(s.pass, s.batch)
	}
	b.Resize(s.layout, s.rows)
	for row := range s.rows {
		ids, err := s.window(row*perRow + s.batch)
		if err != nil {
			return err
		}
		if len(ids) == 0 {
			b.Samples--
		}
		setNextTokens(b, row, ids)
		if !s.random {
			b.Features[continuesAt].Data[row] = float32(min(s.batch, 1))
		}
	}
	s.batch++
	return nil
}

// window returns the tokens of the i-th window, or none if the pass has fewer.
func (s *windowSource) window(i int) ([]int32, error) {
	if i >= s.windows {
		return nil, nil
	}
	offset := i * s.seqLen
	if s.drawing() {
		offset = s.dice.below(s.count - s.seqLen)
	}
	ids := s.ids[:min(s.seqLen+1, s.count-offset)]
	return ids, s.tokens.read(ids, s.first+offset)
}

// SampleKeys implements [input.SampleKeyer]. Another split cuts the same text into other windows,
// so the keys are those of passages. Training has them all, and a window that is evaluated has
// the first that ends in or after it.
func (s *windowSource) SampleKeys(pass input.Pass, visit func(uint64)) error {
	windows, window := s.Size().Samples, 0
	if pass.Limit > 0 {
		windows = min(windows, pass.Limit)
	}
	var passages seen.Passages
	var last []uint64
	texts, end, ids := s.vocabulary.Tokens(), s.vocabulary.EndOfLine(), make([]int32, 1<<14)
	for at := 0; at < s.count && window < windows; {
		ids = ids[:min(len(ids), s.count-at)]
		if err := s.tokens.read(ids, s.first+at); err != nil {
			return err
		}
		for _, id := range ids {
			if at++; id == end {
				continue
			}
			passages.Add(texts[id], func(key uint64) {
				if pass.Training {
					visit(key)
					return
				}
				for last = append(last[:0], key); window < windows && window*s.seqLen < at; window++ {
					visit(key)
				}
			})
		}
	}
	for ; window < windows && last != nil; window++ {
		visit(last[0])
	}
	return nil
}

func (s *windowSource) Close() error { return s.tokens.close() }
