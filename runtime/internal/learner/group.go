package learner

import (
	"math"
	"regexp"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func init() {
	registry.Register(ParamGroup{RateFactor: 1})
	registry.Register(LayerDecay{})
}

// A ParamGroup gives some of a learner's variables settings of their own.
type ParamGroup struct {
	registry.Node `doc:"Some of a learner's variables, with a learning rate and a weight decay of their own. With both pattern and roles, a variable must fit both."`
	Name          string   `param:"name" doc:"What lingo describe calls the group. The default is param_group_0, param_group_1 and so on."`
	Pattern       *string  `param:"pattern" doc:"Takes the variables whose names contain a match of this regular expression."`
	Roles         []string `param:"roles" choices:"weight,bias,scale" doc:"Takes the variables of these roles. A norm has a scale and may have a bias."`
	RateFactor    float64  `param:"lr_factor" min:"0" doc:"Multiplies the learning rate."`
	WeightDecay   *float64 `param:"weight_decay" min:"0" doc:"Replaces the optimizer's weight_decay. None keeps it."`
	L2            *float64 `param:"l2_regularizer_weight" min:"0" doc:"Replaces the learner's l2_regularizer_weight. None keeps it."`
}

// Validate checks that the group chooses its variables.
func (g *ParamGroup) Validate() error {
	if g.Pattern == nil && len(g.Roles) == 0 {
		return g.Errorf("", "set pattern or roles, to say which variables are in the group")
	}
	return g.pattern().check()
}

func (g *ParamGroup) pattern() pattern { return pattern{&g.Node, "pattern", g.Pattern} }

func (g *ParamGroup) decays() bool {
	return g.WeightDecay != nil && *g.WeightDecay > 0 || g.L2 != nil && *g.L2 > 0
}

// members returns the group's variables, and fails if it has none.
func (g *ParamGroup) members(s *graph.Scope, trained variables) variables {
	if g.Pattern != nil {
		trained = g.pattern().matches(s, trained)
	}
	found := trained.where(func(n *ir.Node) bool {
		return len(g.Roles) == 0 || slices.Contains(g.Roles, string(variableOf(n).Kind))
	})
	if len(found) == 0 {
		s.Fail(g.Errorf("roles", "none of these variables has such a role: %v", trained))
	}
	return found
}

// optimizer returns o with the group's weight decay, there and in any optimizer that o holds.
func (g *ParamGroup) optimizer(o Optimizer) (Optimizer, error) {
	if g.WeightDecay == nil {
		return o, nil
	}
	const field = "weight_decay"
	own, found := o.(interface{ Params() *params.Params }).Params().Copy(), false
	for _, node := range slices.Collect(own.Nodes()) {
		if node.Class().Field(field) == nil {
			continue
		}
		found = true
		if err := node.Set(field, params.Float(*g.WeightDecay), params.RuleOrigin("a parameter group")); err != nil {
			return nil, g.Errorf(field, "does not suit %s: %s", node.Class().Name, params.ErrorAt(params.Origin{}, err).Msg)
		}
	}
	if !found {
		return nil, g.Errorf(field, "%s has no weight_decay to replace; set the group's l2_regularizer_weight, or use an optimizer such as AdamW", own.Class().Name)
	}
	return registry.Build[Optimizer](own)
}

// LayerDecay is the layer-wise learning rate decay of Clark et al. (2020).
type LayerDecay struct {
	registry.Node `doc:"Layer-wise learning rate decay: the last layer has the whole rate, and each earlier one has factor times that of the next."`
	Factor        float64 `param:"factor,required" above:"0" max:"1" doc:"The ratio of a layer's rate to that of the next."`
	Pattern       string  `param:"pattern,required" doc:"A regular expression. Variables whose names agree up to the end of its match are one layer. So is each unbroken series of variables without a match."`
}

// Validate checks the pattern.
func (d *LayerDecay) Validate() error { return d.pattern().check() }

func (d *LayerDecay) pattern() pattern { return pattern{&d.Node, "pattern", &d.Pattern} }

// factors returns that of each variable. The variables are in the order of the forward pass.
func (d *LayerDecay) factors(s *graph.Scope, all variables) map[*ir.Node]float64 {
	d.pattern().matches(s, all)
	expression := regexp.MustCompile(d.Pattern)
	type layer struct {
		prefix string
		after  bool // the variables without a match that follow those of the prefix
	}
	var current layer
	depths, depthOf := map[layer]int{}, map[*ir.Node]int{}
	for _, n := range all {
		path := variableOf(n).Path
		if match := expression.FindStringIndex(path); match != nil {
			current = layer{prefix: path[:match[1]]}
		} else {
			current.after = true
		}
		if _, seen := depths[current]; !seen {
			depths[current] = len(depths)
		}
		depthOf[n] = depths[current]
	}
	if len(depths) == 1 {
		s.Fail(d.Errorf("pattern", "%q makes one layer of all the variables, so no rate would decay: %v", d.Pattern, all))
	}
	factors := make(map[*ir.Node]float64, len(all))
	for n, depth := range depthOf {
		factors[n] = math.Pow(d.Factor, float64(len(depths)-1-depth))
	}
	return factors
}

// A tuning is how a variable's update departs from the learner's settings.
type tuning struct {
	group      *ParamGroup // nil outside all groups
	rateFactor float64
}

func (l *Learner) groups() []ParamGroup {
	if l.Groups == nil {
		return nil
	}
	return *l.Groups
}

// hasGroups reports whether l may treat its variables differently.
func (l *Learner) hasGroups() bool {
	return len(l.groups()) > 0 || l.LayerDecay != nil || !l.DecayNormsAndBiases
}

// assignGroups tunes each param, and notes the outcome on its variable.
func (gs *gradients) assignGroups(s *graph.Scope, all variables) {
	if !gs.hasGroups() {
		return
	}
	var layerFactors map[*ir.Node]float64
	if gs.LayerDecay != nil {
		layerFactors = gs.LayerDecay.factors(s, all)
	}
	for i := range gs.params {
		p := &gs.params[i]
		p.Regularized = p.Regularized && (gs.DecayNormsAndBiases || variableOf(p.variable).Kind == ir.KindWeight)
		if p.rateFactor = 1; layerFactors != nil {
			p.rateFactor = layerFactors[p.variable]
		}
	}
	for i := range gs.groups() {
		gs.assign(s, &gs.groups()[i])
	}
	for _, p := range gs.params {
		noted := ir.Grouping{Learner: gs.DefaultedName(), RateFactor: p.rateFactor, Exempt: !p.Regularized}
		if p.group != nil {
			noted.Name = p.group.DefaultedName()
		}
		v := variableOf(p.variable)
		v.Groups = append(v.Groups, noted)
	}
}

func (gs *gradients) assign(s *graph.Scope, g *ParamGroup) {
	members, regularized := g.members(s, gs.selected.where(func(n *ir.Node) bool { return gs.index(n) >= 0 })), false
	for _, n := range members {
		p := &gs.params[gs.index(n)]
		if p.group != nil {
			s.Fail(g.Errorf("", "%s is also in %s; narrow pattern or roles, so that each variable is in one group", p.Path, p.group.Path()))
		}
		p.group, p.rateFactor = g, p.rateFactor*g.RateFactor
		regularized = regularized || p.Regularized
	}
	if g.decays() && !regularized {
		s.Fail(g.Errorf("", "its decay has no effect, since decay_norms_and_biases or skip_lp_regularization exempts all of %v", members))
	}
}

// optimizer returns the learner's, made to follow each param's tuning.
func (l *Learner) optimizer() (Optimizer, error) {
	if !l.hasGroups() {
		return l.Optimizer, nil
	}
	rule := l.Optimizer
	accumulator, accumulates := rule.(*Accumulator)
	if accumulates {
		rule = accumulator.Inner
	}
	byGroup := groupOptimizers{nil: rule}
	for i := range l.groups() {
		var err error
		if byGroup[&l.groups()[i]], err = l.groups()[i].optimizer(rule); err != nil {
			return nil, err
		}
	}
	if accumulates { // All groups share its count of the batches.
		return &Accumulator{Inner: byGroup, Steps: accumulator.Steps}, nil
	}
	return byGroup, nil
}

// groupOptimizers updates each variable with the optimizer of its group, at its own rate.
type groupOptimizers map[*ParamGroup]Optimizer

// Updater implements Optimizer.
func (byGroup groupOptimizers) Updater(shared *graph.Scope, oc OptimizerContext) Updater {
	updaters := map[tuning]Updater{}
	return func(s *graph.Scope, p Param) graph.Tensor {
		if updaters[p.tuning] == nil {
			updaters[p.tuning] = byGroup[p.group].Updater(shared, oc.WithRate(oc.rate.Times(p.rateFactor)))
		}
		return updaters[p.tuning](s, p)
	}
}
