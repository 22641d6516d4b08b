package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/stepwise"
	"github.com/lingo/lingo/runtime/task"
)

// The features that only a decoder's batch has. Most are fields of [graph.Decoding].
const (
	positionFeature  = "decoder/position"
	startsFeature    = "decoder/starts"
	positionsFeature = "decoder/positions"
	sharedFeature    = "decoder/shared"
	originsFeature   = "decoder/origins"
	lastFeature      = "decoder/last"    // [B]: the place in the chunk of each row's last token
	parentsFeature   = "decoder/parents" // [B]: see [Decoder.Reorder]
)

// decoderScope begins the paths of the variables that a decoder frees when it is done.
const decoderScope = "decoder:"

// Traits say how a task can be decoded.
type Traits struct {
	Vocabulary int // the number of logits
	Trained    int // the tokens of the longest text of training
	// Positional is false for a model that keeps nothing for each position, and so has no context to fill.
	Positional bool
	// Limit is the number of positions that the model has vectors for, or 0 if any number will do.
	Limit int
	// Level means that all rows of a batch must stand at the same position.
	Level bool
	// Single, if it is not nil, says why the model can take only one token of one row at a time.
	Single error

	sourceVocabulary int  // 0 for a language model
	recurrent        bool // padding would change the state of its row
}

// A batchShape is all that the state of a decoder depends on.
type batchShape struct {
	rows, beams int // the former counts each beam
	capacity    int // of the caches, in tokens
	source      int // the tokens that each source is padded to
}

// A chunkGraph feeds some tokens of each row, and outputs the logits [B V] that follow, and the log of each softmax's denominator.
type chunkGraph struct {
	*ir.Graph
	outputs []*ir.Node
	lengths *ir.Node
}

// decodedFeature names the text that a task generates.
func decodedFeature(t task.Task) string {
	if task.Translates(t) {
		return input.Labels
	}
	return input.Inputs
}

// TraitsOf builds some of a task's graphs for decoding, and fails if a layer cannot be decoded step by step.
func TraitsOf(tasks *multitask.Set, name string) (Traits, error) {
	member := tasks.Member(name)
	t := textSizes(member)
	if t.Vocabulary == 0 {
		return t, errors.New("the task does not generate text")
	}
	one, err := t.buildChunk(tasks, member, t.trialShape(1, 1), 1)
	if err != nil {
		return t, err
	}
	reads := one.reads()
	t.Positional = reads[positionFeature] || reads[startsFeature] || reads[positionsFeature] || reads[sharedFeature]
	t.Limit, t.Level, t.recurrent = one.positionLimit(), reads[sharedFeature], len(one.recurrentState()) > 0
	if reads[positionFeature] {
		t.Single = errors.New("a layer reads Decoding.Position")
	} else {
		t.Single = t.tryBatches(tasks, member)
	}
	return t, nil
}

// CheckSource returns a [SourceError] if a translator cannot read a source of so many tokens, which is from place.
func CheckSource(tasks *multitask.Set, name string, tokens int, place string) error {
	member := tasks.Member(name)
	t := textSizes(member)
	shape := t.trialShape(1, 1)
	shape.source = tokens
	if _, err := t.buildChunk(tasks, member, shape, 1); err != nil {
		return &SourceError{place, tokens, err}
	}
	return nil
}

func (t Traits) trialShape(texts, beams int) batchShape {
	return batchShape{rows: texts * beams, beams: beams, capacity: max(t.Trained, 2), source: 2}
}

// tryBatches returns what keeps a model from decoding several rows, and several tokens of a prompt, at once.
func (t Traits) tryBatches(tasks *multitask.Set, member multitask.Member) error {
	shape, chunks := t.trialShape(2, 3), []int{1, 2}
	if task.Translates(member.Task) { // It has no prompt.
		chunks = chunks[:1]
	}
	var first map[string]ir.Shape
	for _, chunk := range chunks {
		g, err := t.buildChunk(tasks, member, shape, chunk)
		if err != nil {
			return err
		}
		state := map[string]ir.Shape{}
		for _, u := range g.Updates {
			v := u.Variable.Op.(*ir.Variable)
			if state[v.Path] = v.Shape; v.Role != ir.RoleCarried || len(v.Shape) == 0 || v.Shape[0] != shape.rows {
				return fmt.Errorf("%s changes with each token, but is not carried for each row", v.Path)
			}
		}
		if first != nil && !maps.EqualFunc(first, state, ir.Shape.Equal) {
			return errors.New("the state that a layer carries depends on the length of its input")
		}
		first = state
	}
	return nil
}

