package params

import (
	"errors"
	"iter"
	"maps"
	"slices"
)

var errNotStored = errors.New("a list or map can be changed only once it is stored in a Params")

// A List is a sequence of values of one type.
type List struct {
	branch
	typ *Type // nil until stored
}

// NewList returns a read-only list, to be stored.
func NewList(items ...Value) *List { return &List{branch: branch{items: items}} }

// Type returns the type of the field that the list was stored in, or nil.
func (l *List) Type() *Type { return l.typ }

// Len returns the number of items.
func (l *List) Len() int { return len(l.items) }

// Index returns the live item i.
func (l *List) Index(i int) Value { return l.items[i] }

// All yields each index and live item.
func (l *List) All() iter.Seq2[int, Value] { return slices.All(l.items) }

// Splice replaces the items [i, j) with copies of items. If it returns an
// error, nothing has changed.
func (l *List) Splice(i, j int, items []Value, o Origin) error {
	if l.typ == nil {
		return errNotStored
	}
	if err := l.typ.checkLen(l.Len() - (j - i) + len(items)); err != nil {
		return err.within(PathOf(l), o)
	}
	copies := make([]Value, len(items))
	for k, item := range items {
		var err *mismatch
		if copies[k], err = convertChild(l, l.typ.Elem, item); err != nil {
			return err.within(append(PathOf(l), index(i+k)), o)
		}
	}
	splice(l, i, j, copies...)
	at, stored := PlaceOf(l)
	if !stored {
		return nil
	}
	if l.typ.OneOrList && l.Len() == 1 {
		splice(at.holder, at.index, at.index+1, l.items[0])
	}
	at.record(o)
	return nil
}

// A Map holds values of one type under string keys, in the order of the keys.
type Map struct {
	branch
	typ  *Type // nil until stored
	keys []string
}

// NewMap returns a read-only map, to be stored.
func NewMap(entries map[string]Value) *Map {
	m := &Map{keys: slices.Sorted(maps.Keys(entries))}
	for _, key := range m.keys {
		m.items = append(m.items, entries[key])
	}
	return m
}

// Type returns the type of the field that the map was stored in, or nil.
func (m *Map) Type() *Type { return m.typ }

// Len returns the number of entries.
func (m *Map) Len() int { return len(m.keys) }

// Keys returns the keys, sorted.
func (m *Map) Keys() []string { return slices.Clone(m.keys) }

// Lookup returns the live value under a key.
func (m *Map) Lookup(key string) (Value, bool) {
	i, ok := slices.BinarySearch(m.keys, key)
	if !ok {
		return nil, false
	}
	return m.items[i], true
}

// All yields each key and live value.
func (m *Map) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for i, key := range m.keys {
			if !yield(key, m.items[i]) {
				return
			}
		}
	}
}

// Delete removes a key, if it is present.
func (m *Map) Delete(key string, o Origin) error {
	if m.typ == nil {
		return errNotStored
	}
	if _, ok := m.Lookup(key); !ok {
		return nil
	}
	if err := m.typ.checkLen(m.Len() - 1); err != nil {
		return err.within(PathOf(m), o)
	}
	m.remove(key)
	Place{holder: m}.record(o)
	return nil
}

func (m *Map) remove(key string) {
	if i, ok := slices.BinarySearch(m.keys, key); ok {
		m.keys = slices.Delete(m.keys, i, i+1)
		splice(m, i, i+1)
	}
}

func (m *Map) put(key string, v Value) {
	i, ok := slices.BinarySearch(m.keys, key)
	if ok {
		splice(m, i, i+1, v)
		return
	}
	m.keys = slices.Insert(m.keys, i, key)
	splice(m, i, i, v)
}
