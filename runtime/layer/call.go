package layer

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Tensors are the inputs or the outputs of a layer: some by position, and some by name.
type Tensors struct {
	List  []graph.Tensor
	Named map[string]graph.Tensor
}

// List returns tensors by position.
func List(tensors ...graph.Tensor) Tensors { return Tensors{List: tensors} }

// With returns t with one more named tensor.
func (t Tensors) With(name string, x graph.Tensor) Tensors {
	named := map[string]graph.Tensor{}
	maps.Copy(named, t.Named)
	named[name] = x
	return Tensors{t.List, named}
}

// All returns the tensors by position, and then the named ones in the order of their names.
func (t Tensors) All() []graph.Tensor {
	all := slices.Clone(t.List)
	for _, name := range t.names() {
		all = append(all, t.Named[name])
	}
	return all
}

func (t Tensors) names() []string { return slices.Sorted(maps.Keys(t.Named)) }

// String lists the shapes, as in "([8, 20, 64], memory = [8, 31, 64])".
func (t Tensors) String() string {
	var parts []string
	for _, x := range t.List {
		parts = append(parts, x.String())
	}
	for _, name := range t.names() {
		parts = append(parts, name+" = "+t.Named[name].String())
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// A Signature says which tensors a layer takes.
type Signature struct {
	// Required and then Optional may each be given by position or by name.
	Required, Optional []string
	// Keywords may be given by name only.
	Keywords []string
	// MoreByPosition and MoreByName admit any further tensors.
	MoreByPosition, MoreByName bool
}

// String spells the signature as Starlark does.
func (sig Signature) String() string {
	parts := slices.Clone(sig.Required)
	for _, name := range sig.Optional {
		parts = append(parts, name+" = None")
	}
	if sig.MoreByPosition {
		parts = append(parts, "*more")
	} else if len(sig.Keywords) > 0 {
		parts = append(parts, "*")
	}
	for _, name := range sig.Keywords {
		parts = append(parts, name+" = None")
	}
	if sig.MoreByName {
		parts = append(parts, "**more")
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// takes reports whether a name may be given, after so many tensors by position.
func (sig Signature) takes(name string, after int) bool {
	if i := slices.Index(slices.Concat(sig.Required, sig.Optional), name); i >= 0 {
		return i >= after
	}
	return sig.MoreByName || slices.Contains(sig.Keywords, name)
}

// bind arranges in as [MultiLayer] describes.
func (sig Signature) bind(in Tensors) (_ Tensors, ok bool) {
	given, most := len(in.List), len(sig.Required)+len(sig.Optional)
	if given > most && !sig.MoreByPosition || slices.ContainsFunc(in.names(), func(name string) bool { return !sig.takes(name, given) }) {
		return in, false
	}
	bound := Tensors{slices.Clone(in.List), maps.Clone(in.Named)}
	for _, name := range sig.Required[min(given, len(sig.Required)):] {
		x, ok := bound.Named[name]
		if !ok {
			return in, false
		}
		bound.List = append(bound.List, x)
		delete(bound.Named, name)
	}
	if given <= most {
		for i, x := range bound.List[len(sig.Required):] {
			bound = bound.With(sig.Optional[i], x)
		}
		bound.List = bound.List[:len(sig.Required)]
	}
	return bound, len(bound.List)+len(bound.Named) > 0
}

// advice says how to give a layer a required tensor that in lacks.
func (sig Signature) advice(in Tensors) string {
	if len(in.List) == 0 || len(in.List)+len(in.Named) >= len(sig.Required) {
		return ""
	}
	return fmt.Sprintf("; give it by name from a layer of your own, as in scope.call(p.layers, x, %s = ...)", sig.Required[len(sig.Required)-1])
}

// A MultiLayer takes or returns several tensors. It embeds [MultiBase].
type MultiLayer interface {
	Layer
	// Signature says which tensors the layer takes.
	Signature() Signature
	// ForwardAll is in the place of Forward. However they were given, the required
	// tensors are in.List, in order, and the optional ones are in.Named. Only if
	// more were given by position than the signature names are all those in in.List.
	// It returns tensors by position or by name, but not both.
	ForwardAll(s *graph.Scope, in Tensors) Tensors
}

// MultiBase is the [Base] of a [MultiLayer].
type MultiBase struct{ Base }

// Forward makes a MultiLayer fit wherever a Layer does. [Call] and [Apply] never use it.
func (b *MultiBase) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	s.Fail(b.Errorf("", "must have the methods Signature and ForwardAll, and be called by layer.Call or layer.Apply"))
	return x
}

func signatureOf(l Layer) Signature {
	if multi, ok := l.(MultiLayer); ok {
		return multi.Signature()
	}
	return Signature{Required: []string{"x"}}
}

func className(l Layer) string {
	return cmp.Or(l.LayerBase().ClassName(), reflect.TypeOf(l).Elem().Name())
}

// Bind arranges in as l's ForwardAll gets it, or says why l cannot take it.
func Bind(l Layer, in Tensors) (Tensors, error) {
	sig := signatureOf(l)
	bound, ok := sig.bind(in)
	if !ok {
		return in, fmt.Errorf("%s takes the tensors %v, but got %v%s", className(l), sig, in, sig.advice(in))
	}
	return bound, nil
}

// Apply calls l in its own scope within s. All the calls of one layer within s share
// its variables. A layer that was made in Go, and not from Params, needs a Name.
func Apply(s *graph.Scope, l Layer, in Tensors) (out Tensors) {
	b := l.LayerBase()
	b.Within(s, cmp.Or(b.Name, b.DefaultedName()), func(s *graph.Scope) {
		in, err := Bind(l, in)
		if err != nil {
			s.Fail(err)
		}
		inputs := nodes(in)
		g := inputs[0].Graph()
		i := len(g.Calls)
		g.Calls = append(g.Calls, ir.Call{Owner: g.Owner, Class: className(l), Path: b.Path(), In: inputs[0], MoreIn: inputs[1:]})
		s.Call(&b.Node, func() {
			if multi, ok := l.(MultiLayer); ok {
				out = multi.ForwardAll(s, in)
			} else {
				out = List(l.Forward(s, in.List[0]))
			}
		})
		if (len(out.List) == 0) == (len(out.Named) == 0) {
			ir.Failf("returned %v, want tensors either by position or by name", out)
		}
		outputs := nodes(out)
		g.Calls[i].Out, g.Calls[i].MoreOut = outputs[0], outputs[1:]
	})
	return out
}

func nodes(t Tensors) (all []*ir.Node) {
	for _, x := range t.All() {
		all = append(all, ir.Value(x).Node())
	}
	return all
}

// Call is [Apply], for a layer that takes one tensor and returns one.
func Call(s *graph.Scope, l Layer, x graph.Tensor) graph.Tensor { return Chain(s, []Layer{l}, x) }

// Chain is [ApplyChain], from one tensor to one.
func Chain(s *graph.Scope, layers []Layer, x graph.Tensor) graph.Tensor {
	return Only(s, layers, ApplyChain(s, layers, List(x)))
}

// Only returns the one tensor that a chain of layers has returned, and fails at the last of them if there are several.
func Only(s *graph.Scope, layers []Layer, out Tensors) graph.Tensor {
	if len(out.List) != 1 {
		err := fmt.Errorf("returned %v, but one tensor is needed here", out)
		if len(layers) > 0 {
			err = layers[len(layers)-1].LayerBase().Errorf("", "%v", err)
		}
		s.Fail(err)
	}
	return out.List[0]
}

// ApplyChain gives the first layer the tensors by position, and each later layer what
// the one before returned. A named tensor goes to every layer that takes that name,
// and some layer must.
func ApplyChain(s *graph.Scope, layers []Layer, in Tensors) Tensors {
	return Pipe(layers, in, func(i int, in Tensors) Tensors { return Apply(s, layers[i], in) })
}

// Pipe is [ApplyChain], with a function that applies layer i.
func Pipe(layers []Layer, in Tensors, apply func(i int, in Tensors) Tensors) Tensors {
	const untaken = "got %v, but none of the layers takes %s"
	for _, name := range in.names() { // first, so that a misspelt name is not reported as a missing one
		if !slices.ContainsFunc(layers, func(l Layer) bool { return signatureOf(l).takes(name, 0) }) {
			ir.Failf(untaken, in, name)
		}
	}
	out, unused := List(in.List...), maps.Clone(in.Named)
	for i, l := range layers {
		for name, x := range in.Named {
			if _, given := out.Named[name]; !given && signatureOf(l).takes(name, len(out.List)) {
				out = out.With(name, x)
				delete(unused, name)
			}
		}
		out = apply(i, out)
	}
	if len(unused) > 0 {
		ir.Failf(untaken, in, Tensors{Named: unused}.names()[0])
	}
	return out
}

// ChainSignature returns the signature of a layer that hands one tensor, and any named ones, to a chain of layers.
func ChainSignature(layers []Layer) Signature {
	sig := Signature{Required: []string{"x"}}
	for i, l := range layers {
		own := signatureOf(l)
		if i == 0 && len(own.Required) > 0 {
			sig.Required = own.Required[:1:1]
		}
		names := slices.Concat(own.Required, own.Optional)
		for _, name := range slices.Concat(names[min(1, len(names)):], own.Keywords) {
			if !sig.takes(name, 0) {
				sig.Keywords = append(sig.Keywords, name)
			}
		}
		sig.MoreByName = sig.MoreByName || own.MoreByName
	}
	return sig
}
