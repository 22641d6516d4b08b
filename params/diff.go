package params

import (
	"cmp"
	"fmt"
	"slices"
)

// A ChangeKind says how a value differs between two trees.
type ChangeKind string

// Only items of lists and maps are added and removed.
const (
	Changed ChangeKind = "changed"
	Added   ChangeKind = "added"
	Removed ChangeKind = "removed"
)

// A Change is one difference between an old tree and a new one.
type Change struct {
	// Path counts list items as the new tree does, except that a removed item
	// has its own old index.
	Path        Path
	Kind        ChangeKind
	Old, New    Value  // live in their trees; nil where there is none
	Origin      Origin // what made the new tree so
	Operational bool   // the path is, or is within, an operational field
	// Recoded is the declared class, if the change is to its code. The path then
	// ends in cls, the values name the two versions, and [Apply] cannot make it.
	Recoded *Class
	Affects Effect // as the innermost field that declares it says
	// OldOrigin is what made the old tree so.
	OldOrigin Origin
}

// Diff returns the changes from a to b, in the order of [Text]. Lists of nodes
// are aligned, so one inserted layer is one change. A node of another class is
// one change, and so is a list of scalars.
func Diff(a, b *Params) []Change {
	if !a.class.isVersionOf(b.class) {
		return []Change{{Kind: Changed, Old: a, New: b, Origin: b.origin, OldOrigin: a.origin, Affects: AffectsModel}}
	}
	d := differ{rootDepth: depth(b)}
	d.nodes(a, b, reach{effect: AffectsModel})
	return d.changes
}

type differ struct {
	changes   []Change
	rootDepth int
}

// A match is a place in the old tree, and the one that answers to it in the new.
type match struct{ from, to Place }

func (d *differ) add(kind ChangeKind, at match, before, after Value, r reach) {
	path := at.to.Path()[d.rootDepth:]
	switch kind { // the side without the item is blamed on its list or map
	case Added:
		at.from, _ = PlaceOf(at.from.holder)
	case Removed:
		at.to, _ = PlaceOf(at.to.holder)
	}
	d.changes = append(d.changes, Change{path, kind, before, after, at.to.Origin(), r.operational, nil, r.effect, at.from.Origin()})
}

// values compares a with b, which are at the given places.
func (d *differ) values(at match, a, b Value, r reach) {
	switch a := a.(type) {
	case *Params:
		if b, ok := b.(*Params); ok && a.class.isVersionOf(b.class) {
			d.nodes(a, b, r)
			return
		}
	case *List:
		if b, ok := b.(*List); ok && b.typ.holdsNodes() {
			d.lists(a, b, r)
			return
		}
	case *Map:
		if b, ok := b.(*Map); ok {
			d.maps(a, b, r)
			return
		}
	}
	if !Equal(a, b) {
		d.add(Changed, at, a, b, r)
	}
}

func (d *differ) nodes(a, b *Params, r reach) {
	if !a.class.Is(b.class) {
		d.changes = append(d.changes, Change{
			Path: append(PathOf(b)[d.rootDepth:], Step{Name: ClassKey}), Kind: Changed,
			Old: String(a.class.version()), New: String(b.class.version()),
			Origin: b.class.Code.Origin, OldOrigin: a.class.Code.Origin,
			Operational: r.operational, Recoded: b.class, Affects: AffectsCode,
		})
	}
	for i, f := range b.class.Fields {
		// A field that only one version has is part of the change of code.
		if j := a.class.index(f.Name); j >= 0 {
			within := r.through(f)
			if f.Switch && (isOff(a.items[j]) || isOff(b.items[i])) {
				within.effect = AffectsModel
			}
			d.values(match{Place{holder: a, index: j}, Place{holder: b, index: i}}, a.items[j], b.items[i], within)
		}
	}
}

func isOff(v Value) bool { return v == Float(0) || v == None{} }

