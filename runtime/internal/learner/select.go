package learner

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// variables are nodes whose op is an *ir.Variable.
type variables []*ir.Node

func variableOf(n *ir.Node) *ir.Variable { return n.Op.(*ir.Variable) }

func trainable(g *ir.Graph) (all variables) {
	for _, n := range g.Nodes {
		if v, ok := n.Op.(*ir.Variable); ok && v.Trainable {
			all = append(all, n)
		}
	}
	return all
}

func (vs variables) where(keep func(*ir.Node) bool) variables {
	return slices.DeleteFunc(slices.Clone(vs), func(n *ir.Node) bool { return !keep(n) })
}

func (vs variables) without(others variables) variables {
	dropped := make(map[*ir.Node]bool, len(others))
	for _, n := range others {
		dropped[n] = true
	}
	return vs.where(func(n *ir.Node) bool { return !dropped[n] })
}

func (vs variables) String() string {
	paths := make([]string, len(vs))
	for i, n := range vs {
		paths[i] = variableOf(n).Path
	}
	return strings.Join(paths, ", ")
}

// A pattern is a param that picks variables by a regular expression.
type pattern struct {
	owner *registry.Node
	field string
	text  *string // nil if the param is None
}

const filterField = "bprop_variable_filter"

func (l *Learner) filter() pattern { return pattern{&l.Node, filterField, l.Filter} }
func (l *Learner) exclusion() pattern {
	return pattern{&l.Node, "bprop_variable_exclusion", l.Exclusion}
}

func (p pattern) check() error {
	if p.text == nil {
		return nil
	}
	if _, err := regexp.Compile(*p.text); err != nil {
		return p.owner.Errorf(p.field, "%v", err)
	}
	return nil
}

// matches returns the variables whose path has a match of the checked pattern, and fails if there are none.
func (p pattern) matches(s *graph.Scope, all variables) variables {
	expression := regexp.MustCompile(*p.text)
	found := all.where(func(n *ir.Node) bool { return expression.MatchString(variableOf(n).Path) })
	if len(found) == 0 {
		s.Fail(p.owner.Errorf(p.field, "%q matches none of the trainable variables: %v", *p.text, all))
	}
	return found
}

// selection returns the variables that l may train.
func (l *Learner) selection(s *graph.Scope, all variables) variables {
	included := all
	if l.Filter != nil {
		included = l.filter().matches(s, all)
	}
	if l.Exclusion == nil {
		return included
	}
	exclusion := l.exclusion()
	left := included.without(exclusion.matches(s, all))
	if len(left) == 0 {
		s.Fail(l.Errorf(exclusion.field, "%q leaves nothing to train of %v", *l.Exclusion, included))
	}
	return left
}

// Sources says which variables the batch may train. The zero value allows all.
type Sources struct {
	Filters  []input.VariableFilter
	Selected graph.Tensor // the feature input.SourceSelected
}

// masks returns, for each variable that some source does not train, whether this batch's does.
func (src Sources) masks(s *graph.Scope, all variables) map[*ir.Node]graph.Tensor {
	if len(src.Filters) == 0 {
		return nil
	}
	index := src.Selected.Max(0).Mul(src.Selected.Iota(len(src.Filters))).Sum()
	masks := map[*ir.Node]graph.Tensor{}
	for i, f := range src.Filters {
		trained := pattern{f.Node, filterField, &f.Pattern}.matches(s, all)
		other := s.Const(1).Sub(index.Equal(s.Const(float64(i))))
		for _, n := range all.without(trained) {
			if mask, ok := masks[n]; ok {
				masks[n] = mask.Mul(other)
			} else {
				masks[n] = other
			}
		}
	}
	return masks
}
