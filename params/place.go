package params

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

// A Place is where a value is held: a field of a node, an item of a list, or a
// key of a map, present or not. It is valid until its list changes length.
type Place struct {
	holder Value
	index  int    // in a node or list
	key    string // in a map
}

// PlaceOf returns the place that holds a node, list or map, if any does.
func PlaceOf(v Value) (Place, bool) {
	b := branchOf(v)
	if b == nil || b.parent == nil {
		return Place{}, false
	}
	if m, ok := b.parent.(*Map); ok {
		return Place{holder: m, key: m.keys[b.index]}, true
	}
	return Place{holder: b.parent, index: b.index}, true
}

// Find returns the place at a path, following aliases and layers' names.
func (p *Params) Find(path string) (Place, error) {
	steps, err := ParsePath(path)
	if err != nil {
		return Place{}, err
	}
	if len(steps) == 0 {
		return Place{}, &Error{Msg: "the path is empty; want one such as train.max_steps"}
	}
	holder, err := descend(p, steps[:len(steps)-1])
	if err != nil {
		return Place{}, err
	}
	return At(holder, steps[len(steps)-1])
}

func descend(v Value, path Path) (Value, error) {
	for _, step := range path {
		at, err := At(v, step)
		if err == nil {
			v, err = at.Get()
		}
		if err != nil {
			return nil, err
		}
		if f := at.Field(); isNone(v) && f != nil && f.Inherit && f.Type.Kind == KindParams {
			return nil, &Error{Msg: fmt.Sprintf("%s is None, which means as the parent; give it a whole %s of its own", at.Path(), f.Type.Family)}
		}
		if branchOf(v) == nil {
			return nil, &Error{Msg: fmt.Sprintf("%s is %s, which has no parts", at.Path(), brief(v))}
		}
	}
	return v, nil
}

func child(holder Value, step Step) (Value, error) {
	at, err := At(holder, step)
	if err != nil {
		return nil, err
	}
	return at.Get()
}

// At returns the place one step into a node, list or map.
func At(holder Value, step Step) (Place, error) {
	switch h := holder.(type) {
	case *Params:
		if !step.IsIndex {
			return h.field(step.Name)
		}
		// A list of one is stored as the one, but may still be indexed.
		if at, ok := PlaceOf(h); ok && at.Type().OneOrList && (step.Index == 0 || step.Index == -1) {
			return at, nil
		}
		return Place{}, errorIn(h, "cannot take item %d of a single %s", step.Index, h.class.Name)
	case *List:
		return h.item(step)
	case *Map:
		if step.IsIndex {
			return Place{}, errorIn(h, "got the index %d, want a key: %s", step.Index, alternatives(h.keys))
		}
		return Place{holder: h, key: step.Name}, nil
	}
	return Place{}, &Error{Msg: fmt.Sprintf("%s has no part %s", brief(holder), Path{step})}
}

func errorIn(v Value, format string, args ...any) error {
	return &Error{Path: PathOf(v).String(), Msg: fmt.Sprintf(format, args...)}
}

func (p *Params) field(name string) (Place, error) {
	if i := p.class.index(name); i >= 0 {
		return Place{holder: p, index: i}, nil
	}
	if f := p.class.AliasOwner(name); f != nil {
		v := p.items[p.class.index(f.Name)]
		if node, ok := v.(*Params); ok {
			return node.field(name)
		}
		at := Place{holder: p, index: p.class.index(f.Name)}
		msg := fmt.Sprintf("%s stands for %s.%[1]s, but there is no %[2]s; set it first", name, f.Name)
		if list, ok := v.(*List); ok {
			msg = fmt.Sprintf("%s is ambiguous, as there are %d of these; write %s[0].%[1]s", name, list.Len(), f.Name)
		}
		return Place{}, &Error{Path: at.Path().String(), Msg: msg}
	}
	if name == ClassKey {
		return Place{}, &Error{Msg: fmt.Sprintf("the class of a %s cannot change; store a new node in its place", p.class.Name)}
	}
	return Place{}, &Error{Msg: fmt.Sprintf("%s has no param %q%s", p.class.Name, name, p.class.hint(name))}
}

func (l *List) item(step Step) (Place, error) {
	if !step.IsIndex {
		names := l.Names()
		if i := slices.Index(names, step.Name); i >= 0 && step.Name != "" {
			return Place{holder: l, index: i}, nil
		}
		names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
		return Place{}, errorIn(l, "no item is named %q%s", step.Name, Hint(step.Name, names))
	}
	i := step.Index
	if i < 0 {
		i += l.Len()
	}
	if i < 0 || i >= l.Len() {
		return Place{}, errorIn(l, "index %d is out of range: the list has %s", step.Index, items(l.Len()))
	}
	return Place{holder: l, index: i}, nil
}

