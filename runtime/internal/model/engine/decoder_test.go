package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/compile/stepwise"
	"github.com/lingo/lingo/runtime/internal/device/cpu"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
	"github.com/lingo/lingo/runtime/layer"
)

const decodedLayers = `
def _window(p, scope, x):
    first = scope.carry("tail", [x.shape[0], 3, x.shape[2]])
    def cell(scope, tail, x_t):
        window = nn.concat([tail, nn.reshape(x_t, [x.shape[0], 1, x.shape[2]])], 1)
        return nn.sum(window, axis = 1), nn.slice(window, 1, 1)
    y, last = nn.scan(cell, first, x)
    scope.update(first, last)
    return y

def _attend(p, scope, x):
    turned = nn.rotary(x, 2, scope.positions(x))
    return x + scope.attention(turned, turned, x, 2)

Window = layer(doc = "Sums four positions.", forward = _window)
Attend = layer(doc = "Attends.", forward = _attend)
Waves = layer(doc = "Adds the sine of the position.", forward = lambda p, scope, x: x + nn.reshape(nn.sin(scope.positions(x)), [x.shape[1], 1]))
`

// Tally counts its calls, Stamp reads the position of a lone token and Ramp the step, as layers in Go may.
type (
	Tally struct {
		layer.Base `doc:"Multiplies by the number of its calls."`
	}
	Stamp struct {
		layer.Base `doc:"Adds the position."`
	}
	Ramp struct {
		layer.Base `doc:"Multiplies by the step."`
	}
)

func init() {
	registry.Register(Tally{})
	registry.Register(Stamp{})
	registry.Register(Ramp{})
}

func (*Ramp) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	return x.Mul(s.Scheduled(func(step, _ int) float64 { return float64(step) }))
}

func (*Tally) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	count := s.State("count", 0)
	s.Update(count, count.Plus(1))
	return x.Mul(count.Plus(1))
}

func (*Stamp) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	if d := s.Sequence(x).Decoding; d != nil {
		return x.Add(d.Position)
	}
	return x.Add(x.Iota(x.Dim(1)).Reshape(x.Dim(1), 1))
}

func decoderOf(t *testing.T, experiment string) (*Engine, *Decoder) {
	t.Helper()
	e := start(t, load(t, decodedLayers+experiment, nil))
	d, err := e.Decoder("", Progress{})
	if err != nil {
		t.Fatal(err)
	}
	return e, d
}

// packedDecoderOf returns a decoder that packs the first weights of an engine, and that engine, which does not.
func packedDecoderOf(t *testing.T, experiment string) (*Engine, *Decoder) {
	t.Helper()
	model := load(t, decodedLayers+experiment, nil)
	variables, err := Variables(model)
	if err != nil {
		t.Fatal(err)
	}
	packed := Empty(model, cpu.New(kernel.Supported()[0], 2))
	t.Cleanup(packed.Close)
	if err := packed.UseWeights(Initial(variables)); err != nil {
		t.Fatal(err)
	}
	d, err := packed.Decoder("", Progress{})
	if err != nil {
		t.Fatal(err)
	}
	return start(t, model), d
}

func writerOf(layers string) string {
	return fmt.Sprintf(`experiment = LanguageModel(layers = [%s], embedding = Embedding(dim = 12), train = Train(max_steps = 1, learning_rate = 0.01),
    input = {"train": TextStream(file_pattern = "x", tokenizer = WordTokenizer(vocab_size = 11), batch_size = 3, seq_len = 8)})`, layers)
}

func idTensor(name string, ids []int32) Tensor {
	x := Tensor{name, []int{1, len(ids)}, make([]float32, len(ids))}
	putIDs(x.Data, ids)
	return x
}

// expectFullPass compares logits with the last ones of a pass over the whole text.
func expectFullPass(t *testing.T, e *Engine, got Logits, text ...Tensor) {
	t.Helper()
	outputs, err := e.Function(Progress{}).Run(text)
	if err != nil {
		t.Fatal(err)
	}
	all := outputs[0].Data
	if diff := cmp.Diff(all[len(all)-len(got.Values):], got.Values, cmpopts.EquateApprox(0, 1e-4)); diff != "" || len(got.Values) == 0 {
		t.Fatalf("after %v (-want +got):\n%s", text, diff)
	}
}

func randomIDs(random *rand.Rand, n int) (ids []int32) {
	for range n {
		ids = append(ids, random.Int32N(11))
	}
	return ids
}

func feed(t *testing.T, d *Decoder, tokens [][]int32) []Logits {
	t.Helper()
	logits, err := d.Feed(t.Context(), tokens)
	if err != nil {
		t.Fatal(err)
	}
	return logits
}

