package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/frozen"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/compile/stepwise"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/task"
)

// chunkSizes are how many tokens of a row one run may read, so a batch needs few plans.
var chunkSizes = []int{256, 64, 16, 4, 1}

// A Decoder feeds tokens to the rows of a batch, each of which has a position of its own.
// Layers keep what they need of the tokens before, so none is worked on twice. All its
// plans read the engine's one copy of the weights. An engine has one open decoder at most.
type Decoder struct {
	traits   Traits
	engine   *Engine
	member   multitask.Member
	at       Progress
	copies   map[string]variableCopy // by the original's path
	packings map[string]*ir.Packing  // by path

	shape    batchShape
	chunks   map[int]*device.Program // by size
	encode   *device.Program         // works on the sources; nil for a language model
	reorder  *device.Program         // nil unless beams have recurrent state
	programs []*device.Program       // all of those
	state    []string                // the paths of their caches and the like

	feeds   map[string][]float32
	fed     []int // by row
	logits  []Logits
	known   []int32 // the tokens in the cache of a lone row that may be resumed
	resumes bool
}

// A variableCopy stands in for a variable that decoding would change, or that a rank has only a part of.
type variableCopy struct {
	values  []float32
	changes bool
}

// Logits score the token that comes next in a row.
type Logits struct {
	Values   []float32
	LogTotal float32 // of their exponentials
}

// A Batch describes the rows that a decoder is to be fed.
type Batch struct {
	Texts, Beams int       // each text has a row for each beam
	Tokens       int       // the most that a row will hold
	Sources      [][]int32 // of each text, for a task that translates
	// Resumes lets a lone row keep what it has in common with the last such row, as the turns of a chat do.
	Resumes bool
}

// A SourceError reports a source that is longer than the model can read.
type SourceError struct {
	Place  string // where it is from, if that is known
	tokens int
	cause  error // not unwrapped, since it is the text that is at fault
}

func (e *SourceError) Error() string {
	return fmt.Sprintf("%s has %d tokens, which the model cannot read; shorten it, or set its feature's max_length\n%v",
		cmp.Or(e.Place, "the source"), e.tokens, e.cause)
}

// Decoder returns a decoder over the present variables of the named task, which it never
// changes. It must be closed. Several ranks call this together, and can then decode apart.
func (e *Engine) Decoder(task string, at Progress) (*Decoder, error) {
	traits, err := TraitsOf(e.tasks, task)
	if err != nil {
		return nil, err
	}
	d := &Decoder{traits: traits, engine: e, member: e.tasks.Member(task), at: at, copies: map[string]variableCopy{}}
	if e.placed == nil && traits.Single == nil {
		return d, nil
	}
	return d, d.copyVariables()
}

func (d *Decoder) copyVariables() error {
	e := d.engine
	g, err := d.traits.buildChunk(e.tasks, d.member, d.traits.trialShape(1, 1), 1)
	if err != nil {
		return err
	}
	p := plan.Compile(g.Graph, g.outputs)
	dropUnused(p)
	for _, v := range p.Variables {
		placement := e.stored[v.Path]
		changes := slices.ContainsFunc(g.Updates, func(u ir.Update) bool { return u.Variable.Op == v })
		if v.Transient || !changes && !placement.Private && placement.Sharding == nil {
			continue
		}
		values, err := e.whole(v)
		if err != nil {
			return err
		}
		d.copies[v.Path] = variableCopy{values, changes}
	}
	return nil
}

// whole returns a copy of all the values of a variable.
func (e *Engine) whole(v *ir.Variable) ([]float32, error) {
	if e.weights != nil {
		if err := checkShape(e.weights, v.Path, v.Shape); err != nil {
			return nil, &MisfitError{err}
		}
		values := make([]float32, v.Shape.Size())
		return values, e.weights.Read(v.Path, values)
	}
	values, err := e.Values(v.Path)
	if err == nil {
		values, err = e.assemble(e.stored[v.Path], values)
	}
	return slices.Clone(values), err
}

// Traits returns those of the decoder's task.
func (d *Decoder) Traits() Traits { return d.traits }

// Close frees what the decoder has added to its engine.
func (d *Decoder) Close() {
	d.release()
	for path := range d.copies {
		d.engine.session.Drop(decoderScope + path)
	}
}

// release frees the plans and the state of the present shape.
func (d *Decoder) release() {
	for _, p := range d.programs {
		p.Unbind()
	}
	for _, path := range d.state {
		d.engine.session.Drop(path)
	}
	d.shape, d.programs, d.state, d.known = batchShape{}, nil, nil, nil
	d.chunks, d.encode, d.reorder = map[int]*device.Program{}, nil, nil
}

