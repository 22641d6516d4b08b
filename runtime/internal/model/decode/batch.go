package decode

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lingo/lingo/runtime/internal/model/engine"
)

// A Model reads the rows of a batch. [engine.Decoder] describes its methods.
type Model interface {
	Begin(engine.Batch) error
	Feed(ctx context.Context, tokens [][]int32) ([]engine.Logits, error)
	Forget(row int)
	Reorder(parents []int) error
}

// A search holds what all the texts of a call share.
type search struct {
	Options
	model      Model
	vocabulary int     // ids from this on are never chosen
	start      int32   // what an empty text starts from
	spared     bool    // the start gets no repetition penalty, since it is the token that ends a text too
	byLine     bool    // the model knows single lines, each after a start
	ends       []int32 // each ends a text
	context    int     // how many tokens the model sees, or 0 for all
	positional bool    // see [engine.Traits]
}

// A row is one text under way.
type row struct {
	prompt []int32
	// extensions has, for each of the prompt's last few ids, the longer tokens that could replace it and those after it.
	extensions [][]int32
	source     []int32
	resumes    bool // see [Prompt]
	random     *rand.Rand
	left       int // how many more tokens it may get
	// take is given each token that is chosen, with those of the prompt that it replaces. It reports whether the text stops there.
	take func(id int32, replaced []int32) (stop bool, err error)
	// stops reports what take would, after these further tokens.
	stops func(ids []int32) bool

	text  []int32 // what the model is to know
	fed   int     // how much of that it has seen
	whole []int32 // the prompt and all that has followed it
	ended bool    // by a token or a stop string, and not by a limit
}

func (r *row) open() bool { return r.left > 0 && !r.ended }

// restart makes ids the whole of a row's text.
func (s *search) restart(r *row, ids []int32) {
	r.text, r.whole, r.fed = r.text[:0], r.whole[:0], 0
	if s.byLine {
		r.text = append(r.text, s.start)
	}
	s.append(r, ids...)
}

func (s *search) append(r *row, ids ...int32) {
	for _, id := range ids {
		if s.byLine && id == s.start {
			r.keepLast(0)
		}
		r.text = append(r.text, id)
	}
	r.whole = append(r.whole, ids...)
}

func (r *row) keepLast(n int) { r.text, r.fed = slices.Delete(r.text, 0, len(r.text)-n), 0 }

// accept gives a row a token that was chosen.
func (s *search) accept(r *row, id int32, replaced []int32) error {
	s.append(r, id)
	stop, err := r.take(id, replaced)
	r.left, r.ended = r.left-1, stop || slices.Contains(s.ends, id)
	return err
}

// fit cuts a row's text to the model's context.
func (s *search) fit(r *row) {
	switch {
	case len(r.text) == 0:
		r.text = append(r.text, s.start)
	case s.context == 0 || len(r.text) <= s.context:
	case r.fed == 0:
		r.keepLast(s.context)
	default:
		// Sliding by one token would redo the whole context for each.
		r.keepLast(max(s.context/2, 1))
	}
}

// A batch is rows that the model reads together, each with one beam.
type batch struct {
	*search
	rows     []*row
	capacity int // the tokens of a row that the model has room for
}

// headroom is how far past a text the caches are made to reach, at least, if it may get that long.
const headroom = 1024

// feed shows the model the rest of the text of each wanted row, and returns its logits.
func (b *batch) feed(ctx context.Context, wanted func(*row) bool) ([]engine.Logits, error) {
	needed, capacity := 0, 0
	for _, r := range b.rows {
		if wanted(r) {
			b.fit(r)
			needed = max(needed, len(r.text))
			capacity = max(capacity, len(r.text)+len(r.extensions)+min(r.left, max(len(r.text), headroom)))
		}
	}
	if needed > b.capacity {
		if err := b.begin(capacity); err != nil {
			return nil, err
		}
	}
	tokens := make([][]int32, len(b.rows))
	for i, r := range b.rows {
		if !wanted(r) {
			continue
		}
		if r.fed == 0 {
			b.model.Forget(i)
		}
		tokens[i], r.fed = r.text[r.fed:], len(r.text)
	}
	logits, err := b.model.Feed(ctx, tokens)
	if err != nil {
		return nil, err
	}
	return logits, checkFinite(logits, tokens)
}

// begin has the model start the rows anew, with room for so many tokens.
func (b *batch) begin(capacity int) error {
	if b.context > 0 {
		capacity = min(capacity, b.context)
	}
	if b.capacity = capacity; !b.positional {
		b.capacity = math.MaxInt
	}
	for _, r := range b.rows {
		r.fed = 0
	}
	return b.model.Begin(engine.Batch{Texts: len(b.rows), Beams: 1, Tokens: capacity, Sources: sourcesOf(b.rows), Resumes: b.rows[0].resumes})
}

func sourcesOf(rows []*row) (sources [][]int32) {
	for _, r := range rows {
		if r.source != nil {
			sources = append(sources, r.source)
		}
	}
	return sources
}

var errNotFinite = errors.New("the model's predictions are not finite; its training has diverged")

// checkFinite checks the logits of the rows that were fed.
func checkFinite(logits []engine.Logits, tokens [][]int32) error {
	for i := range logits {
		if len(tokens[i]) > 0 && !finite(float64(logits[i].LogTotal)) {
			return errNotFinite
		}
	}
	return nil
}
