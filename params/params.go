package params

import (
	"fmt"
	"iter"
	"slices"
)

// Params is a node of the tree: a class, and a value for each of its fields.
type Params struct {
	branch
	class   *Class
	origin  Origin
	history []*record // the latest assignment to each field
}

// New returns a node of class c with the default values, made at o.
func New(c *Class, o Origin) *Params {
	items := make([]Value, len(c.Fields))
	for i, f := range c.Fields {
		items[i] = clone(f.Default, f.Type)
	}
	return adopt(&Params{class: c, origin: o, history: make([]*record, len(items))}, items)
}

// Class returns the node's class.
func (p *Params) Class() *Class { return p.class }

// Origin returns where the node was made. It is zero for a default.
func (p *Params) Origin() Origin { return p.origin }

// Copy returns a deep copy, with the same history, as the root of a new tree.
func (p *Params) Copy() *Params { return p.CopyAt(p.origin) }

// CopyAt is like Copy, but the new node counts as made at o.
func (p *Params) CopyAt(o Origin) *Params {
	items := make([]Value, len(p.items))
	for i, f := range p.class.Fields {
		items[i] = clone(p.items[i], f.Type)
	}
	return adopt(&Params{class: p.class, origin: o, history: slices.Clone(p.history)}, items)
}

// Equal reports whether p and q have the same class and values.
func (p *Params) Equal(q *Params) bool { return Equal(p, q) }

// All yields each field and its live value, in the order of declaration.
func (p *Params) All() iter.Seq2[*Field, Value] {
	return func(yield func(*Field, Value) bool) {
		for i, f := range p.class.Fields {
			if !yield(f, p.items[i]) {
				return
			}
		}
	}
}

// Origins yields the origin of every assignment to the node's own fields.
func (p *Params) Origins() iter.Seq[Origin] {
	return func(yield func(Origin) bool) {
		for _, r := range p.history {
			for ; r != nil; r = r.previous {
				if !yield(r.origin) {
					return
				}
			}
		}
	}
}

// Get returns the live value at a path. A path that ends in ".cls" gives the
// name of a node's class.
func (p *Params) Get(path string) (Value, error) {
	steps, err := ParsePath(path)
	if err != nil {
		return nil, err
	}
	var v Value = p
	for _, step := range steps {
		if node, ok := v.(*Params); ok && step == (Step{Name: ClassKey}) {
			v = String(node.class.Name)
		} else if v, err = child(v, step); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// Set stores a copy of v at a path, or returns an *[Error] at o.
func (p *Params) Set(path string, v Value, o Origin) error {
	at, err := p.Find(path)
	if err != nil {
		return ErrorAt(o, err)
	}
	return at.Set(v, o)
}

// Errorf returns an *[Error] about the value at a path within p, located where
// that value was last set. The empty path stands for p itself.
func (p *Params) Errorf(path, format string, args ...any) error {
	return p.errorf(path, format, args...)
}

func (p *Params) errorf(path, format string, args ...any) *Error {
	msg := fmt.Sprintf(format, args...)
	if at, err := p.Find(path); err == nil {
		return &Error{Origin: at.Origin().outsideLibrary(), Path: at.Path().String(), Msg: msg}
	}
	return &Error{Origin: p.nearestOrigin().outsideLibrary(), Path: JoinPath(PathOf(p).String(), path), Msg: msg}
}

// nearestOrigin returns where p was made or, for a default, what holds it.
func (p *Params) nearestOrigin() Origin {
	if at, ok := PlaceOf(p); ok && p.origin.IsZero() {
		return at.Origin()
	}
	return p.origin
}

// Check reports what only a finished tree can show: required params that have
// no value, and siblings that share a name.
func Check(root *Params) Errors {
	var errs Errors
	waived := map[Value]bool{}
	for p := range root.Nodes() {
		if p.class.Waived != "" {
			if unused, err := p.Get(p.class.Waived); err == nil {
				waived[unused] = true
			}
		}
		for f, v := range p.All() {
			if f.Required && isNone(v) && !waived[p] {
				errs = append(errs, p.errorf(f.Name, "%s requires %s; set it to %s", p.class.Name, f.Name, f.Type))
			}
			if list, ok := v.(*List); ok {
				errs = append(errs, list.checkNames()...)
			}
		}
	}
	return errs
}