// Begin starts a batch of empty rows, and works on their sources.
func (d *Decoder) Begin(b Batch) error {
	shape := batchShape{rows: b.Texts * b.Beams, beams: b.Beams, capacity: d.capacity(b.Tokens)}
	if shape.rows > 1 && d.traits.Single != nil {
		return fmt.Errorf("the model can decode only one row at a time: %s", d.traits.Single.Error())
	}
	switch d.resumes = b.Resumes && shape.rows == 1 && b.Sources == nil && d.traits.Single == nil && !d.traits.recurrent; {
	case !d.resumes:
		d.known = nil
	case d.shape.rows == 1 && d.shape.capacity >= shape.capacity:
		shape = d.shape
	default: // Larger caches begin empty, so they should seldom be needed.
		shape.capacity = d.capacity(4 * b.Tokens)
	}
	longest := 1
	for _, source := range b.Sources {
		longest = max(longest, len(source))
	}
	if b.Sources != nil {
		shape.source = roundUp(longest)
	}
	err := d.reshape(shape)
	if err != nil && longest < shape.source { // The padding may be more than the model has positions for.
		shape.source = longest
		err = d.reshape(shape)
	}
	if _, ofConfig := errors.AsType[*params.Error](err); ofConfig && b.Sources != nil {
		return &SourceError{tokens: longest, cause: err} // since the graphs for short ones were built
	} else if err != nil {
		return err
	}
	d.fed, d.logits = make([]int, shape.rows), make([]Logits, shape.rows)
	d.feeds = map[string][]float32{originsFeature: make([]float32, shape.rows*shape.capacity)}
	for i := range d.feeds[originsFeature] {
		d.feeds[originsFeature][i] = float32(i / shape.capacity)
	}
	if b.Sources == nil {
		return nil
	}
	ids, lengths := make([]float32, b.Texts*shape.source), make([]float32, b.Texts)
	for i, source := range b.Sources {
		putIDs(ids[i*shape.source:], source)
		lengths[i] = float32(len(source))
	}
	_, err = d.engine.run(d.encode, d.at, map[string][]float32{input.Inputs: ids, input.LengthsOf(input.Inputs): lengths})
	return err
}

func putIDs(dst []float32, ids []int32) {
	for i, id := range ids {
		dst[i] = float32(id)
	}
}

// capacity returns that of caches which hold so many tokens.
func (d *Decoder) capacity(tokens int) int {
	switch t := d.traits; {
	case !t.Positional:
		return max(t.Trained, 1)
	case t.Single != nil:
		return max(tokens, t.Trained)
	case t.Limit > 0:
		return min(roundUp(tokens), t.Limit)
	}
	return roundUp(tokens)
}

// roundUp returns one of a few sizes, which is less than half more than n once that is past 16.
func roundUp(n int) int {
	unit := max(1<<bits.Len(uint(n))>>2, 8)
	return (n + unit - 1) / unit * unit
}

// reshape has the decoder plan for a shape, unless it has.
func (d *Decoder) reshape(shape batchShape) error {
	if shape == d.shape && d.traits.Single == nil { // The state of the others starts anew only here.
		return nil
	}
	d.release()
	d.shape = shape
	if task.Translates(d.member.Task) || shape.beams > 1 {
		if _, err := d.chunk(1); err != nil {
			d.release()
			return err
		}
	}
	return nil
}

// chunk returns the program that reads so many tokens of each row.
func (d *Decoder) chunk(size int) (_ *device.Program, err error) {
	if p := d.chunks[size]; p != nil {
		return p, nil
	}
	g, err := d.traits.buildChunk(d.engine.tasks, d.member, d.shape, size)
	if err != nil {
		return nil, err
	}
	d.ownVariables(g.Graph)
	policy := d.engine.frozen.Policy
	// cuBLAS is fastest on a matrix as it is. The CPU packs those that it has to itself.
	if policy.Format == ir.PackedFloat32 && !d.engine.tasks.ForGPU && d.engine.weights != nil && len(d.engine.loaded) == 0 {
		policy = frozen.Policy{Decodes: true, All: true}
	}
	d.packings = policy.Choose(g.Graph)
	if state := g.recurrentState(); size == 1 && d.shape.beams > 1 && state != nil {
		if d.reorder, err = d.load(stepwise.Reorder(state, parentsFeature), nil); err != nil {
			return nil, err
		}
	}
	if d.shape.rows > 1 {
		stepwise.HoldIdle(g.Graph, g.lengths)
	}
	if task.Translates(d.member.Task) {
		sources := []string{input.Inputs, input.LengthsOf(input.Inputs)}
		if d.encode, err = d.load(stepwise.Hoist(g.Graph, g.outputs, sources, decoderScope), nil); err != nil {
			return nil, err
		}
	}
	d.chunks[size], err = d.load(g.Graph, g.outputs)
	return d.chunks[size], err
}

// ownVariables moves the state of a graph, and what it reads copies of, into the decoder's scope.
func (d *Decoder) ownVariables(g *ir.Graph) {
	for _, n := range g.Nodes {
		v, ok := n.Op.(*ir.Variable)
		if !ok {
			continue
		}
		if copied, ok := d.copies[v.Path]; ok {
			v.Transient, v.Init = true, func(values []float32) { copy(values, copied.values) }
		}
		if v.Transient {
			v.Path = decoderScope + v.Path
		}
	}
}

