package starlark

import "github.com/lingo/lingo/registry"

// These types are in lingo's own package, so they count as built-ins that came
// after the first release. Those in starlark_test count as a program's.

type (
	Part     interface{ part() }
	PartBase struct {
		registry.Node
		Frozen *bool `param:"frozen,inherit"`
		Size   int   `param:"size"`
	}
	DeclaredPart struct{ PartBase }
	Gearbox      struct {
		PartBase
		Parts []Part `param:"parts"`
		Spare Part   `param:"spare"`
	}
	Flywheel struct{ PartBase }
	Camshaft struct{ PartBase }
	Sprocket struct{ PartBase }
)

func (PartBase) part() {}

func init() {
	registry.Family[Part]("part")
	registry.Adapter("part", DeclaredPart{})
	RegisterKind(Kind{Name: "part", Function: "forward", Params: []string{"p"}})
	registry.Register(Gearbox{Spare: &Camshaft{}})
	registry.Register(Flywheel{})
	registry.Register(Camshaft{})
}
