package decode

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/internal/model/engine"
)

// A hypothesis is some tokens that could follow a prompt.
type hypothesis struct {
	ids   []int32
	score float64 // its log probability; once it has finished, with the length penalty
}

// A beamSearch is that for one text, as transformers does it without early_stopping.
type beamSearch struct {
	*search
	row      *row
	limit    int          // of a hypothesis's tokens
	running  []hypothesis // one for each beam that is in use; none once the search is over
	finished []hypothesis // the best, first
}

// searchBeams gives each row the best continuation that its beams find within the context.
func (s *search) searchBeams(ctx context.Context, rows []*row) error {
	searches, capacity := make([]beamSearch, len(rows)), 0
	tokens, parents := make([][]int32, len(rows)*s.Beams), make([]int, len(rows)*s.Beams)
	for i, r := range rows {
		s.fit(r)
		limit := r.left
		if s.context > 0 {
			limit = min(limit, s.context+1-len(r.text))
		}
		searches[i] = beamSearch{search: s, row: r, limit: limit, running: []hypothesis{{}}}
		tokens[i*s.Beams], capacity = r.text, max(capacity, len(r.text)+min(limit, maxBeamTokens)-1)
	}
	if err := s.model.Begin(engine.Batch{Texts: len(rows), Beams: s.Beams, Tokens: capacity, Sources: sourcesOf(rows)}); err != nil {
		return err
	}
	for slices.ContainsFunc(searches, func(b beamSearch) bool { return len(b.running) > 0 }) {
		logits, err := s.model.Feed(ctx, tokens)
		if err == nil {
			err = checkFinite(logits, tokens)
		}
		if err != nil {
			return err
		}
		for i := range searches {
			b, first := &searches[i], i*s.Beams
			from := b.advance(logits[first:])
			for beam := range s.Beams {
				tokens[first+beam], parents[first+beam] = nil, first+beam
			}
			for beam, h := range b.running {
				tokens[first+beam], parents[first+beam] = h.ids[len(h.ids)-1:], first+from[beam]
			}
		}
		if err := s.model.Reorder(parents); err != nil {
			return err
		}
	}
	for _, b := range searches {
		for _, id := range b.finished[0].ids {
			if err := s.accept(b.row, id, nil); err != nil {
				return err
			}
			b.row.ended = b.row.ended || s.byLine && id == s.start
		}
		b.row.fed = len(b.row.text) - 1
	}
	return nil
}

// maxBeamTokens keeps the size of the caches from overflowing. No memory holds as many.
const maxBeamTokens = 1 << 24

// advance continues the beams by one token, and returns the beam that each running one then comes from.
func (b *beamSearch) advance(logits []engine.Logits) (from []int) {
	if len(b.running) == 0 {
		return nil
	}
	// So many candidates leave each beam one that goes on, whichever of them end.
	wanted, best := max(2, 1+len(b.ends))*b.Beams, []candidate(nil)
	for beam, h := range b.running {
		scores, offset := logits[beam].Values, h.score-float64(logits[beam].LogTotal)
		if b.RepetitionPenalty != 0 { // It applies to log probabilities here, and to logits in sampling.
			for id := range scores {
				scores[id] -= logits[beam].LogTotal
			}
			b.penalize(scores, slices.Concat(b.row.whole, h.ids))
			offset = h.score
		}
		best = keepBest(best, wanted, scores[:b.vocabulary], offset, beam)
	}
	var running []hypothesis
	length := len(b.running[0].ids) + 1
	for rank, c := range best {
		ids := append(slices.Clip(b.running[c.from].ids), c.id)
		switch ends := length == b.limit || slices.Contains(b.ends, c.id) || b.byLine && c.id == b.start || b.row.stops(ids); {
		case ends && rank < b.Beams:
			b.finished = append(b.finished, hypothesis{ids, b.normalized(c.score, length)})
		case !ends && len(running) < b.Beams:
			running, from = append(running, hypothesis{ids, c.score}), append(from, c.from)
		}
	}
	slices.SortStableFunc(b.finished, func(x, y hypothesis) int { return cmp.Compare(y.score, x.score) })
	b.finished, b.running = b.finished[:min(len(b.finished), b.Beams)], running
	if len(running) > 0 && len(b.finished) == b.Beams && b.normalized(running[0].score, length) <= b.finished[b.Beams-1].score {
		b.running = nil
	}
	return from
}

func (s *search) normalized(logProbability float64, length int) float64 {
	if s.LengthPenalty == nil {
		return logProbability / float64(length)
	}
	return logProbability / math.Pow(float64(length), *s.LengthPenalty)
}