func begin(t *testing.T, d *Decoder, b Batch) {
	t.Helper()
	if err := d.Begin(b); err != nil {
		t.Fatal(err)
	}
}

// The texts are far longer than the 8 tokens of training.
func TestTheCacheGivesTheLogitsOfAFullPass(t *testing.T) {
	for _, layers := range []string{
		"PositionEmbedding(max_len = 100), Residual(layers = [LayerNorm(), SelfAttention(heads = 3, causal = True)])",
		"SelfAttention(heads = 4, kv_heads = 2, head_dim = 6, window = 5, scale = 0.9, causal = True, rope = RoPE(base = 100)), Attend()",
		`LSTM(units = 8), SelfAttention(heads = 2, causal = True, rotary = True), GRU(units = 6), Conv1D(filters = 6, kernel = 3, padding = "causal")`,
		"Window()",
		"Waves(), Attend()",
	} {
		t.Run(layers[:6], func(t *testing.T) {
			e, d := packedDecoderOf(t, writerOf(layers))
			traits, random := d.Traits(), rand.New(rand.NewPCG(1, 2))
			if traits.Single != nil || traits.Level != strings.Contains(layers, "Waves") || (traits.Limit == 100) != strings.Contains(layers, "max_len") {
				t.Fatalf("got the traits %+v", traits)
			}
			rounds := [][]int{{70, 1, 21}, {1, 1, 1}, {0, 5, 1}, {1, 0, 2}}
			if traits.Level {
				rounds = [][]int{{21, 21, 21}, {1, 1, 0}}
			}
			begin(t, d, Batch{Texts: 3, Beams: 1, Tokens: 80})
			texts := make([][]int32, 3)
			for _, counts := range rounds {
				more := make([][]int32, 3)
				for row, n := range counts {
					more[row] = randomIDs(random, n)
					texts[row] = append(texts[row], more[row]...)
				}
				for row, logits := range feed(t, d, more) {
					expectFullPass(t, e, logits, idTensor(input.Inputs, texts[row]))
				}
			}

			// One beam reads the prompt, and all go on from any other.
			prompt := randomIDs(random, 6)
			begin(t, d, Batch{Texts: 1, Beams: 3, Tokens: 12})
			feed(t, d, [][]int32{prompt, nil, nil})
			texts = [][]int32{prompt}
			for _, parents := range [][]int{{0, 0, 0}, {2, 0, 1}, {1, 1, 0}, {2, 1, 2}} {
				if err := d.Reorder(parents); err != nil {
					t.Fatal(err)
				}
				var more, longer [][]int32
				for row, parent := range parents {
					more = append(more, randomIDs(random, 1))
					longer = append(longer, slices.Concat(texts[parent], more[row]))
				}
				texts = longer
				for row, logits := range feed(t, d, more) {
					expectFullPass(t, e, logits, idTensor(input.Inputs, texts[row]))
				}
			}
		})
	}
}

func TestAPromptGetsTheLogitsOfOnePosition(t *testing.T) {
	e, d := decoderOf(t, writerOf("Attend()"))
	g, err := d.traits.buildChunk(e.tasks, d.member, batchShape{rows: 2, beams: 1, capacity: 64}, 64)
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range plan.Compile(g.Graph, g.outputs).Launches {
		_, stores := l.Op.(ir.Store)
		if out := l.Out[0]; out.Shape.Equal(ir.Shape{2, 64, 11}) || stores != (out.Variable != nil) {
			t.Errorf("%s writes shape %v to the variable %v", l.Op.Name(), out.Shape, out.Variable)
		}
	}
}

func TestStateChangesWithEachTokenButNotInTheModel(t *testing.T) {
	e, d := decoderOf(t, writerOf("Tally()"))
	if err := d.Begin(Batch{Texts: 2, Beams: 1, Tokens: 4}); err == nil || !strings.Contains(err.Error(), "count changes with each token") {
		t.Errorf("two rows gave the error %v", err)
	}
	for range 2 {
		begin(t, d, Batch{Texts: 1, Beams: 1, Tokens: 4})
		first := feed(t, d, [][]int32{{3}})[0].Values[0]
		if fourth := feed(t, d, [][]int32{{1, 2, 3}})[0].Values[0]; !cmp.Equal(fourth, 4*first, cmpopts.EquateApprox(1e-5, 0)) || first == 0 {
			t.Errorf("got the logits %v and %v, want the second four times the first", first, fourth)
		}
	}
	if count, err := e.Values("tally_0/count"); err != nil || !slices.Equal(count, []float32{0}) {
		t.Errorf("the model's count is %v, %v", count, err)
	}
}

