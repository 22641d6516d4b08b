package decode

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/runtime/internal/model/engine"
)

// A formula is a model whose logits are a function of a row's text. It notes what its first row held each time that it was emptied.
type formula struct {
	logits func(text []int32) []float32
	texts  [][]int32
	spans  [][]int32
	room   int
}

func (f *formula) Begin(b engine.Batch) error {
	if f.texts != nil {
		f.Forget(0)
	}
	f.texts, f.room = make([][]int32, b.Texts*b.Beams), b.Tokens
	return nil
}

func (f *formula) Forget(row int) {
	if row == 0 && f.texts[0] != nil {
		f.spans = append(f.spans, f.texts[0])
	}
	f.texts[row] = nil
}

func (f *formula) Feed(ctx context.Context, tokens [][]int32) ([]engine.Logits, error) {
	all := make([]engine.Logits, len(tokens))
	for row, more := range tokens {
		if f.texts[row] = slices.Concat(f.texts[row], more); len(f.texts[row]) > f.room {
			return nil, errors.New("the context is full")
		} else if len(more) > 0 {
			values := slices.Clone(f.logits(f.texts[row]))
			all[row] = engine.Logits{Values: values, LogTotal: float32(logSumExp(values))}
		}
	}
	return all, ctx.Err()
}

func (f *formula) Reorder(parents []int) error {
	old := slices.Clone(f.texts)
	for row, parent := range parents {
		f.texts[row] = old[parent]
	}
	return nil
}

func fixed(logits ...float32) *formula {
	return &formula{logits: func([]int32) []float32 { return logits }}
}

// arbitrary returns a model whose logits depend on all of a text.
func arbitrary(vocabulary int, seed uint64) *formula {
	return &formula{logits: func(text []int32) (logits []float32) {
		h := fnv.New64a()
		fmt.Fprint(h, text)
		random := rand.New(rand.NewPCG(h.Sum64(), seed))
		for range vocabulary {
			logits = append(logits, float32(2*random.NormFloat64()))
		}
		return logits
	}}
}

func newTestRow(s *search, number int, prompt []int32, chosen *[]int32) *row {
	return &row{
		prompt: prompt, left: s.MaxTokens, random: rand.New(rand.NewPCG(uint64(s.Seed), uint64(number))),
		stops: func([]int32) bool { return false },
		take: func(id int32, _ []int32) (bool, error) {
			*chosen = append(*chosen, id)
			return false, nil
		},
	}
}

// write returns the tokens that s chooses for each prompt, in one batch.
func write(t *testing.T, s search, prompts ...[]int32) [][]int32 {
	t.Helper()
	s.positional = true
	chosen, rows := make([][]int32, len(prompts)), make([]*row, len(prompts))
	for i, prompt := range prompts {
		rows[i] = newTestRow(&s, i, prompt, &chosen[i])
	}
	if err := s.run(t.Context(), rows); err != nil {
		t.Fatal(err)
	}
	return chosen
}