// Holder returns the node, list or map that the place is in.
func (at Place) Holder() Value { return at.holder }

// Get returns the live value. It fails only for a key that a map lacks.
func (at Place) Get() (Value, error) {
	m, ok := at.holder.(*Map)
	if !ok {
		return branchOf(at.holder).items[at.index], nil
	}
	if v, ok := m.Lookup(at.key); ok {
		return v, nil
	}
	return nil, errorIn(m, "there is no key %q%s", at.key, Hint(at.key, m.keys))
}

// Type returns the type of the values that fit, or nil in a list or map that
// was never stored.
func (at Place) Type() *Type {
	var t *Type
	switch h := at.holder.(type) {
	case *Params:
		return h.class.Fields[at.index].Type
	case *List:
		t = h.typ
	case *Map:
		t = h.typ
	}
	if t == nil {
		return nil
	}
	return t.Elem
}

// Path returns the place's one true path from the root of its tree.
func (at Place) Path() Path {
	step := Step{Name: at.key}
	switch h := at.holder.(type) {
	case *Params:
		step.Name = h.class.Fields[at.index].Name
	case *List:
		step = index(at.index)
	}
	return append(PathOf(at.holder), step)
}

// Set stores a copy of v. If it returns an error, nothing has changed. A
// required field takes None too, which leaves it for [Check] to report.
func (at Place) Set(v Value, o Origin) error {
	t := at.Type()
	if t == nil {
		return errNotStored
	}
	if p, ok := at.holder.(*Params); !ok || !isNone(v) || !p.class.Fields[at.index].Required {
		var err *mismatch
		if v, err = convertChild(at.holder, t, v); err != nil {
			return err.within(at.Path(), o)
		}
	}
	if m, ok := at.holder.(*Map); ok {
		if err := m.checkKey(at.key); err != nil {
			return err.within(PathOf(m), o)
		}
		m.put(at.key, v)
	} else {
		splice(at.holder, at.index, at.index+1, v)
	}
	at.record(o)
	return nil
}

// checkKey reports whether the map can take the key.
func (m *Map) checkKey(key string) *mismatch {
	if !utf8.ValidString(key) {
		return mismatchf("got the key %q, want valid UTF-8", key)
	}
	if _, ok := m.Lookup(key); ok {
		return nil
	}
	return m.typ.checkLen(m.Len() + 1)
}

// enclosing returns the node and field index that the place is, or is within.
// The node is nil in a list or map that has been taken out of its tree.
func (at Place) enclosing() (*Params, int) {
	for ok := true; ok; at, ok = PlaceOf(at.holder) {
		if p, isNode := at.holder.(*Params); isNode {
			return p, at.index
		}
	}
	return nil, 0
}

// Field returns the field that the place is, or is within, or nil.
func (at Place) Field() *Field {
	if p, i := at.enclosing(); p != nil {
		return p.class.Fields[i]
	}
	return nil
}

// A record is a link in a field's history. Copies of a node share their past.
type record struct {
	scalar   Value  // the value, if it cannot change later
	summary  string // otherwise, what it looked like
	origin   Origin
	previous *record
}

func (at Place) record(o Origin) {
	p, i := at.enclosing()
	if p == nil {
		return
	}
	r := &record{origin: o, previous: p.history[i]}
	if v := p.items[i]; branchOf(v) == nil {
		r.scalar = v
	} else {
		r.summary = brief(v)
	}
	p.history[i] = r
}

// An Assignment is one event in a field's history.
type Assignment struct {
	Value  string // in Starlark's spelling; a long list, map or node is cut short
	Origin Origin
}

// History returns the assignments to the place's [Place.Field], oldest first.
// Changing an item of a list or map counts as one.
func (at Place) History() []Assignment {
	p, i := at.enclosing()
	if p == nil {
		return nil
	}
	var history []Assignment
	for r := p.history[i]; r != nil; r = r.previous {
		a := Assignment{r.summary, r.origin}
		if r.scalar != nil {
			a.Value = Format(r.scalar)
		}
		history = append(history, a)
	}
	slices.Reverse(history)
	return history
}

// Origin returns what is best held responsible for the value: for a node in a
// list or map, where it was made; else the field's last assignment; else where
// the nearest node above was made.
func (at Place) Origin() Origin {
	if _, inNode := at.holder.(*Params); !inNode {
		v, _ := at.Get()
		if node, ok := v.(*Params); ok && !node.origin.IsZero() {
			return node.origin
		}
	}
	p, i := at.enclosing()
	if p == nil {
		return Origin{}
	}
	if r := p.history[i]; r != nil && !r.origin.IsZero() {
		return r.origin
	}
	return p.nearestOrigin()
}
