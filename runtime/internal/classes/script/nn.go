package script

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	config "github.com/lingo/lingo/starlark"
)

var nn = slices.Concat(elementwise, reductions, shaping, fused, transforms)

func init() {
	m := config.Module{Name: "nn", Doc: "The functions of tensors, for the forward function of a layer or a loss.", Value: module{}}
	for _, f := range nn {
		m.Members = append(m.Members, config.Member{Name: f.name, Signature: f.signature(), Doc: f.doc})
	}
	config.RegisterModule(m)
}

type module struct{}

func (module) String() string        { return "nn" }
func (module) Type() string          { return "module" }
func (module) Freeze()               {}
func (module) Truth() starlark.Bool  { return true }
func (module) Hash() (uint32, error) { return 0, nil }
func (module) AttrNames() []string   { return nn.names() }

func (module) Attr(name string) (starlark.Value, error) {
	if f := nn.find(name); f != nil {
		return f.builtin("nn"), nil
	}
	hint := params.DidYouMean(name, nn.names())
	if instead, ok := attributeHints[name]; ok {
		hint = "; write " + instead
	}
	return nil, fmt.Errorf("nn has no function %q%s", name, hint)
}
