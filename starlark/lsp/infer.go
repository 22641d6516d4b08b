package lsp

import (
	"cmp"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/starlark/internal/outline"
)

// maxHops ends an inference that goes round in circles.
const maxHops = 100

// A meaning is what can be told about an expression without running it.
type meaning struct {
	typ     *params.Type  // of its value; for a method, of the receiver
	field   *params.Field // if it is a param
	class   *params.Class // if it is a class itself
	method  string
	builtin string

	binding *outline.Binding // if it is a name: its definition, beyond any load
	file    *file            // that holds the binding
}

func nodeOf(c *params.Class) *params.Type {
	if c == nil {
		return nil
	}
	return &params.Type{Kind: params.KindParams, Class: c}
}

// single returns the type of a lone item, where one may stand for a list.
func single(t *params.Type) *params.Type {
	if t != nil && t.OneOrList {
		return t.Elem
	}
	return t
}

func elem(t *params.Type) *params.Type {
	if t == nil {
		return nil
	}
	return t.Elem
}

func isNode(t *params.Type) bool { return t != nil && single(t).Kind == params.KindParams }

func classesOf(t *params.Type) []*params.Class {
	if !isNode(t) {
		return nil
	}
	if c := single(t).Class; c != nil {
		return []*params.Class{c}
	}
	return slices.DeleteFunc(slices.Clone(registry.Classes()), func(c *params.Class) bool { return !single(t).Accepts(c) })
}

// fieldsOf returns the params, aliases included, that every node of a type has.
func fieldsOf(t *params.Type) (fields []*params.Field) {
	classes := classesOf(t)
	if len(classes) == 0 {
		return nil
	}
	for _, name := range classes[0].ParamNames() {
		if !slices.ContainsFunc(classes, func(c *params.Class) bool { return !slices.Contains(c.ParamNames(), name) }) {
			owner := classes[0]
			if alias := owner.AliasOwner(name); alias != nil {
				owner = single(alias.Type).Class
			}
			fields = append(fields, owner.Field(name))
		}
	}
	return fields
}

// member returns the meaning of a name after a dot.
func member(t *params.Type, name string) meaning {
	for _, field := range fieldsOf(t) {
		if field.Name == name {
			return meaning{typ: field.Type, field: field}
		}
	}
	switch {
	case slices.Contains(methodsOf(t), name):
		return meaning{typ: t, method: name}
	case t != nil && (t.Kind == params.KindMap || t.Kind == params.KindList): // a key, or a layer's name
		return meaning{typ: t.Elem}
	}
	return meaning{}
}

// infer returns the meaning of the operand that ends with token i.
func (f *file) infer(i, hops int) meaning {
	t := f.At(i)
	switch {
	case hops > maxHops:
	case t.Kind == outline.Name && f.At(i-1).Text == ".":
		owner := f.infer(i-2, hops+1)
		if owner.builtin != "" {
			return meaning{builtin: owner.builtin + "." + t.Text}
		}
		return member(owner.typ, t.Text)
	case t.Kind == outline.Name:
		if b := f.Lookup(t.Text, t.Start); b != nil {
			return f.bound(b, hops+1)
		}
		if c, ok := registry.Lookup(t.Text); ok {
			return meaning{class: c}
		}
		return meaning{builtin: t.Text}
	case t.Match == outline.None || t.Match > i:
	case t.Text == ")" && f.EndsOperand(t.Match-1):
		return meaning{typ: f.result(t.Match, hops+1)}
	case t.Text == ")":
		return f.infer(i-1, hops+1)
	case t.Text == "]" && f.EndsOperand(t.Match-1):
		whole := f.infer(t.Match-1, hops+1).typ
		if slices.ContainsFunc(f.Tokens[t.Match:i], func(in outline.Token) bool { return in.Text == ":" && in.Parent == t.Match }) {
			return meaning{typ: whole}
		}
		return meaning{typ: elem(whole)}
	case t.Text == "]":
		return meaning{typ: &params.Type{Kind: params.KindList}}
	}
	return meaning{}
}

// bound returns the meaning of a name that b binds.
func (f *file) bound(b *outline.Binding, hops int) meaning {
	var m meaning
	switch b.Role {
	case outline.Loaded:
		if other := f.load(b.Module); other != nil && other.Export(b.Remote) != nil {
			return other.bound(other.Export(b.Remote), hops+1)
		}
	case outline.LoopVariable:
		if over := f.infer(b.Value, hops+1).typ; over != nil && over.Kind == params.KindList {
			m.typ = over.Elem
		}
	case outline.Variable, outline.Parameter:
		value := f.infer(b.Value, hops+1)
		m.typ, m.class = value.typ, value.class
		if b.Role == outline.Parameter {
			m.typ = cmp.Or(m.typ, nodeOf(f.receiver(b)))
		} else if m.typ == nil && m.class == nil && f.At(b.Token).Parent == outline.None {
			m.class = f.declaredClass(b.Name)
		}
	case outline.Function:
	}
	m.binding, m.file = b, f
	return m
}

func (m meaning) isFunction() bool { return m.binding != nil && m.binding.Role == outline.Function }