func TestWhatTheModelSees(t *testing.T) {
	for name, c := range map[string]struct {
		limit  int
		byLine bool
		prompt []int32
		want   [][]int32
	}{
		"no limit":      {0, false, []int32{1, 2}, [][]int32{{1, 2, 3, 4, 5, 6}}},
		"empty prompt":  {0, false, nil, [][]int32{{5, 6, 7, 8, 9}}},
		"full context":  {4, false, []int32{1, 2, 3}, [][]int32{{1, 2, 3, 4}, {4, 5, 6, 7}}},
		"long prompt":   {4, false, []int32{0, 1, 2, 3, 4}, [][]int32{{1, 2, 3, 4}, {4, 5, 6, 7}, {7, 8}}},
		"context of 1":  {1, false, []int32{1}, [][]int32{{1}, {2}, {3}, {4}, {5}}},
		"single lines":  {0, true, []int32{3}, [][]int32{{5, 3, 4}, {5, 6, 7}}},
		"several lines": {0, true, []int32{1, 5, 7}, [][]int32{{5, 7, 8, 9, 0, 1}}},
	} {
		counter := &formula{logits: func(text []int32) []float32 {
			logits := make([]float32, 10)
			logits[(text[len(text)-1]+1)%10] = 1
			return logits
		}}
		write(t, search{Options: Options{MaxTokens: 5}, model: counter, vocabulary: 10, start: 5, byLine: c.byLine, context: c.limit}, c.prompt)
		if diff := cmp.Diff(c.want, append(counter.spans, counter.texts[0])); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestFrequencies(t *testing.T) {
	const draws = 10_000
	ln := func(x float64) float32 { return float32(math.Log(x)) }
	for _, c := range []struct {
		Options
		want []float64
	}{
		{Options{Temperature: 1}, []float64{.1, .4, .3, .2}},
		{Options{Temperature: 1, TopK: 99, TopP: 1}, []float64{.1, .4, .3, .2}},
		{Options{Temperature: .5}, []float64{1. / 30, 16. / 30, 9. / 30, 4. / 30}},
		{Options{Temperature: 1, TopK: 2}, []float64{0, 4. / 7, 3. / 7, 0}},
		{Options{Temperature: 1, TopK: 1}, []float64{0, 1, 0, 0}},
		{Options{Temperature: 1, TopP: .71}, []float64{0, 4. / 9, 3. / 9, 2. / 9}},
		{Options{Temperature: 1, TopP: .69}, []float64{0, 4. / 7, 3. / 7, 0}},
		{Options{Temperature: 1, TopP: .55, TopK: 2}, []float64{0, 1, 0, 0}}, // The top two are all that count.
		{Options{Temperature: .5, TopP: .5}, []float64{0, 1, 0, 0}},
		{Options{}, []float64{0, 1, 0, 0}},
		{Options{Temperature: 1e-300}, []float64{0, 1, 0, 0}},
	} {
		c.MaxTokens = draws
		counts := make([]float64, 4)
		// The last id is outside the vocabulary.
		for _, id := range write(t, search{Options: c.Options, model: fixed(ln(1), ln(4), ln(3), ln(2), ln(1000)), vocabulary: 4, context: 8}, nil)[0] {
			counts[id]++
		}
		for id, p := range c.want {
			if deviation := math.Sqrt(draws * p * (1 - p)); math.Abs(counts[id]-draws*p) > 4*deviation {
				t.Errorf("%+v: got the counts %v, want the shares %v", c.Options, counts, c.want)
			}
		}
	}
}

func TestTheCachesGrowWithTheText(t *testing.T) {
	m := fixed(0)
	if write(t, search{Options: Options{MaxTokens: 3 * headroom}, model: m, vocabulary: 1}, nil); len(m.texts[0]) != 3*headroom || len(m.spans) != 2 {
		t.Errorf("the model holds %d tokens, and began anew %d times", len(m.texts[0]), len(m.spans))
	}
}

func TestARepeatedTokenIsPenalizedOnce(t *testing.T) {
	for _, logits := range [][]float32{{4, 3, 1.5}, {-1, -1.5, -2.5}} {
		got := write(t, search{Options: Options{MaxTokens: 4, RepetitionPenalty: 2}, model: fixed(logits...), vocabulary: 3}, []int32{0})[0]
		if want := []int32{1, 0, 0, 0}; !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", logits, got, want)
		}
	}
}

func TestTheEndIsNotPenalizedForBeingTheStart(t *testing.T) {
	for beams := 1; beams <= 2; beams++ {
		s := search{Options: Options{MaxTokens: 1, Beams: beams, RepetitionPenalty: 3}, model: fixed(4, 3.5), vocabulary: 2, ends: []int32{0}, spared: true}
		if got := write(t, s, []int32{0})[0]; !slices.Equal(got, []int32{0}) {
			t.Errorf("%d beams wrote %v, want the end", beams, got)
		}
	}
}

func TestBeamsSeeWhatGreedyDecodingSees(t *testing.T) {
	// Each token is the sum of all that the model sees, by a wide margin.
	adder := &formula{logits: func(text []int32) []float32 {
		logits, sum := make([]float32, 97), int32(0)
		for _, id := range text {
			sum += id
		}
		logits[sum%97] = 20
		return logits
	}}
	prompts := [][]int32{{1}, {1, 2, 3, 4, 5, 6}, {1, 2, 3, 4, 5, 6, 7, 8}, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}}
	s := search{Options: Options{MaxTokens: 20}, model: adder, vocabulary: 97, context: 8}
	greedy := write(t, s, prompts...)
	s.Beams = 3
	if diff := cmp.Diff(greedy, write(t, s, prompts...)); diff != "" {
		t.Errorf("(-greedy +beams):\n%s", diff)
	}
}

func TestTheRestOfAPromptIsNoPartOfTheText(t *testing.T) {
	for _, c := range []struct {
		rest   string
		tokens []string
		want   string
	}{
		{"=", []string{"=-", "15"}, "-15"},
		{"\n\n", []string{"\n", "", "\n", "yes", "\n", "no"}, "yes"},
		{"=", []string{"1", "="}, "1="},
	} {
		written := transcript{owed: c.rest, stops: []string{"\n"}}
		for _, token := range c.tokens {
			if !written.stopped {
				written.add(token)
			}
		}
		if got := written.text.String(); got != c.want {
			t.Errorf("%q after %q: got %q, want %q", c.tokens, c.rest, got, c.want)
		}
	}
}

