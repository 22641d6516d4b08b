package task

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/store/hub"
)

func init() {
	registry.Register(WeightRule{})
	registry.Register(Pretrained{})
}

// Pretrained names a published model's weights, and says how they become variables.
type Pretrained struct {
	registry.Node `doc:"Gives variables their first values from a published model. Its files must have just the tensors that the rules describe. A variable that no rule gives starts afresh, and is announced."`
	Source        registry.File `param:"source,required" doc:"hf://ORG/NAME@REVISION, or a folder as save_pretrained writes it."`
	Rules         []WeightRule  `param:"rules,required" minlen:"1" doc:"One for each tensor. Export runs them backwards."`
	Under         string        `param:"under" doc:"The prefix of the rules' variables, such as the name of the field that holds the layers."`
	Rename        [][]string    `param:"rename" doc:"(pattern, replacement) pairs, which in turn bring the names in the files to those in the rules. ${1} is the pattern's first group."`
	Ignore        []string      `param:"ignore" doc:"Patterns of tensors that the files may have besides, such as masks and other heads."`
	Keep          []string      `param:"keep" doc:"Patterns of tensors that no variable takes, and that export copies."`
	New           []string      `param:"new" doc:"Patterns of tensors that are not loaded, whatever the files have, such as a new head. Export still writes them."`
	TrainOnly     *[]string     `param:"train_only" affects:"optimizer" doc:"Patterns of the variables that train, among those that are loaded. [] freezes them all. None means all, or none if a layer has a lora."`
	Modules       [][]string    `param:"modules" doc:"(pattern, replacement) pairs, which in turn bring the names in the rules to those that transformers has in memory, for an export to PEFT."`
	Architecture  string        `param:"architecture" doc:"The class of transformers that has these tensors, for the config.json of an export."`

	rename, ignore, keep, fresh, trained, modules []*regexp.Regexp
	frozen                                        map[string][]int
}

// A WeightRule turns a published tensor into variables.
type WeightRule struct {
	registry.Node `doc:"Turns a published tensor into variables: it is transposed, then reshaped, and then split along its last axis."`
	Tensor        string   `param:"tensor,required" doc:"Its name."`
	Shape         []int    `param:"shape,required" min:"1" max:"16777216" doc:"Its shape, as it is published."`
	Variables     []string `param:"variables,required" minlen:"1" doc:"The variable that it becomes, or one for each part of it."`
	Count         *int     `param:"count" min:"0" max:"10000" doc:"Repeats the rule, with {i} in its names standing for 0, 1 and so on."`
	Axes          []int    `param:"axes" minlen:"2" min:"0" doc:"The new order of its axes. [1, 0] transposes a matrix."`
	Reshape       []int    `param:"reshape" minlen:"1" min:"1" max:"16777216" doc:"The shape that it then takes."`
	Sizes         []int    `param:"sizes" minlen:"2" min:"1" max:"16777216" doc:"The size of each part. None means equal parts."`
	Tied          []string `param:"tied" doc:"Other names under which the files may have the same values."`
}

// Index stands for the number of a repeat in the names of a [WeightRule].
const Index = "{i}"

// Validate checks the source's name, and compiles the patterns.
func (p *Pretrained) Validate() error {
	if err := hub.CheckName(p.Source.Path()); err != nil {
		return p.Errorf("source", "%v", err)
	}
	var errs [6]error
	p.rename, errs[0] = compilePairs(&p.Node, "rename", p.Rename)
	p.ignore, errs[1] = compile(&p.Node, "ignore", p.Ignore)
	p.fresh, errs[2] = compile(&p.Node, "new", p.New)
	p.modules, errs[5] = compilePairs(&p.Node, "modules", p.Modules)
	if p.TrainOnly != nil {
		p.trained, errs[3] = compile(&p.Node, "train_only", *p.TrainOnly)
	}
	p.keep, errs[4] = compile(&p.Node, "keep", p.Keep)
	return errors.Join(errs[:]...)
}