// result returns the type of the call whose parenthesis is token open.
func (f *file) result(open, hops int) *params.Type {
	callee := f.infer(open-1, hops)
	switch {
	case callee.isFunction():
		return callee.file.infer(callee.binding.Value, hops+1).typ
	case callee.method == "select":
		return &params.Type{Kind: params.KindList, Elem: nodeOf(f.classAt(open + 1))}
	case callee.method == "replace":
		return callee.typ
	case callee.method == "values":
		return &params.Type{Kind: params.KindList, Elem: callee.typ.Elem}
	case callee.method == "get" && isNode(callee.typ) && f.At(open+1).Kind == outline.String:
		text, _, _ := f.At(open + 1).Inside()
		path, err := params.ParsePath(text)
		if err != nil {
			return nil
		}
		t := callee.typ
		for _, step := range path {
			t = member(t, step.Name).typ
		}
		return t
	}
	return f.configured(open, callee)
}

// configured returns the type of the node whose params a call takes as keywords.
func (f *file) configured(open int, callee meaning) *params.Type {
	switch {
	case callee.class != nil:
		return nodeOf(callee.class)
	case callee.method == "copy" || callee.method == "set":
		return callee.typ
	case callee.builtin == "Params":
		for _, i := range f.Items(open) {
			if f.At(i).Text == params.ClassKey {
				return nodeOf(f.classAt(i + 2))
			}
		}
	}
	return nil
}

// classAt returns the class that token i names, with or without quotes, or nil.
func (f *file) classAt(i int) *params.Class {
	name := f.At(i).Text
	if f.At(i).Kind == outline.String {
		name, _, _ = f.At(i).Inside()
	}
	if b := f.Lookup(name, f.At(i).Start); b != nil {
		if c := f.bound(b, maxHops).class; c != nil {
			return c
		}
	}
	c, _ := registry.Lookup(name)
	return c
}

func (f *file) isCall(open int) bool {
	return f.At(open).Text == "(" && f.EndsOperand(open-1) && f.At(open-2).Text != "def"
}

// keywords returns the meanings of the keyword arguments that a call takes.
func (f *file) keywords(open int) (all []meaning) {
	if !f.isCall(open) {
		return nil
	}
	callee := f.infer(open-1, 0)
	if callee.isFunction() {
		for _, b := range callee.file.Bindings {
			t := callee.file.At(b.Token)
			if before := callee.file.At(b.Token - 1).Text; t.Parent == callee.binding.Token+1 && before != "*" && before != "**" {
				all = append(all, callee.file.bound(b, 0))
			}
		}
	}
	for _, field := range fieldsOf(f.configured(open, callee)) {
		all = append(all, meaning{typ: field.Type, field: field})
	}
	return all
}

func (m meaning) name() string {
	if m.field != nil {
		return m.field.Name
	}
	return m.binding.Name
}

// keyword returns the meaning of token i, the name of a keyword argument.
func (f *file) keyword(i int) meaning {
	for _, m := range f.keywords(f.At(i).Parent) {
		if m.name() == f.At(i).Text {
			return m
		}
	}
	return meaning{}
}

// enclosing returns the bracket that is open after token i.
func (f *file) enclosing(i int) int {
	if text := f.At(i).Text; text == "(" || text == "[" || text == "{" {
		return i
	}
	return f.At(i).Parent
}

// expected returns the type of the value that belongs after token i, or nil.
func (f *file) expected(i, hops int) *params.Type {
	t, open := f.At(i), f.enclosing(i)
	switch bracket := f.At(open).Text; {
	case hops > maxHops:
	case t.Text == "=" && open != outline.None:
		if m := f.keyword(i - 1); m.field != nil {
			return m.typ
		}
		return f.classChoice(i-1, open, hops)
	case (t.Text == "=" || t.Text == "+=" || t.Text == "==" || t.Text == "!=") && (f.At(i-2).Text == "." || f.At(i-1).Text == "]"):
		return f.infer(i-1, 0).typ
	case t.Text == "=" && f.At(i-1).Text == "experiment":
		return &params.Type{Kind: params.KindParams, Family: "task"}
	case t.Text == "+" || t.Text == "else":
		start := f.ItemStart(i)
		if equals := slices.IndexFunc(f.Tokens[start:i], func(in outline.Token) bool { return in.Text == "=" && in.Parent == open }); equals >= 0 {
			return f.expected(start+equals, hops+1)
		}
		return f.expected(start-1, hops+1)
	case bracket == "{" && t.Text == ":":
		return elem(f.expected(open-1, hops+1))
	case i != open && t.Text != ",":
	case bracket == "[" && !f.EndsOperand(open-1):
		return elem(f.expected(open-1, hops+1))
	case f.isCall(open):
		switch callee := f.infer(open-1, 0); {
		case callee.method == "extend":
			return callee.typ
		case callee.method == "append", callee.method == "insert" && i != open:
			return callee.typ.Elem
		}
	}
	return nil
}

// classChoice returns the type of cls in Params(cls = ...), if token i is that.
func (f *file) classChoice(i, open, hops int) *params.Type {
	if f.At(i).Text != params.ClassKey || f.At(open-1).Text != "Params" {
		return nil
	}
	classes := classesOf(f.expected(open-2, hops+1))
	if classes == nil {
		classes = registry.Classes()
	}
	t := &params.Type{Kind: params.KindString}
	want := single(f.expected(open-2, hops+1))
	for _, c := range f.declared() {
		if !isNode(want) || want.Accepts(c) {
			t.Choices = append(t.Choices, c.Name)
		}
	}
	for _, c := range classes {
		t.Choices = append(t.Choices, c.Name)
	}
	return t
}