// textSizes returns the sizes of a task's vocabularies, and the longest text of its training or, if it does not train, of any split.
func textSizes(member multitask.Member) (t Traits) {
	splits := splitsOf(member)
	if member.Trains {
		splits = splits[:1]
	}
	known := func(vocabulary int) int {
		if vocabulary == input.UnknownVocabulary {
			return anyVocabulary
		}
		return vocabulary
	}
	for _, split := range splits {
		for _, layout := range member.TaskBase().Input[split].Layouts(member.InputLimits()) {
			s := newStep(member, decoding, layout)
			text := s.feature(decodedFeature(member.Task))
			if !isText(text) {
				continue
			}
			t.Vocabulary, t.Trained = known(text.Vocabulary), max(t.Trained, text.Shape[1])
			if task.Translates(member.Task) {
				t.sourceVocabulary = known(s.feature(input.Inputs).Vocabulary)
			}
		}
	}
	return t
}

// buildChunk returns the graph for so many tokens of each row.
func (t Traits) buildChunk(tasks *multitask.Set, member multitask.Member, shape batchShape, chunk int) (c chunkGraph, err error) {
	text, rows, tokens := decodedFeature(member.Task), []int{shape.rows}, []int{shape.rows, chunk}
	s := &step{member: member, mode: decoding, decoded: shape, layout: []input.Feature{
		{Name: text, Shape: tokens, Vocabulary: t.Vocabulary}, {Name: input.LengthsOf(text), Shape: rows}, {Name: input.Continues, Shape: rows},
	}}
	if sources := shape.rows / shape.beams; text == input.Inputs {
		s.layout = append(s.layout, input.Feature{Name: input.Labels, Shape: tokens}, input.Feature{Name: input.Lengths, Shape: rows})
	} else {
		s.layout = append(s.layout,
			input.Feature{Name: input.Inputs, Shape: []int{sources, shape.source}, Vocabulary: t.sourceVocabulary},
			input.Feature{Name: input.LengthsOf(input.Inputs), Shape: []int{sources}})
	}
	c.outputs, err = s.build(tasks, func(_ *graph.Scope, batch task.Batch, result task.Result) []graph.Tensor {
		y := ir.Value(result.Prediction).Node()
		if len(y.Shape) == 0 || y.Shape.Leading().Size() != shape.rows*chunk {
			ir.Failf("predicts shape %v for tokens of shape %v, want logits for each token", y.Shape, ir.Shape(tokens))
		}
		c.lengths = ir.Value(batch(input.LengthsOf(text))).Node()
		logits := stepwise.Pick(y, ir.Value(s.input(lastFeature, rows)).Node())
		logTotals := ir.Apply(ir.CrossEntropy{}, logits, s.graph.Const(0).BroadcastTo(rows)).Side(0)
		return []graph.Tensor{graph.Tensor(ir.ValueOf(logits)), graph.Tensor(ir.ValueOf(logTotals))}
	})
	c.Graph = s.graph
	return c, err
}

// describeDecoding returns what layers are told about the tokens [B T] that a step decodes.
func (s *step) describeDecoding(tokens []int) *graph.Decoding {
	return &graph.Decoding{Position: s.input(positionFeature, []int{1}), Context: s.decoded.capacity, Rows: graph.DecodedRows{
		Starts:    s.input(startsFeature, tokens[:1]),
		Positions: s.input(positionsFeature, tokens),
		Shared:    s.input(sharedFeature, tokens[1:]),
		Origins:   s.input(originsFeature, []int{tokens[0], s.decoded.capacity}),
		Beams:     s.decoded.beams,
	}}
}

// reads returns the features that the graph depends on.
func (c chunkGraph) reads() map[string]bool {
	features, live := map[string]bool{}, c.Live(c.outputs)
	for _, n := range c.Nodes {
		if in, ok := n.Op.(ir.Input); ok && live[n.ID] {
			features[in.Feature] = true
		}
	}
	return features
}

// positionLimit returns the rows of the shortest table in which positions are looked up, or 0.
func (c chunkGraph) positionLimit() (limit int) {
	for _, n := range c.Nodes {
		if n.Op != (ir.Gather{}) {
			continue
		}
		ids := n.Inputs[1]
		for ids.Op.Name() == (ir.Reshape{}).Name() {
			ids = ids.Inputs[0]
		}
		if in, ok := ids.Op.(ir.Input); ok && slices.Contains([]string{positionFeature, positionsFeature, sharedFeature}, in.Feature) {
			rows := n.Inputs[0].Shape[0]
			limit = min(cmp.Or(limit, rows), rows)
		}
	}
	return limit
}

func (c chunkGraph) recurrentState() (state []*ir.Variable) {
	for _, u := range c.Updates {
		if stepwise.Recurrent(u) {
			state = append(state, u.Variable.Op.(*ir.Variable))
		}
	}
	return state
}