func (d *Decoder) load(g *ir.Graph, outputs []*ir.Node) (*device.Program, error) {
	g, outputs = d.engine.pack(g, outputs, d.packings)
	if text := decodedFeature(d.member.Task); d.shape.rows > 1 {
		stepwise.SkipIdle(g, text, input.LengthsOf(text))
	}
	p := plan.Compile(g, outputs)
	dropUnused(p)
	for _, v := range p.Variables {
		original, own := strings.CutPrefix(v.Path, decoderScope)
		if copied, ok := d.copies[original]; own && (!ok || copied.changes) {
			d.state = append(d.state, v.Path)
		}
	}
	program, err := d.engine.loadWithin(p, "generating text", "decode fewer texts, beams or tokens at once, or use a machine with more")
	if err == nil {
		d.programs = append(d.programs, program)
	}
	return program, err
}

// Forget empties a row.
func (d *Decoder) Forget(row int) { d.fed[row] = 0 }

// Feed appends some tokens, or none, to each row. It returns for each the logits after
// the last token that it was ever fed, which are valid until the next call.
func (d *Decoder) Feed(ctx context.Context, tokens [][]int32) ([]Logits, error) {
	for row, ids := range tokens {
		if d.traits.Positional && d.fed[row]+len(ids) > d.shape.capacity {
			return nil, fmt.Errorf("the context of %d tokens is full", d.shape.capacity)
		}
	}
	left := slices.Clone(tokens)
	if d.resumes {
		for len(left[0]) > 1 && d.fed[0] < len(d.known) && d.known[d.fed[0]] == left[0][0] {
			left[0], d.fed[0] = left[0][1:], d.fed[0]+1
		}
		d.known = append(d.known[:d.fed[0]], left[0]...)
		defer func() { d.known = d.known[:d.fed[0]] }()
	}
	for {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		most := len(slices.MaxFunc(left, func(a, b []int32) int { return len(a) - len(b) }))
		if most == 0 {
			return d.logits, nil
		}
		if err := d.feedChunk(left, d.chunkSize(most)); err != nil {
			return nil, err
		}
	}
}

// chunkSize returns the size of the next chunk, of which the fullest row pads half at most.
func (d *Decoder) chunkSize(most int) int {
	t := d.traits
	if t.Single != nil || task.Translates(d.member.Task) {
		return 1
	}
	if !t.recurrent && most > 1 {
		most = min(2*most, d.shape.capacity)
	}
	return chunkSizes[slices.IndexFunc(chunkSizes, func(size int) bool { return size <= most })]
}

// feedChunk takes up to size tokens from the front of each row. A recurrent row takes all of them or none.
func (d *Decoder) feedChunk(left [][]int32, size int) error {
	program, err := d.chunk(size)
	if err != nil {
		return err
	}
	rows, text := d.shape.rows, decodedFeature(d.member.Task)
	feed := func(name string, size int) []float32 {
		d.feeds[name] = append(d.feeds[name][:0], make([]float32, size)...)
		return d.feeds[name]
	}
	ids, positions, shared := feed(text, rows*size), feed(positionsFeature, rows*size), feed(sharedFeature, size)
	lengths, continues := feed(input.LengthsOf(text), rows), feed(input.Continues, rows)
	starts, last := feed(startsFeature, rows), feed(lastFeature, rows)
	d.feeds[positionFeature], d.feeds[input.Lengths] = starts, lengths
	if text != input.Labels {
		feed(input.Labels, rows*size)
	}
	for row, waiting := range left {
		n := min(len(waiting), size)
		if n == 0 || n < size && d.traits.recurrent {
			continue
		}
		putIDs(ids[row*size:], waiting[:n])
		for t := range n {
			positions[row*size+t] = float32(d.fed[row] + t)
			if at := d.fed[row] + t; at < d.shape.capacity {
				d.feeds[originsFeature][row*d.shape.capacity+at] = float32(row)
			}
		}
		copy(shared, positions[row*size:])
		lengths[row], continues[row], starts[row], last[row] = float32(n), float32(min(d.fed[row], 1)), float32(d.fed[row]), float32(row*size+n-1)
		left[row], d.fed[row] = waiting[n:], d.fed[row]+n
	}
	outputs, err := d.engine.run(program, d.at, d.feeds)
	if err != nil {
		return err
	}
	for row, width := 0, len(outputs[0])/rows; row < rows; row++ {
		if lengths[row] > 0 {
			d.logits[row] = Logits{append(d.logits[row].Values[:0], outputs[0][row*width:][:width]...), outputs[1][row]}
		}
	}
	return nil
}

// Reorder has each row continue the text of its parent, a beam of the same text. It
// moves the index of the caches, and not their content. Rows must then be fed one token at a time.
func (d *Decoder) Reorder(parents []int) error {
	old, fed, ids := slices.Clone(d.feeds[originsFeature]), slices.Clone(d.fed), make([]float32, len(parents))
	for row, parent := range parents {
		copy(d.feeds[originsFeature][row*d.shape.capacity:][:d.shape.capacity], old[parent*d.shape.capacity:])
		d.fed[row], ids[row] = fed[parent], float32(parent)
	}
	if d.reorder == nil {
		return nil
	}
	_, err := d.engine.run(d.reorder, d.at, map[string][]float32{parentsFeature: ids})
	return err
}
