package starlark

import (
	"maps"
	"slices"

	"go.starlark.net/starlark"
)

// A Kind is a sort of class that a config may declare. The [registry.Adapter] of
// the same name gives such classes their base params, and their meaning.
type Kind struct {
	Name     string   // of the function that declares one, and of their family: "layer"
	Function string   // the argument that takes the class's function: "forward"
	Params   []string // what that function is called with, the node first
	// MoreParams lets the function require further arguments.
	MoreParams bool
}

// A Module is a predeclared value whose attributes are functions.
type Module struct {
	Name, Doc string
	Value     starlark.HasAttrs
	Members   []Member
}

// A Member documents an attribute of a [Module].
type Member struct {
	Name, Signature, Doc string
}

var (
	kinds   = map[string]Kind{}
	modules = map[string]Module{}
)

// RegisterKind predeclares the function that declares classes of a kind. Call it
// from an init function.
func RegisterKind(k Kind) {
	kinds[k.Name] = k
	builtins[k.Name] = starlark.NewBuiltin(k.Name, k.declare)
}

// RegisterModule predeclares a module. Call it from an init function.
func RegisterModule(m Module) {
	modules[m.Name] = m
	builtins[m.Name] = m.Value
}

// Kinds returns the registered kinds, sorted by name.
func Kinds() []Kind { return byName(kinds) }

// Modules returns the registered modules, sorted by name.
func Modules() []Module { return byName(modules) }

func byName[T any](all map[string]T) []T {
	var sorted []T
	for _, name := range slices.Sorted(maps.Keys(all)) {
		sorted = append(sorted, all[name])
	}
	return sorted
}