func TestAScheduleStandsAtTheStepOfTheWeights(t *testing.T) {
	e := start(t, load(t, writerOf("Ramp()"), nil))
	at := func(step int) float32 {
		d, err := e.Decoder("", Progress{Step: step})
		if err != nil {
			t.Fatal(err)
		}
		defer d.Close()
		begin(t, d, Batch{Texts: 1, Beams: 1, Tokens: 1})
		return feed(t, d, [][]int32{{3}})[0].Values[0]
	}
	if first, fourth := at(1), at(4); fourth != 4*first || first == 0 {
		t.Errorf("got the logits %v and %v, want the second four times the first", first, fourth)
	}
}

func TestALayerThatReadsThePositionGetsOneTokenAtATime(t *testing.T) {
	e, d := decoderOf(t, writerOf("Stamp(), Attend()"))
	begin(t, d, Batch{Texts: 1, Beams: 1, Tokens: 20})
	text := randomIDs(rand.New(rand.NewPCG(3, 4)), 20)
	expectFullPass(t, e, feed(t, d, [][]int32{text})[0], idTensor(input.Inputs, text))
}

func TestATranslatorsCacheGivesTheLogitsOfAFullPass(t *testing.T) {
	for _, c := range translators {
		e := start(t, translator(t, c.call))
		d, err := e.Decoder("", Progress{})
		if err != nil {
			t.Fatal(err)
		}
		sources, texts := [][]int32{{1, 2, 3, 4, 5, 6, 7, 8, 1, 2}, {4}}, make([][]int32, 4)
		begin(t, d, Batch{Texts: 2, Beams: 2, Tokens: 5, Sources: sources})
		more := [][]int32{{3}, {3}, {3}, {3}} // the start token
		for step, parents := range [][]int{{0, 0, 3, 2}, {1, 0, 2, 2}, {1, 1, 3, 2}, {0, 1, 2, 3}} {
			for row, logits := range feed(t, d, more) { // A pass ignores the last of its labels.
				expectFullPass(t, e, logits, idTensor(input.Inputs, sources[row/2]), idTensor(input.Labels, append(slices.Clip(texts[row]), 0)))
			}
			if err := d.Reorder(parents); err != nil {
				t.Fatal(err)
			}
			old := slices.Clone(texts)
			for row, parent := range parents {
				more[row] = []int32{int32(row + step)}
				texts[row] = slices.Concat(old[parent], more[row])
			}
		}

		// No step works on the positions that the sources are padded to, other than to attend to them.
		g, err := d.traits.buildChunk(e.tasks, d.member, d.shape, 1)
		if err != nil {
			t.Fatal(err)
		}
		stepwise.Hoist(g.Graph, g.outputs, []string{input.Inputs, input.LengthsOf(input.Inputs)}, decoderScope)
		for _, l := range plan.Compile(g.Graph, g.outputs).Launches {
			if _, ok := l.Op.(ir.AttendOne); ok && l.In[1].Shape[1] == d.shape.source && l.In[1].Shape[0] != len(sources) {
				t.Errorf("%s: %s keeps keys of shape %v, want one row for each source", c.name, l.Owner, l.In[1].Shape)
			}
			if _, ok := l.Op.(ir.Attention); ok {
				t.Errorf("%s: %s attends as if to many queries", c.name, l.Owner)
			}
			if out := l.Out[0].Shape; len(out) == 3 && out[1] == d.shape.source {
				t.Errorf("%s: each step makes shape %v in %s", c.name, out, l.Owner)
			}
		}
	}
}

func TestAResumedRowRereadsNothingThatItHasInCommon(t *testing.T) {
	_, d := decoderOf(t, writerOf("Ramp(), Attend(), Attend()"))
	random := rand.New(rand.NewPCG(5, 6))
	say := func(step int, resumes bool, text []int32) Logits {
		d.at.Step = step
		begin(t, d, Batch{Texts: 1, Beams: 1, Tokens: len(text), Resumes: resumes})
		return feed(t, d, [][]int32{text})[0]
	}
	first := randomIDs(random, 10)
	second := slices.Concat(first[:7], randomIDs(random, 9))
	// Ramp leaves the step in the cache, which shows when a token was read.
	fresh := slices.Clone(say(1, false, second).Values)
	for step, kept := range map[int]bool{1: false, 2: true} {
		say(step, false, first[:1])
		say(step, true, first)
		if same := cmp.Equal(say(1, true, second).Values, fresh, cmpopts.EquateApprox(0, 1e-5)); same == kept {
			t.Errorf("after a turn at step %d, the logits are those of a fresh row: %v", step, same)
		}
	}
}