// Freeze keeps training from the variables that are loaded, but for those of TrainOnly.
// The runtime gives it their shapes, by path, as it builds the model.
func (p *Pretrained) Freeze(loaded map[string][]int) error {
	names := slices.Sorted(maps.Keys(loaded))
	for i, re := range p.trained {
		if !slices.ContainsFunc(names, re.MatchString) {
			return p.Errorf(item("train_only", i), "matches none of the variables that are loaded; lingo describe --format json lists them")
		}
	}
	maps.DeleteFunc(loaded, func(name string, _ []int) bool { return matchesAny(p.trained, name) })
	p.frozen = loaded
	return nil
}

// Renamed returns the rules' name for a tensor of the files.
func (p *Pretrained) Renamed(tensor string) string { return replaced(tensor, p.rename, p.Rename) }

// InMemory returns the name that a tensor of the rules has in a model of transformers.
func (p *Pretrained) InMemory(tensor string) string { return replaced(tensor, p.modules, p.Modules) }

func replaced(name string, patterns []*regexp.Regexp, pairs [][]string) string {
	for i, re := range patterns {
		name = re.ReplaceAllString(name, pairs[i][1])
	}
	return name
}

// Ignores reports whether the files may have a tensor that no rule loads.
func (p *Pretrained) Ignores(tensor string) bool {
	return matchesAny(p.ignore, tensor) || p.Keeps(tensor) || p.IsNew(tensor)
}

// Keeps reports whether export copies a tensor from the source.
func (p *Pretrained) Keeps(tensor string) bool { return matchesAny(p.keep, tensor) }

// IsNew reports whether the variables of a tensor start afresh.
func (p *Pretrained) IsNew(tensor string) bool { return matchesAny(p.fresh, tensor) }

// Validate checks that the steps of the rule fit its shape.
func (r *WeightRule) Validate() error {
	for _, name := range append([]string{r.Tensor}, r.Variables...) {
		if strings.Contains(name, Index) != (r.Count != nil) {
			return r.Errorf("count", "goes with %s in the name of the tensor and of each variable, but %q does not agree", Index, name)
		}
	}
	sorted := slices.Sorted(slices.Values(r.Axes))
	if r.Axes != nil && (len(slices.Compact(sorted)) != len(r.Shape) || len(r.Axes) != len(r.Shape) || slices.Max(r.Axes) >= len(r.Shape)) {
		return r.Errorf("axes", "got %v, want each axis of the shape %v once", ir.Shape(r.Axes), ir.Shape(r.Shape))
	}
	if r.Reshape != nil && ir.Shape(r.Reshape).Size() != ir.Shape(r.Shape).Size() {
		return r.Errorf("reshape", "got %v, want as many values as the shape %v has", ir.Shape(r.Reshape), ir.Shape(r.Shape))
	}
	width, total := 1, 0
	if whole := r.whole(); len(whole) > 0 {
		width = whole[len(whole)-1]
	}
	for _, size := range r.Sizes {
		total += size
	}
	switch {
	case r.Sizes != nil && (len(r.Sizes) != len(r.Variables) || total != width):
		return r.Errorf("sizes", "got %v, want one for each of the %d variables, and %d in all", ir.Shape(r.Sizes), len(r.Variables), width)
	case r.Sizes == nil && width%len(r.Variables) != 0:
		return r.Errorf("variables", "has %d, which cannot be equal parts of an axis of %d; give their sizes", len(r.Variables), width)
	}
	return nil
}

// whole returns the shape that is split.
func (r *WeightRule) whole() []int {
	if r.Reshape != nil {
		return r.Reshape
	}
	shape := slices.Clone(r.Shape)
	for i, axis := range r.Axes {
		shape[i] = r.Shape[axis]
	}
	return shape
}

// VariableShape returns that of one of the rule's variables.
func (r *WeightRule) VariableShape(part int) []int {
	shape := slices.Clone(r.whole())
	if r.Sizes != nil {
		shape[len(shape)-1] = r.Sizes[part]
	} else if len(r.Variables) > 1 {
		shape[len(shape)-1] /= len(r.Variables)
	}
	return shape
}

// A Parent is a task that holds others, whose variables have their own prefixes.
type Parent interface {
	// Children returns them by those prefixes.
	Children() map[string]Task
}
