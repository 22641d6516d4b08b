package params

import (
	"iter"
	"slices"
)

// MaxDepth is the greatest number of steps in a path.
const MaxDepth = 200

// A branch is what nodes, lists and maps share: children, and a place in a
// parent.
type branch struct {
	items  []Value
	parent Value
	index  int // in the parent's items
}

// branchOf returns nil for a scalar.
func branchOf(v Value) *branch {
	switch v := v.(type) {
	case *Params:
		return &v.branch
	case *List:
		return &v.branch
	case *Map:
		return &v.branch
	}
	return nil
}

func attach(child, parent Value, index int) {
	if b := branchOf(child); b != nil {
		b.parent, b.index = parent, index
	}
}

// splice replaces the children [i, j) of parent, which takes over the items.
func splice(parent Value, i, j int, items ...Value) {
	b := branchOf(parent)
	for _, old := range b.items[i:j] {
		attach(old, nil, 0)
	}
	b.items = slices.Replace(b.items, i, j, items...)
	end := len(b.items)
	if len(items) == j-i {
		end = j // the rest did not move
	}
	for k := i; k < end; k++ {
		attach(b.items[k], parent, k)
	}
}

// clone returns a deep copy of v, a valid value of type t, without a parent.
func clone(v Value, t *Type) Value {
	switch v := v.(type) {
	case *Params:
		return v.Copy()
	case *List:
		return adopt(&List{typ: t}, cloneAll(v.items, t.Elem))
	case *Map:
		return adopt(&Map{typ: t, keys: slices.Clone(v.keys)}, cloneAll(v.items, t.Elem))
	}
	return v
}

func cloneAll(items []Value, t *Type) []Value {
	copies := make([]Value, len(items))
	for i, item := range items {
		copies[i] = clone(item, t)
	}
	return copies
}

// adopt makes items the children of parent, and returns parent.
func adopt[T Value](parent T, items []Value) T {
	branchOf(parent).items = items
	for i, item := range items {
		attach(item, parent, i)
	}
	return parent
}

// Parent returns the node, list or map that holds v, or nil.
func Parent(v Value) Value {
	if b := branchOf(v); b != nil {
		return b.parent
	}
	return nil
}

// PathOf returns the path to a node, list or map from the root of its tree.
func PathOf(v Value) Path {
	if at, ok := PlaceOf(v); ok {
		return at.Path()
	}
	return nil
}

// Nodes yields p and every node beneath it, parents first.
func (p *Params) Nodes() iter.Seq[*Params] {
	return func(yield func(*Params) bool) { walk(p, yield) }
}

func walk(v Value, yield func(*Params) bool) bool {
	if p, ok := v.(*Params); ok && !yield(p) {
		return false
	}
	if b := branchOf(v); b != nil {
		for _, item := range b.items {
			if !walk(item, yield) {
				return false
			}
		}
	}
	return true
}

// depth returns the length of the path to v.
func depth(v Value) int {
	n := 0
	for v = Parent(v); v != nil; v = Parent(v) {
		n++
	}
	return n
}

// height returns the length of the longest path within v.
func height(v Value) int {
	n := 0
	if b := branchOf(v); b != nil {
		for _, item := range b.items {
			n = max(n, 1+height(item))
		}
	}
	return n
}
