package sampler

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// counter is a model that prefers the id after the last. It notes what it was fed since each reset.
type counter struct {
	limit int
	spans [][]int
}

func (c *counter) Context() int { return c.limit }
func (c *counter) Reset()       { c.spans = append(c.spans, nil) }

func (c *counter) Next(token int) ([]float32, error) {
	span := &c.spans[len(c.spans)-1]
	*span = append(*span, token)
	logits := make([]float32, 10)
	logits[(token+1)%10] = 1
	return logits, nil
}

func draw(t *testing.T, s *Sampler, n int) []int32 {
	t.Helper()
	ids := make([]int32, n)
	for i := range ids {
		var err error
		if ids[i], err = s.Next(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	return ids
}

func TestWhatTheModelSees(t *testing.T) {
	for name, c := range map[string]struct {
		limit  int
		byLine bool
		prompt []int32
		want   [][]int
	}{
		"no limit":      {0, false, []int32{1, 2}, [][]int{{1, 2, 3, 4, 5, 6}}},
		"empty prompt":  {0, false, nil, [][]int{{5, 6, 7, 8, 9}}},
		"full context":  {4, false, []int32{1, 2, 3}, [][]int{{1, 2, 3, 4}, {4, 5, 6, 7}}},
		"long prompt":   {4, false, []int32{0, 1, 2, 3, 4}, [][]int{{1, 2, 3, 4}, {4, 5, 6, 7}, {7, 8}}},
		"context of 1":  {1, false, []int32{1}, [][]int{{1}, {2}, {3}, {4}, {5}}},
		"single lines":  {0, true, []int32{3}, [][]int{{5, 3, 4}, {5, 6, 7}}},
		"several lines": {0, true, []int32{1, 5, 7}, [][]int{{5, 7, 8, 9, 0, 1}}},
	} {
		model := &counter{limit: c.limit}
		s := New(model, Options{Vocabulary: 10, EndOfLine: 5, ByLine: c.byLine})
		s.Append(c.prompt...)
		draw(t, s, 5)
		if diff := cmp.Diff(c.want, model.spans); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// fixed is a model whose logits never change.
type fixed []float32

func (fixed) Context() int                  { return 0 }
func (fixed) Reset()                        {}
func (f fixed) Next(int) ([]float32, error) { return f, nil }

func TestFrequencies(t *testing.T) {
	const draws = 20_000
	ln := func(x float64) float32 { return float32(math.Log(x)) }
	model := fixed{ln(1), ln(4), ln(3), ln(2), ln(1000)} // the last id is outside the vocabulary
	for _, c := range []struct {
		temperature float64
		topK        int
		want        []float64
	}{
		{1, 0, []float64{.1, .4, .3, .2}},
		{1, 99, []float64{.1, .4, .3, .2}},
		{.5, 0, []float64{1. / 30, 16. / 30, 9. / 30, 4. / 30}},
		{1, 2, []float64{0, 4. / 7, 3. / 7, 0}},
		{1, 1, []float64{0, 1, 0, 0}},
		{0, 0, []float64{0, 1, 0, 0}},
		{1e-300, 0, []float64{0, 1, 0, 0}},
	} {
		counts := make([]float64, 4)
		for _, id := range draw(t, New(model, Options{Vocabulary: 4, Temperature: c.temperature, TopK: c.topK}), draws) {
			counts[id]++
		}
		for id, p := range c.want {
			if deviation := math.Sqrt(draws * p * (1 - p)); math.Abs(counts[id]-draws*p) > 4*deviation {
				t.Errorf("temperature %v, top %d: got the counts %v, want the shares %v", c.temperature, c.topK, counts, c.want)
			}
		}
	}
}

func TestTheSeedDecides(t *testing.T) {
	with := func(seed uint64) []int32 {
		return draw(t, New(make(fixed, 8), Options{Vocabulary: 8, Temperature: 1, Seed: seed}), 30)
	}
	if a, b, other := with(1), with(1), with(2); !slices.Equal(a, b) || slices.Equal(a, other) {
		t.Errorf("the seeds 1, 1 and 2 gave %v, %v and %v", a, b, other)
	}
}

func TestFailures(t *testing.T) {
	if id, err := New(fixed{0, float32(math.NaN())}, Options{Vocabulary: 2}).Next(t.Context()); err == nil {
		t.Errorf("drew %d from logits that are not finite", id)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := New(fixed{0}, Options{Vocabulary: 1}).Next(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

// bigrams is a model with the probabilities of each next id, by the last.
type bigrams struct {
	counter
	after map[int][]float64
}

func (b *bigrams) Next(token int) (logits []float32, err error) {
	for _, p := range b.after[token] {
		logits = append(logits, float32(math.Log(p))+float32(token)) // A shift changes no probability.
	}
	_, err = b.counter.Next(token)
	return logits, err
}

func TestAPromptEndsByTheProbabilityOfEachEnding(t *testing.T) {
	// The prompt is 0 1 2. The token 3 could replace 1 2, and 4 could replace 2.
	after := map[int][]float64{0: {0.1, 0.5, 0.1, 0.2, 0.1}, 1: {0.1, 0.1, 0.1, 0.4, 0.3}}
	after[2], after[3], after[4] = after[0], after[0], after[0]
	want := map[string]float64{"[0 3]": 0.2 / 0.4, "[0 1 4]": 0.5 * 0.3 / 0.4, "[0 1 2]": 0.5 * 0.1 / 0.4}
	const trials = 4000
	got := map[string]float64{}
	for seed := range uint64(trials) {
		model := &bigrams{after: after}
		s := New(model, Options{Vocabulary: 5, Temperature: 1, Seed: seed})
		ids, err := s.Begin(t.Context(), []int32{0, 1, 2}, [][]int32{{3}, {4}})
		if err != nil {
			t.Fatal(err)
		}
		got[fmt.Sprint(ids)] += 1.0 / trials
		if draw(t, s, 1); fmt.Sprint(model.spans[len(model.spans)-1]) != fmt.Sprint(ids) {
			t.Fatalf("the model has seen %v, want %v last", model.spans, ids)
		}
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 0.025)); diff != "" {
		t.Errorf("shares of the endings (-want +got):\n%s", diff)
	}
}
