package starlark

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark/internal/source"
)

const (
	variantsName = "variants"
	maxVariants  = 1000
)

// A Variant is a call of a file's experiment function that its variants list.
type Variant struct {
	Args []Argument // sorted by name
	// IsDefault means that it is the same call as the one without arguments.
	IsDefault bool

	kwargs []starlark.Tuple
}

// An Argument is a keyword argument, with its value as Starlark spells it.
type Argument struct{ Name, Value string }

// String returns the arguments as a call has them, which is how [Options] name a variant.
func (v Variant) String() string {
	parts := make([]string, len(v.Args))
	for i, arg := range v.Args {
		parts[i] = arg.Name + " = " + arg.Value
	}
	return strings.Join(parts, ", ")
}

// A grid is a sum of products of axes.
type grid struct {
	products [][]axis
	size     int
}

// An axis is an argument, and the values that it takes.
type axis struct {
	name   string
	origin params.Origin
	values []starlark.Value
	texts  []string
}

func (g *grid) String() string      { return fmt.Sprintf("<grid of %d variants>", g.size) }
func (*grid) Type() string          { return "grid" }
func (*grid) Truth() starlark.Bool  { return true }
func (*grid) Hash() (uint32, error) { return 0, errors.New("a key cannot be a grid") }
func (g *grid) Freeze() {
	for _, a := range slices.Concat(g.products...) {
		starlark.Tuple(a.values).Freeze()
	}
}

// Binary adds grids.
func (g *grid) Binary(op syntax.Token, y starlark.Value, _ starlark.Side) (starlark.Value, error) {
	other, ok := y.(*grid)
	if !ok || op != syntax.PLUS {
		return nil, nil
	}
	if g.size+other.size > maxVariants {
		return nil, errTooManyVariants
	}
	return &grid{slices.Concat(g.products, other.products), g.size + other.size}, nil
}

var errTooManyVariants = fmt.Errorf("this grid has more than the limit of %d variants; list fewer values, or add smaller grids with +", maxVariants)

func init() { builtins["grid"] = starlark.NewBuiltin("grid", newGrid) } // which refers to builtins

// newGrid is grid(head = ["none", "dense"], seed = [1, 2, 3]).
func newGrid(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if len(args) > 0 {
		return nil, errors.New("grid takes only named arguments, as in grid(seed = [1, 2, 3])")
	}
	ev := evaluatorOf(thread)
	m, site := ev.running()
	axes, size := make([]axis, len(kwargs)), 1
	for i, kwarg := range kwargs {
		name := string(kwarg[0].(starlark.String))
		axes[i] = axis{name: name, origin: site.keyword(m, ev.here(), name)}
		if err := axes[i].fill(ev, kwarg[1]); err != nil {
			return nil, params.ErrorAt(axes[i].origin, err)
		}
		if size *= len(axes[i].values); size > maxVariants {
			return nil, errTooManyVariants
		}
	}
	return &grid{[][]axis{axes}, size}, nil
}

func (a *axis) fill(ev *evaluator, x starlark.Value) error {
	values, ok := x.(starlark.Sequence)
	if _, isDict := x.(starlark.Mapping); !ok || isDict {
		return fmt.Errorf("got %s for %s, want a list of the values to try", describe(x), a.name)
	}
	switch n := values.Len(); {
	case n == 0:
		return fmt.Errorf("%s has no values, so the grid would have no variants", a.name)
	case n < 0 || n > maxVariants:
		return errTooManyVariants
	}
	if err := ev.pay(x); err != nil {
		return err
	}
	for v := range starlark.Elements(values) {
		text := ev.spellArgument(v)
		if i := slices.Index(a.texts, text); i >= 0 {
			if same, err := starlark.Equal(a.values[i], v); err != nil || !same {
				return fmt.Errorf("two values of %s are both called %s; give each function a name of its own, with def", a.name, text)
			}
		}
		a.values, a.texts = append(a.values, v), append(a.texts, text)
	}
	return nil
}

// ownNames calls functions and classes by the names that they were given.
type ownNames struct{}

func (ownNames) function(fn *starlark.Function) string { return fn.Name() }
func (ownNames) declared(d *declaration) string        { return d.class.Name }
func (ownNames) predeclared(name string) string        { return name }

