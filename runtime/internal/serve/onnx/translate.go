package onnx

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A translation is a Graph as ONNX nodes. Tensors go by their names. Those that hold
// a shape are left open, since only a second translation shows how they follow the batch.
type translation struct {
	Graph
	progress ir.Progress

	body    message // nodes and small constants
	shapes  []shapeOperand
	weights []weight

	names       map[*ir.Node]string
	paths       map[string]string   // the names of variables
	recurrences map[*ir.Node]states // of each LSTM or GRU that became one node
	read        map[string]bool     // the names of the inputs in use
	owner       string              // of the node at hand
	count       int                 // of names made up
}

type weight struct {
	*ir.Variable
	name string
}

func translate(g Graph, at ir.Progress) (*translation, error) {
	t := &translation{
		Graph: g, progress: at,
		names: map[*ir.Node]string{}, paths: map[string]string{}, recurrences: map[*ir.Node]states{}, read: map[string]bool{},
	}
	taken := map[string]bool{}
	for _, p := range slices.Concat(g.Inputs, g.Outputs) {
		if taken[p.Name] {
			return nil, fmt.Errorf("two of the model's inputs and outputs are named %q, and ONNX needs a name for each", p.Name)
		}
		taken[p.Name] = true
	}
	err := ir.Catch(func() {
		for _, p := range g.Outputs {
			result := t.value
			if p.IDs {
				result = t.ids
			}
			name := result(p.Node)
			t.body = append(t.body, onnxOp("Identity").node([]string{name}, []string{p.Name})...)
		}
	})
	t.Inputs = slices.DeleteFunc(slices.Clone(g.Inputs), func(p Port) bool { return !t.read[p.Name] })
	return t, err
}

// value returns the name of n as floats, after adding whatever computes it.
func (t *translation) value(n *ir.Node) string {
	if t.names[n] != "" {
		return t.names[n]
	}
	defer func(owner string) { t.owner = owner }(t.owner)
	t.owner = cmp.Or(n.Owner, t.owner)
	switch p, ok := t.input(n); {
	case !ok:
		t.names[n] = t.lower(n)
	case p.IDs:
		t.names[n] = t.cast(p.Name, floatType)
	default:
		t.names[n] = t.fitted(p)
	}
	return t.names[n]
}

func (t *translation) values(nodes []*ir.Node) (names []string) {
	for _, n := range nodes {
		names = append(names, t.value(n))
	}
	return names
}

// ids returns the name of n as int64s.
func (t *translation) ids(n *ir.Node) string {
	if p, ok := t.input(n); ok && p.IDs {
		return p.Name
	}
	return t.cast(t.value(n), int64Type)
}

// input returns the port that n reads, if any, and notes that it is in use.
func (t *translation) input(n *ir.Node) (Port, bool) {
	for _, p := range t.Inputs {
		if p.Node == n {
			t.read[p.Name] = true
			return p, true
		}
	}
	return Port{}, false
}

func (t *translation) variable(v *ir.Variable) string {
	if t.paths[v.Path] == "" {
		t.paths[v.Path] = v.Path + ":0"
		t.weights = append(t.weights, weight{v, t.paths[v.Path]})
	}
	return t.paths[v.Path]
}

// fresh makes up a name, which shows the layer in a viewer and in a runtime's messages.
func (t *translation) fresh(kind string) string {
	t.count++
	return fmt.Sprintf("%s/%s:%d", t.owner, kind, t.count)
}

// apply adds a node with one result.
func (t *translation) apply(o operator, inputs ...string) string {
	name := t.fresh(o.kind)
	t.body = append(t.body, o.node(inputs, []string{name})...)
	return name
}

// call is apply for an operator without attributes.
func (t *translation) call(kind string, inputs ...string) string {
	return t.apply(onnxOp(kind), inputs...)
}

func (t *translation) floats(shape ir.Shape, values ...float32) string {
	name := t.fresh("floats")
	t.body = append(t.body, floatInitializer(name, shape, values)...)
	return name
}

func (t *translation) scalar(v float32) string { return t.floats(nil, v) }

func (t *translation) ints(values ...int) string {
	name := t.fresh("ints")
	t.body = append(t.body, intsInitializer(name, values)...)
	return name
}

func (t *translation) cast(x string, to int) string { return t.apply(onnxOp("Cast").with("to", to), x) }

func (t *translation) transpose(x string, order ...int) string {
	return t.apply(onnxOp("Transpose").withList("perm", order...), x)
}

func (t *translation) reshape(x string, to ir.Shape) string {
	return t.call("Reshape", x, t.shape(to, true))
}

func (t *translation) expand(x string, to ir.Shape) string {
	return t.call("Expand", x, t.shape(to, false))
}

func (t *translation) shape(s ir.Shape, inferable bool) string {
	name := t.fresh("shape")
	t.shapes = append(t.shapes, shapeOperand{name, s, inferable})
	return name
}