func (d *differ) lists(a, b *List, r reach) {
	i, j := 0, 0
	for _, m := range align(a.items, b.items) {
		at := match{Place{holder: a, index: i}, Place{holder: b, index: j}}
		switch m {
		case pair:
			d.values(at, a.items[i], b.items[j], r)
			i, j = i+1, j+1
		case drop:
			at.to.index = i
			d.add(Removed, at, a.items[i], nil, r)
			i++
		case insert:
			d.add(Added, at, nil, b.items[j], r)
			j++
		}
	}
}

func (d *differ) maps(a, b *Map, r reach) {
	keys := slices.Concat(a.keys, b.keys)
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		at := match{Place{holder: a, key: key}, Place{holder: b, key: key}}
		before, inA := a.Lookup(key)
		after, inB := b.Lookup(key)
		switch {
		case !inA:
			d.add(Added, at, nil, after, r)
		case !inB:
			d.add(Removed, at, before, nil, r)
		default:
			d.values(at, before, after, r)
		}
	}
}

// Apply returns a copy of a with the changes made, so that Apply(a, Diff(a, b))
// equals b. It fails if a lacks a path, or an old value, that a change names.
func Apply(a *Params, changes []Change) (*Params, error) {
	root := a.Copy()
	for _, c := range inApplyOrder(changes) {
		if len(c.Path) == 0 {
			replacement, ok := c.New.(*Params)
			if !ok || !Equal(root, c.Old) {
				return nil, c.conflict()
			}
			root = replacement.Copy()
		} else if err := c.apply(root); err != nil {
			return nil, err
		}
	}
	return root, nil
}

// inApplyOrder orders changes so that each index is right when its turn comes:
// outer lists first, and in each the removals from the end, then the additions.
func inApplyOrder(changes []Change) []Change {
	ranks := map[ChangeKind]int{Removed: 0, Added: 1, Changed: 2}
	return slices.SortedStableFunc(slices.Values(changes), func(x, y Change) int {
		order := cmp.Or(cmp.Compare(len(x.Path), len(y.Path)), cmp.Compare(ranks[x.Kind], ranks[y.Kind]))
		if last := len(x.Path) - 1; order == 0 && x.Kind == Removed && last >= 0 {
			return cmp.Compare(y.Path[last].Index, x.Path[last].Index)
		}
		return order
	})
}

func (c Change) conflict() error {
	return &Error{Path: c.Path.String(), Msg: fmt.Sprintf("cannot be %s: the tree is not the one that was compared", c.Kind)}
}

func (c Change) apply(root *Params) error {
	last := c.Path[len(c.Path)-1]
	holder, err := descend(root, c.Path[:len(c.Path)-1])
	if err != nil {
		return err
	}
	if c.Kind == Added {
		return c.insert(holder, last)
	}
	at, err := At(holder, last)
	if err != nil {
		return err
	}
	if old, err := at.Get(); err != nil || !Equal(old, c.Old) {
		return c.conflict()
	}
	if c.Kind == Changed {
		return at.Set(c.New, c.Origin)
	}
	// Lengths go unchecked: they may be out of bounds until the last change.
	switch holder := holder.(type) {
	case *List:
		splice(holder, at.index, at.index+1)
	case *Map:
		holder.remove(at.key)
	default:
		return c.conflict()
	}
	at.record(c.Origin)
	return nil
}

func (c Change) insert(holder Value, step Step) error {
	at := Place{holder: holder}
	if _, isNode := holder.(*Params); isNode {
		return c.conflict()
	}
	v, err := convertChild(holder, at.Type(), c.New)
	if err != nil {
		return err.within(c.Path, c.Origin)
	}
	switch holder := holder.(type) {
	case *List:
		if !step.IsIndex || step.Index < 0 || step.Index > holder.Len() {
			return c.conflict()
		}
		splice(holder, step.Index, step.Index, v)
	case *Map:
		if _, present := holder.Lookup(step.Name); present || step.IsIndex {
			return c.conflict()
		}
		holder.put(step.Name, v)
	}
	at.record(c.Origin)
	return nil
}
