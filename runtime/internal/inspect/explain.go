package inspect

import (
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// An Explanation says what a value of an experiment is, and how it came to be.
type Explanation struct {
	// Path is spelled without aliases and layers' names.
	Path      string
	Doc, Type string
	// Default is nil for a required param, and for what is not a param itself:
	// an item of a list or map, or a node's class.
	Default  params.Value
	Required bool
	// Value is resolved, and an empty name is the effective one. The parts of a
	// node, list or map are as they were written.
	Value params.Value
	// Assignments are the oldest first. Those of an inherited value go on with
	// those of the value that it took.
	Assignments []params.Assignment
	// Inherited is nil unless the value, or a node that it is within, is inherited.
	Inherited *Inheritance
	// Enclosing are the params above whose assignments put the value's node or
	// item in place, the nearest first.
	Enclosing []History
	// Derived has an entry for each evaluated split for which evaluation sets the value.
	Derived []Derivation
}

// An Inheritance says that the param at Path took the value at From or, if From
// is empty, the root's default.
type Inheritance struct{ Path, From string }

// A History is the assignments to the param at Path, the oldest first.
type History struct {
	Path        string
	Assignments []params.Assignment
}

// A Derivation is the Value that evaluating a Split gives a param. It is nil if
// it awaits a count of the data.
type Derivation struct {
	Split string
	Value params.Value
}

// Explain explains the value at a path. It reads no data, and works on an
// experiment that cannot be built.
func Explain(c model.Config, path string) (*Explanation, error) {
	root := c.Resolved()
	value, err := root.Get(path)
	if err != nil {
		return nil, usage.Errorf("%s: %s", path, params.ErrorAt(params.Origin{}, err).Msg)
	}
	if node := classOwner(root, path); node != nil {
		return explainClass(c, node), nil
	}
	place, err := root.Find(path)
	if err != nil {
		return nil, usage.Wrap(err)
	}
	x := &Explanation{Path: place.Path().String(), Doc: place.Field().Doc, Type: place.Type().String(), Value: value}
	if own, err := c.Params.Get(x.Path); err == nil && own != (params.None{}) {
		x.Value = own
	}
	if holder, isParam := place.Holder().(*params.Params); isParam {
		if place.Field().Name == "name" && value == params.String("") {
			x.Value = params.String(holder.Name())
		}
		x.Assignments = assignments(c, place)
		if x.Required = place.Field().Required; !x.Required {
			x.Default = place.Field().Default
		}
	} else if node, ok := x.Value.(*params.Params); ok {
		x.Assignments = making(node, params.Format(node))
	}
	x.Inherited = inheritance(c, place)
	x.Enclosing = enclosing(place, len(x.Assignments) == 0 && x.Inherited == nil)
	x.Derived, err = derivations(c, x.Path)
	return x, err
}

// classOwner returns the node whose class a valid path names, or nil.
func classOwner(root *params.Params, path string) *params.Params {
	steps, _ := params.ParsePath(path)
	if len(steps) == 0 || steps[len(steps)-1].Name != params.ClassKey {
		return nil
	}
	holder, _ := root.Get(steps[:len(steps)-1].String())
	node, _ := holder.(*params.Params)
	return node
}

func explainClass(c model.Config, node *params.Params) *Explanation {
	name := params.String(node.Class().Name)
	x := &Explanation{
		Path:        params.JoinPath(params.PathOf(node).String(), params.ClassKey),
		Doc:         node.Class().Doc,
		Type:        "the name of a class",
		Value:       name,
		Assignments: making(node, params.Format(name)),
	}
	if place, ok := params.PlaceOf(node); ok {
		x.Inherited, x.Enclosing = inheritance(c, place), enclosing(place, false)
		if _, isParam := place.Holder().(*params.Params); isParam && len(written(place)) > 1 {
			x.Enclosing = slices.Insert(x.Enclosing, 0, History{place.Path().String(), written(place)})
		}
	}
	return x
}

// making returns where a node was made, unless it is a default.
func making(node *params.Params, value string) []params.Assignment {
	if o := node.Origin(); o.Pos.File != "" || o.Flag != "" {
		return []params.Assignment{{Value: value, Origin: o}}
	}
	return nil
}

// written returns the history of a place in a resolved tree, less inheritance.
func written(place params.Place) []params.Assignment {
	return slices.DeleteFunc(place.History(), isInheritance)
}

func isInheritance(a params.Assignment) bool { return a.Origin.Rule == params.InheritRule }

// assignments returns the history of a param of the resolved tree.
func assignments(c model.Config, place params.Place) []params.Assignment {
	history := written(place)
	// Taking an ancestor's value replaces the param's own past, which ended in None.
	if from := inheritance(c, place); from != nil && from.From != "" {
		if own, err := c.Params.Find(place.Path().String()); err == nil {
			return append(own.History(), history...)
		}
	}
	return history
}

// inheritance finds the inherited param that a place of the resolved tree is, or is within.
func inheritance(c model.Config, place params.Place) *Inheritance {
	for ok := true; ok; place, ok = params.PlaceOf(place.Holder()) {
		if !slices.ContainsFunc(place.History(), isInheritance) {
			continue
		}
		found, field := &Inheritance{Path: place.Path().String()}, place.Field()
		if node := setter(c, params.PathOf(place.Holder()).String(), field); node != nil {
			found.From = params.JoinPath(params.PathOf(node).String(), field.Name)
		}
		return found
	}
	return nil
}

// enclosing returns the histories of the params above a place that were assigned
// more than once, or by a flag. If the value has no history of its own, the
// nearest param that was assigned at all counts too.
func enclosing(place params.Place, wantNearest bool) (histories []History) {
	for place, ok := params.PlaceOf(place.Holder()); ok; place, ok = params.PlaceOf(place.Holder()) {
		if _, isParam := place.Holder().(*params.Params); !isParam {
			continue
		}
		if past := written(place); len(past) > 1 || len(past) == 1 && (wantNearest || past[0].Origin.Flag != "") {
			histories, wantNearest = append(histories, History{place.Path().String(), past}), false
		}
	}
	return histories
}

func derivations(c model.Config, path string) (found []Derivation, err error) {
	for _, split := range c.EvaluatedSplits() {
		d, derived, err := derivation(c, path, split.String())
		if err != nil {
			return nil, err
		}
		if derived {
			found = append(found, d)
		}
	}
	return found, nil
}

func derivation(c model.Config, path, split string) (d Derivation, derived bool, err error) {
	forEval, uncounted, err := c.ForEval(split)
	if err != nil {
		return d, false, err
	}
	d.Split = split
	if slices.Contains(uncounted, path) {
		return d, true, nil
	}
	if place, missing := forEval.Params.Find(path); missing == nil && place.Origin().Rule == model.EvalRule {
		d.Value, err = place.Get()
	}
	return d, d.Value != nil, err
}

// ExplainForEval is like [Explain], for the value as it is when a
// split is evaluated. Value is nil if it awaits a count of the data.
func ExplainForEval(c model.Config, path, split string) (*Explanation, error) {
	x, err := Explain(c, path)
	if err != nil {
		return nil, err
	}
	d, derived, err := derivation(c, x.Path, split)
	if err != nil {
		return nil, err
	}
	if x.Derived = nil; derived {
		x.Value, x.Derived = d.Value, []Derivation{d}
	}
	return x, nil
}
