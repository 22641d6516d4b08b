package decode

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

// sample chooses one token after another for each row, until all have ended.
func (b *batch) sample(ctx context.Context) error {
	var candidates []candidate
	for slices.ContainsFunc(b.rows, (*row).open) {
		logits, err := b.feed(ctx, (*row).open)
		if err != nil {
			return err
		}
		for i, r := range b.rows {
			if !r.open() {
				continue
			}
			b.penalize(logits[i].Values, r.whole)
			candidates = b.candidates(candidates[:0], logits[i].Values[:b.vocabulary])
			if err := b.accept(r, b.draw(candidates, r.random).id, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// endPrompts gives each row its prompt, which may end inside a token. It samples among the
// prompt's own ending and those of its extensions, by the probability of each as a whole.
func (b *batch) endPrompts(ctx context.Context) error {
	endings := make([][]candidate, len(b.rows))
	before := make([]float64, len(b.rows)) // the log probability of the prompt's own ids so far
	for _, r := range b.rows {
		b.restart(r, r.prompt[:len(r.prompt)-len(r.extensions)])
	}
	unsure := func(r *row) bool { return len(r.extensions) > 0 }
	for slices.ContainsFunc(b.rows, unsure) {
		logits, err := b.feed(ctx, unsure)
		if err != nil {
			return err
		}
		for i, r := range b.rows {
			if !unsure(r) {
				continue
			}
			at, scores := len(r.prompt)-len(r.extensions), logits[i].Values
			offset := before[i] - logSumExp(scores[:b.vocabulary])
			for _, id := range r.extensions[0] {
				endings[i] = append(endings[i], candidate{id, offset + float64(scores[id]), at})
			}
			before[i], r.extensions = offset+float64(scores[r.prompt[at]]), r.extensions[1:]
			if unsure(r) {
				b.append(r, r.prompt[at])
			} else if err := b.endPrompt(r, b.draw(append(endings[i], candidate{r.prompt[at], before[i], at}), r.random)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *search) endPrompt(r *row, ending candidate) error {
	if ending.from < len(r.prompt)-1 { // A model cannot take tokens back.
		s.restart(r, r.prompt[:ending.from])
	}
	if ending.id == r.prompt[ending.from] {
		s.append(r, ending.id)
		return nil
	}
	return s.accept(r, ending.id, r.prompt[ending.from:])
}

// penalize applies the repetition penalty, once for each token of a text.
func (s *search) penalize(scores []float32, text []int32) {
	if s.RepetitionPenalty == 0 {
		return
	}
	if s.spared && len(text) > 0 && text[0] == s.start {
		text = text[1:]
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(text))) {
		if scores[id] < 0 {
			scores[id] *= float32(s.RepetitionPenalty)
		} else {
			scores[id] /= float32(s.RepetitionPenalty)
		}
	}
}

func logSumExp(logits []float32) float64 {
	var sum float64
	most := float64(slices.Max(logits))
	for _, logit := range logits {
		sum += math.Exp(float64(logit) - most)
	}
	return most + math.Log(sum)
}

type candidate struct {
	id    int32
	score float64
	from  int // its place in the prompt that it ends, or the beam that it continues
}

func likelierFirst(a, b candidate) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.id, b.id))
}

// fewCandidates is the most for which inserting the rare token that makes the cut beats sorting them all.
const fewCandidates = 256

// candidates appends the tokens that draw could choose.
func (s *search) candidates(dst []candidate, logits []float32) []candidate {
	if s.Temperature == 0 {
		return keepBest(dst, 1, logits, 0, 0)
	}
	if 0 < s.TopK && s.TopK < min(fewCandidates, len(logits)) {
		return keepBest(dst, s.TopK, logits, 0, 0)
	}
	for id, logit := range logits {
		dst = append(dst, candidate{id: int32(id), score: float64(logit)})
	}
	return dst
}

// keepBest merges tokens, which score offset more than given, into the k best, likeliest first. Of equals, the earlier stays.
func keepBest(best []candidate, k int, scores []float32, offset float64, from int) []candidate {
	cut := math.Inf(-1)
	if len(best) == k {
		cut = best[k-1].score
	}
	for id := 0; id < len(scores); id++ {
		if len(best) == k {
			if id += firstAbove(scores[id:], offset, cut); id == len(scores) {
				break
			}
		}
		total := offset + float64(scores[id])
		best = best[:min(len(best), k-1)]
		at := len(best)
		for at > 0 && best[at-1].score < total {
			at--
		}
		best = slices.Insert(best, at, candidate{int32(id), total, from})
		cut = best[len(best)-1].score
	}
	return best
}

// firstAbove returns the index of the first score that passes the cut, or else their number.
// It is nearly all the work of a search, and as a function of its own its loop stays in registers.
//
//go:noinline
func firstAbove(scores []float32, offset, cut float64) int {
	for i, score := range scores {
		if offset+float64(score) > cut {
			return i
		}
	}
	return len(scores)
}

// draw samples one of the candidates, which it may reorder.
func (s *search) draw(candidates []candidate, random *rand.Rand) candidate {
	best := slices.MinFunc(candidates, likelierFirst)
	if s.Temperature == 0 {
		return best
	}
	if k := s.TopK; 0 < k && k < len(candidates) {
		slices.SortFunc(candidates, likelierFirst)
		candidates = candidates[:k]
	}
	weight := func(c candidate) float64 { return math.Exp((c.score - best.score) / s.Temperature) }
	var total float64
	for _, c := range candidates {
		total += weight(c)
	}
	if 0 < s.TopP && s.TopP < 1 {
		// Those below this floor have less than 1 - TopP together, so they need no sorting.
		floor := best.score + s.Temperature*math.Log((1-s.TopP)*total/float64(len(candidates)))
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.score < floor })
		slices.SortFunc(candidates, likelierFirst)
		kept, wanted := 0, s.TopP*total
		for total = 0; kept < len(candidates) && total < wanted; kept++ {
			total += weight(candidates[kept])
		}
		candidates = candidates[:kept]
	}
	left := total * random.Float64()
	for _, c := range candidates {
		if left -= weight(c); left < 0 {
			return c
		}
	}
	return best // only rounding leads here
}