func (ev *evaluator) spellArgument(v starlark.Value) string {
	if live, ok := v.(view); ok {
		v = live.Plain()
	}
	s := speller{ev: ev, names: ownNames{}}
	if text := s.value(v, params.Origin{}); s.err == nil {
		return text
	}
	return v.String()
}

// checkVariants refuses a grid that does not suit the experiment.
func checkVariants(main *module) error {
	g, ok := main.globals[variantsName].(*grid)
	if !ok {
		return nil
	}
	fn, ok := main.globals[experimentName].(*starlark.Function)
	if !ok {
		return &params.Error{Origin: main.definition(variantsName), Msg: "variants are calls of experiment, which is not a function; define it with def"}
	}
	names := parameterNames(fn)
	for _, a := range slices.Concat(g.products...) {
		if !slices.Contains(names, a.name) && !fn.HasKwargs() {
			return &params.Error{Origin: a.origin, Msg: fmt.Sprintf("experiment has no argument %q%s", a.name, params.Hint(a.name, names))}
		}
	}
	return nil
}

// variants lists the distinct calls in the file's grid, without the arguments that flags give.
func (ev *evaluator) variants(main *module, fn *starlark.Function) (all []Variant) {
	g, ok := main.globals[variantsName].(*grid)
	if !ok {
		return nil
	}
	defaults := ev.defaults(fn)
	seen := map[string]bool{}
	for _, axes := range g.products {
		for _, v := range product(slices.DeleteFunc(slices.Clone(axes), func(a axis) bool { return ev.flagGives(a.name) })) {
			slices.SortFunc(v.Args, func(a, b Argument) int { return strings.Compare(a.Name, b.Name) })
			v.IsDefault = !slices.ContainsFunc(v.Args, func(arg Argument) bool { return !slices.Contains(defaults, arg) })
			if name := v.String(); !seen[name] {
				seen[name], all = true, append(all, v)
			}
		}
	}
	return all
}

// product returns every combination. The last axis changes fastest.
func product(axes []axis) []Variant {
	all := []Variant{{}}
	for _, a := range axes {
		longer := make([]Variant, 0, len(all)*len(a.values))
		for _, v := range all {
			for i, value := range a.values {
				longer = append(longer, Variant{
					Args:   append(slices.Clip(v.Args), Argument{a.name, a.texts[i]}),
					kwargs: append(slices.Clip(v.kwargs), starlark.Tuple{starlark.String(a.name), value}),
				})
			}
		}
		all = longer
	}
	return all
}

func (ev *evaluator) flagGives(name string) bool {
	return slices.ContainsFunc(ev.opts.Args, func(text string) bool {
		given, _, _ := strings.Cut(text, "=")
		return strings.TrimSpace(given) == name
	})
}

// defaults lists a function's named parameters. A required one has no value.
func (ev *evaluator) defaults(fn *starlark.Function) (all []Argument) {
	for i, name := range parameterNames(fn) {
		all = append(all, Argument{Name: name})
		if v := fn.ParamDefault(i); v != nil && ev.pay(v) == nil {
			all[i].Value = ev.spellArgument(v)
		}
	}
	return all
}

// variantArguments returns those of the variant that the options name. One that the
// file does not list is evaluated as if the file had written it.
func (ev *evaluator) variantArguments(main *module, fn *starlark.Function) ([]starlark.Tuple, error) {
	if ev.opts.Variant == "" {
		return nil, nil
	}
	for _, v := range ev.variants(main, fn) {
		if v.String() == ev.opts.Variant {
			return v.kwargs, nil
		}
	}
	file := source.New("<variant>", "(lambda **arguments: arguments)("+ev.opts.Variant+")")
	x, err := ev.evalExpression(&module{File: file, flag: "--variant " + ev.opts.Variant, dir: main.dir, outer: main.globals})
	if err != nil {
		return nil, err
	}
	arguments, ok := x.(*starlark.Dict)
	if !ok {
		return nil, &params.Error{Origin: params.Origin{Flag: "--variant " + ev.opts.Variant}, Msg: `want the arguments of a call, as in head = "dense", seed = 1`}
	}
	return arguments.Items(), nil
}
