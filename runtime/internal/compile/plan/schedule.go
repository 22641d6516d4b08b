package plan

import (
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

var (
	beforeRun = moment{launch: -1}
	afterRun  = moment{launch: math.MaxInt}
)

// A scheduler turns the live nodes of a graph into launches. Its slices are
// indexed by node ID.
type scheduler struct {
	graph
	plan    *Plan
	widest  []int        // see findWidest
	results [][]*Storage // once the node is scheduled
	chain   chain        // elementwise nodes that are yet to be launched
	steps   []Step       // scratch space for launchFused
	guard   int          // the last launch that may end the run

	inFlight []Launch // collectives that have yet to be waited for
}

func newScheduler(g graph) *scheduler {
	s := &scheduler{
		graph:   g,
		plan:    &Plan{FLOPsByOwner: map[string]int64{}},
		results: make([][]*Storage, len(g.nodes)),
		guard:   -1,
	}
	s.findWidest()
	return s
}

func (s *scheduler) schedule() {
	for _, n := range s.nodes {
		// A variable is allocated even if nothing reads it.
		if v, ok := n.Op.(*ir.Variable); ok {
			s.plan.Variables = append(s.plan.Variables, v)
			s.results[n.ID] = []*Storage{newStorage(v.Stored(), v.DType, beforeRun)}
			s.results[n.ID][0].Variable = v
		} else if s.reads[n.ID] > 0 {
			s.add(n)
		}
	}
	s.flush()
	for len(s.inFlight) > 0 {
		s.wait(s.inFlight[0].Op.(*ir.Collective))
	}
}

func (s *scheduler) add(n *ir.Node) {
	switch n.Op.(type) {
	case ir.Input, ir.Scheduled:
		to := Operand{n.Shape, newStorage(n.Shape, ir.F32, beforeRun)}
		s.results[n.ID] = []*Storage{to.Storage}
		s.plan.Feeds = append(s.plan.Feeds, Feed{n.Op, to})
	case ir.Constant, ir.Reshape, ir.StopGradient, ir.Side:
		// These need no work of their own: see operand.
	case ir.Func, ir.Broadcast:
		s.addElementwise(n)
	default:
		s.flush()
		s.addWhole(n)
	}
}

// addWhole adds a node that is a launch of its own.
func (s *scheduler) addWhole(n *ir.Node) {
	switch op := n.Op.(type) {
	case *ir.Collective:
		s.start(n, op)
	case ir.Wait:
		s.wait(op.For)
		s.results[n.ID] = s.results[n.Inputs[0].ID]
	default:
		s.launch(n)
	}
}

func (s *scheduler) launch(n *ir.Node) {
	l := Launch{Op: n.Op, Owner: n.Owner}
	for _, in := range n.Inputs {
		l.In = append(l.In, s.operand(in))
	}
	now := moment{launch: len(s.plan.Launches)}
	for _, in := range l.In {
		in.read(now)
	}
	for i, shape := range append([]ir.Shape{n.Shape}, n.Sides...) {
		out := Operand{shape, newStorage(shape, n.ResultType(i), now)}
		l.Out, s.results[n.ID] = append(l.Out, out), append(s.results[n.ID], out.Storage)
	}
	if op, ok := n.Op.(ir.Costly); ok {
		s.charge(&l, n, op.FLOPs(ir.Shapes(n.Inputs), n.Shape))
	}
	if _, ok := n.Op.(ir.RequireFinite); ok {
		s.guard = now.launch
	}
	s.plan.Launches = append(s.plan.Launches, l)
}

// charge adds n's FLOPs to those of its launch, its scope and the plan.
func (s *scheduler) charge(l *Launch, n *ir.Node, flops int64) {
	l.FLOPs += flops
	s.plan.FLOPs += flops
	s.plan.FLOPsByOwner[n.Owner] += flops
}

// origin follows views back to the node whose storage n shows.
func origin(n *ir.Node) (source *ir.Node, result int) {
	for {
		switch op := n.Op.(type) {
		case ir.Reshape, ir.StopGradient:
			n = n.Inputs[0]
		case ir.Side:
			return n.Inputs[0], op.Index + 1
		default:
			return n, 0
		}
	}
}

// operand returns the storage of n, which must not be in the chain that has yet to be launched.
func (s *scheduler) operand(n *ir.Node) Operand {
	source, result := origin(n)
	if s.results[source.ID] == nil {
		// Fused ops inline their constants, so a constant is stored only on demand.
		s.launchFused([]*ir.Node{source})
	}
	return Operand{n.Shape, s.results[source.ID][result]}
}

// pin returns the storage of n, and keeps it intact until the run has ended.
func (s *scheduler) pin(n *ir.Node) Operand {
	out := s.operand(n)
	if out.Variable != nil || out.DType != ir.F32 {
		out = s.copyOf(out)
	}
	out.read(afterRun)
	return out
}

// storeUpdates writes each new value straight into its variable if nothing reads
// the old value later. Otherwise it copies the value there at the end of the run.
func (s *scheduler) storeUpdates(updates []ir.Update) {
	values := make([]Operand, len(updates))
	for i, u := range updates {
		if values[i] = s.operand(u.Value); values[i].Variable != nil {
			values[i] = s.copyOf(values[i]) // That variable may be updated first.
		}
	}
	for i, u := range updates {
		value, variable := values[i], s.operand(u.Variable)
		if value.Variable == nil && s.mayUpdate(value.born.launch) && s.plan.mayOverwrite(value.Storage, variable.Storage) {
			value.Variable = variable.Variable
		} else {
			s.copy(variable, value)
		}
	}
}

// mayUpdate reports whether a launch may write to a variable. A device can hold
// back an elementwise op that follows a failed guard.
func (s *scheduler) mayUpdate(launch int) bool {
	if launch <= s.guard {
		return false
	}
	switch s.plan.Launches[launch].Op.(type) {
	case *Fused:
		return true
	case ir.Store:
		return s.guard < 0
	}
	return false
}

// copyOf returns a copy in float32.
func (s *scheduler) copyOf(from Operand) Operand {
	to := Operand{from.Shape, newStorage(from.Shape, ir.F32, moment{len(s.plan.Launches), 1})}
	s.copy(to, from)
	return to
}

func (s *scheduler) copy(to, from Operand) {
	from.read(moment{len(s.plan.Launches), 1})
	s.plan.Launches = append(s.plan.Launches, Launch{Op: Copy(to.Shape), In: []Operand{from}, Out: []Operand{to}})
}

func newStorage(shape ir.Shape, t ir.DType, born moment) *Storage {
	return &Storage{DType: t, size: shape.Size(), words: t.Words(shape), born: born, lastRead: born}
}

func (st *Storage) read(at moment) {
	if at.after(st.lastRead) {
		st.lastRead = at
	}
}

// mayOverwrite reports whether next can be written where old is.
func (p *Plan) mayOverwrite(next, old *Storage) bool {
	if next.size != old.size || next.DType != old.DType || old.lastRead.after(next.born) {
		return false
	}
	if old.lastRead.launch < next.born.launch {
		return true
	}
	l := p.Launches[next.born.launch]
	switch op := l.Op.(type) {
	case *Fused:
		return true
	case *ir.Collective:
		return op.Exchange.InPlace()
	case ir.InPlace:
		return l.In[0].Storage == old && !slices.ContainsFunc(l.In[1:], func(in Operand) bool { return in.Storage == old })
	}
	return false
}

// obligatory reports whether n is launched even if nothing reads it, because other ranks wait for it.
func obligatory(n *ir.Node) bool {
	switch n.Op.(type) {
	case *ir.Collective, ir.Wait:
		return true
	}
	return false
}

// start launches a collective.
func (s *scheduler) start(n *ir.Node, op *ir.Collective) {
	s.launch(n)
	s.inFlight = append(s.inFlight, s.plan.Launches[len(s.plan.Launches)-1])
	s.plan.SentBytes += op.SentBytes()
}

// wait launches the Wait of a collective that is still in flight. The collective's
// buffers are inputs of that launch, so the arena does not reuse them before it.
func (s *scheduler) wait(op *ir.Collective) {
	i := slices.IndexFunc(s.inFlight, func(l Launch) bool { return l.Op == op })
	if i < 0 {
		return
	}
	start := s.inFlight[i]
	l := Launch{Op: ir.Wait{For: op}, In: start.Out, Out: start.Out, Owner: start.Owner}
	if !op.Exchange.InPlace() {
		l.In = slices.Concat(start.Out, start.In)
	}
	for _, in := range l.In {
		in.read(moment{launch: len(s.plan.Launches)})
	}
	s.plan.Launches, s.inFlight = append(s.plan.Launches, l), slices.Delete(s.inFlight, i, i+1)
}
