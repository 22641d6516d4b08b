// Package registry turns Go structs into classes, and Params back into structs.
//
// One struct is a class's schema, defaults and documentation:
//
//	type Dense struct {
//		layer.Base `doc:"A fully connected layer."`
//		Units      int        `param:"units,required" min:"1" doc:"Width of the output."`
//		Activation Activation `param:"activation" doc:"Applied to the output."`
//	}
//
//	func init() { registry.Register(Dense{Activation: Linear}) }
//
// The struct embeds [Node], directly or not. Embedded structs are flattened,
// and the doc tag of the first is the class's documentation. Its waives tag, if
// any, is [params.Class.Waived]. Fields without a param tag are ignored.
//
// # Types
//
// A param is a bool, int, float64, string or [File]; a slice of params, or a map
// of them with string keys; a class's struct; or an interface declared with
// [Family]. A pointer to any of these also takes None. So does an interface,
// unless it is required or has a default, and a slice with a minlen and no
// default. In a default, a zero struct stands for its class's own defaults.
//
// # Tags
//
// The tags min and max (inclusive) and above and below (exclusive) bound a
// number, or the numbers in a slice or map; minlen and maxlen bound a length.
// A hint tag ends the message that refuses a value.
// The tag choices:"a,b", or a method Choices() []string on the type, limits a
// string. These options may follow the name in the param tag:
//
//	required     has no default, and must be set
//	inherit      defaults to None, which means "as the parent"
//	operational  does not shape training, and is left out of the run's hash
//	oneorlist    a slice of nodes, files or strings that may be given as one; nodes default to one
//	orint        a string with choices that may also be an int, which the field holds in decimal
//	alias        this child's params can be read and set on the parent
//	switch       a float whose 0 turns something off, so that a change from or to 0 alters the model
//
// The tag affects says what a change to the param does to a run: see [params.Effect].
// A run resumes after a change that affects "evaluation", "updates" or "precision".
// Its checkpoints still load after "start", "batch" or "data", and not after
// "optimizer" or "model". A param without the tag is as the one that holds its node.
//
// # Names
//
// A program's class wins over a built-in class of the same name that came after
// the first release, and the built-in one is then called BuiltinName. Likewise a
// program's param replaces a later param of the Base that its struct embeds.
//
// A faulty declaration is a bug, and panics when the class is first used.
package registry

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/lingo/lingo/internal/reserved"
	"github.com/lingo/lingo/params"
)

// An entry is a registered class.
type entry struct {
	name     string
	defaults reflect.Value // a struct
	class    *params.Class // nil until first used
	indices  [][]int       // of each param in the struct
}

var (
	mu       sync.Mutex
	entries  = map[string]*entry{}
	byType   = map[reflect.Type]*entry{}
	families = map[reflect.Type]string{}
)

// Register declares the struct T as a class of the same name, with the given
// defaults. Call it from an init function.
func Register[T any](defaults T) {
	t := reflect.TypeFor[T]()
	if _, ok := any(&defaults).(embedsNode); !ok || !params.IsIdentifier(t.Name()) {
		panic(fmt.Sprintf("registry: %s is not a named struct that embeds registry.Node", t))
	}
	mu.Lock()
	defer mu.Unlock()
	e := &entry{defaults: reflect.ValueOf(defaults)}
	e.claim(t.Name())
	byType[t] = e
}

// claim enters e under a name. Of a program's class and a later built-in one,
// the built-in one is renamed, whichever was registered first.
func (e *entry) claim(name string) {
	if other, taken := entries[name]; taken {
		t, otherType := e.defaults.Type(), other.defaults.Type()
		switch {
		case isBuiltin(t) == isBuiltin(otherType) || reserved.Global(name):
			panic(fmt.Sprintf("registry: %s and %s are both registered as %s", otherType, t, name))
		case isBuiltin(t):
			e.claim("Builtin" + name)
			return
		}
		other.claim("Builtin" + name)
	}
	entries[name], e.name = e, name
	if e.class != nil {
		e.class.Name = name
	}
}

// isBuiltin reports whether lingo itself declares a type.
func isBuiltin(t reflect.Type) bool {
	module := strings.TrimSuffix(reflect.TypeFor[Node]().PkgPath(), "registry")
	return strings.HasPrefix(t.PkgPath(), module) && !strings.HasSuffix(t.PkgPath(), "_test")
}

// Family declares that a field of the interface type I takes any class whose
// pointer implements I. Messages call such a class by the noun, as in "want a
// layer". Call it from an init function.
func Family[I any](noun string) {
	t := reflect.TypeFor[I]()
	if t.Kind() != reflect.Interface || noun == "" {
		panic(fmt.Sprintf("registry: the family %s must be an interface, and have a noun", t))
	}
	mu.Lock()
	defer mu.Unlock()
	for other, otherNoun := range families {
		// A program may share a noun with lingo, since Build checks the Go types too.
		if other == t || otherNoun == noun && isBuiltin(other) == isBuiltin(t) {
			panic(fmt.Sprintf("registry: the family %s (%q) clashes with %s (%q)", t, noun, other, otherNoun))
		}
	}
	families[t] = noun
}

// Lookup returns the class of that name.
func Lookup(name string) (*params.Class, bool) {
	e := lookup(name)
	if e == nil {
		return nil, false
	}
	return e.class, true
}

// lookup returns the entry of that name, with its schema derived, or nil.
func lookup(name string) *entry { return derived(entries, name) }

func derived[K comparable](table map[K]*entry, key K) *entry {
	mu.Lock()
	defer mu.Unlock()
	e := table[key]
	if e != nil {
		e.derive()
	}
	return e
}

// Classes returns every class, sorted by name.
func Classes() []*params.Class {
	mu.Lock()
	defer mu.Unlock()
	classes := make([]*params.Class, 0, len(entries))
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		classes = append(classes, entries[name].derive())
	}
	return classes
}
