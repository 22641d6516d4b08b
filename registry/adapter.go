package registry

import (
	"fmt"
	"reflect"

	"github.com/lingo/lingo/internal/reserved"
	"github.com/lingo/lingo/params"
)

// adapters are the entries that serve declared classes, by kind.
var adapters = map[string]*entry{}

// Adapter declares that [Build] makes a T for each class of a kind that a config
// declares. Such a class has the families and params of T, and then fields of its
// own. Call it from an init function.
func Adapter[T any](kind string, defaults T) {
	if _, ok := any(&defaults).(embedsNode); !ok {
		panic(fmt.Sprintf("registry: %T does not embed registry.Node", defaults))
	}
	mu.Lock()
	defer mu.Unlock()
	t := reflect.TypeFor[T]()
	if other, ok := adapters[kind]; ok {
		if isBuiltin(t) == isBuiltin(other.defaults.Type()) || reserved.Global(kind) {
			panic(fmt.Sprintf("registry: the kind %q has two adapters", kind))
		}
		if isBuiltin(t) {
			return
		}
	}
	adapters[kind] = &entry{name: t.Name(), defaults: reflect.ValueOf(defaults)}
}

// Base returns what the declared classes of a kind have in common.
func Base(kind string) (*params.Class, bool) {
	e := derived(adapters, kind)
	if e == nil {
		return nil, false
	}
	return e.class, true
}

// entryFor returns the entry that builds the nodes of a class, or nil.
func entryFor(c *params.Class) *entry {
	if c.Code != nil {
		return derived(adapters, c.Code.Kind)
	}
	if e := lookup(c.Name); e != nil && e.class == c {
		return e
	}
	return nil
}

// children are the structs in the fields that a config declared, which have no
// place in the adapter's own.
type children []embedsNode

// Built returns a pointer to the struct that [Build] made for a node within one
// of the fields that a config declared, or nil.
func (n *Node) Built(p *params.Params) any {
	if n.children == nil {
		return nil
	}
	for _, child := range *n.children {
		for _, built := range Find[embedsNode](child) {
			if built.node().params == p {
				return built
			}
		}
	}
	return nil
}

// declared builds the nodes in a value of a declared field.
func (b *builder) declared(into *children, v params.Value) {
	switch v := v.(type) {
	case *params.Params:
		var child embedsNode
		if b.node(reflect.ValueOf(&child).Elem(), v, v.Name()); child != nil {
			*into = append(*into, child)
		}
	case *params.List:
		for _, item := range v.All() {
			b.declared(into, item)
		}
	}
}