func TestTheSeedAndThePlaceDecide(t *testing.T) {
	with := func(seed int64, prompts ...[]int32) [][]int32 {
		return write(t, search{Options: Options{MaxTokens: 30, Temperature: 1, Seed: seed}, model: arbitrary(8, 0), vocabulary: 8}, prompts...)
	}
	alone, together, other := with(1, nil), with(1, nil, nil, []int32{1, 2}), with(2, nil)
	if !slices.Equal(alone[0], together[0]) || slices.Equal(together[0], together[1]) || slices.Equal(alone[0], other[0]) {
		t.Errorf("the seed 1 gave %v and %v, and 2 gave %v", alone, together, other)
	}
}

func TestFailures(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for beams := range 3 {
		run := func(ctx context.Context, logit float64) error {
			s := search{Options: Options{MaxTokens: 1, Beams: beams}, model: fixed(0, float32(logit)), vocabulary: 2}
			return s.run(ctx, []*row{newTestRow(&s, 0, nil, new([]int32))})
		}
		if err := run(t.Context(), math.NaN()); !errors.Is(err, errNotFinite) {
			t.Errorf("logits that are not finite gave %v", err)
		}
		if err := run(cancelled, 0); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the context's error", err)
		}
	}
}

func TestAPromptEndsByTheProbabilityOfEachEnding(t *testing.T) {
	// The prompt is 0 1 2. The token 3 could replace 1 2, and 4 could replace 2.
	after := [][]float64{{0.1, 0.5, 0.1, 0.2, 0.1}, {0.1, 0.1, 0.1, 0.4, 0.3}}
	want := map[string]float64{"[0 3]": 0.2 / 0.4, "[0 1 4]": 0.5 * 0.3 / 0.4, "[0 1 2]": 0.5 * 0.1 / 0.4}
	const trials = 4000
	bigrams := &formula{logits: func(text []int32) (logits []float32) {
		last := text[len(text)-1]
		for _, p := range after[last%2] {
			logits = append(logits, float32(math.Log(p))+float32(last)) // A shift changes no probability.
		}
		return logits
	}}
	b := batch{search: &search{Options: Options{MaxTokens: 2, Temperature: 1}, model: bigrams, vocabulary: 5}}
	for i := range trials {
		b.rows = append(b.rows, newTestRow(b.search, i, []int32{0, 1, 2}, new([]int32)))
		b.rows[i].extensions = [][]int32{{3}, {4}}
	}
	if err := b.endPrompts(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := b.feed(t.Context(), (*row).open); err != nil {
		t.Fatal(err)
	}
	got := map[string]float64{}
	for _, seen := range bigrams.texts {
		got[fmt.Sprint(seen)] += 1.0 / trials
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 0.025)); diff != "" {
		t.Errorf("shares of the endings (-want +got):\n%s", diff)
	}
}

func TestAWideBeamFindsWhatExhaustiveSearchFinds(t *testing.T) {
	const vocabulary, end, longest = 3, 0, 5
	greedyErrs := false
	for seed := range uint64(20) {
		m, penalty := arbitrary(vocabulary, seed), []float64{0, 1, 2, 0.6}[seed%4]
		var explore func(text []int32, logProbability float64, left int) ([]int32, float64)
		explore = func(text []int32, logProbability float64, left int) (best []int32, top float64) {
			if left == 0 || left < longest && text[len(text)-1] == end {
				return nil, logProbability / math.Pow(float64(longest-left), penalty)
			}
			logits := m.logits(text)
			top = math.Inf(-1)
			for id, logit := range logits {
				if rest, score := explore(append(slices.Clip(text), int32(id)), logProbability+float64(logit)-logSumExp(logits), left-1); score > top {
					best, top = append([]int32{int32(id)}, rest...), score
				}
			}
			return best, top
		}
		s, prompts := search{Options: Options{MaxTokens: longest}, model: m, vocabulary: vocabulary, ends: []int32{end}}, [][]int32{{1}, {2, 1, 1}}
		greedy := write(t, s, prompts...)
		s.Beams, s.LengthPenalty = 64, &penalty
		for i, got := range write(t, s, prompts...) {
			want, _ := explore(prompts[i], 0, longest)
			if greedyErrs = greedyErrs || !slices.Equal(greedy[i], want); !slices.Equal(got, want) {
				t.Errorf("seed %d, prompt %v: got %v, want %v", seed, prompts[i], got, want)
			}
		}
	}
	if !greedyErrs {
		t.Error("greedy decoding found all the best texts too, so this shows nothing")
	}
}
