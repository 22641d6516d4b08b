// Package published reads the weights of a published model as variables, by the
// rules of a [task.Pretrained], and runs those rules backwards.
package published

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/task"
)

// A Mapping is the rules of one published model, spelled out.
type Mapping struct {
	From    *task.Pretrained
	Tensors []Tensor
}

// A Tensor is one of a published model, with the variables that it becomes.
type Tensor struct {
	Name      string
	Variables []string // their whole paths
	New       bool     // it is not loaded
	Rule      *task.WeightRule
}

// NewMapping spells out the rules of a task whose variables have that prefix.
func NewMapping(p *task.Pretrained, prefix string) (Mapping, error) {
	m, tensors, variables := Mapping{From: p}, map[string]bool{}, map[string]bool{}
	for i := range p.Rules {
		rule, count := &p.Rules[i], 1
		if rule.Count != nil {
			count = *rule.Count
		}
		for index := range count {
			spell := strings.NewReplacer(task.Index, strconv.Itoa(index)).Replace
			t := Tensor{Name: spell(rule.Tensor), New: p.IsNew(spell(rule.Tensor)), Rule: rule}
			if tensors[t.Name] {
				return m, rule.Errorf("tensor", "an earlier rule has %s too; keep one of them", t.Name)
			}
			for _, name := range rule.Variables {
				if name = path.Join(prefix, p.Under, spell(name)); variables[name] {
					return m, rule.Errorf("variables", "%s is given twice; keep one of them", name)
				}
				t.Variables, variables[name] = append(t.Variables, name), true
			}
			m.Tensors, tensors[t.Name] = append(m.Tensors, t), true
		}
	}
	return m, nil
}

// A Fit says how far a model's variables are those of its published weights.
type Fit struct {
	// Loaded has the variables that get published values.
	Loaded []string
	// Unused has the published tensors that no longer load, wholly or in part, and Tensors counts all.
	Unused  []string
	Tensors int
	// Fresh has the variables that get no published values, and Head those of them that the rules call new.
	Fresh, Head []string
}

// FitOf compares mappings with the shapes of a model's variables. It reads no file.
// A negative size is one that only the data can give, and is taken to fit.
func FitOf(mappings []Mapping, shapes map[string][]int) Fit {
	var f Fit
	loaded := map[string]bool{}
	for _, m := range mappings {
		for _, t := range m.Tensors {
			whole := true
			for part, name := range t.Variables {
				shape, exists := shapes[name]
				fits := exists && slices.EqualFunc(shape, t.Rule.VariableShape(part), func(a, b int) bool { return a == b || a < 0 })
				if whole = whole && fits; fits && !t.New {
					loaded[name] = true
				} else if exists && t.New {
					f.Head = append(f.Head, name)
				}
			}
			if !t.New {
				if f.Tensors++; !whole {
					f.Unused = append(f.Unused, t.Name)
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		if loaded[name] {
			f.Loaded = append(f.Loaded, name)
		} else {
			f.Fresh = append(f.Fresh, name)
		}
	}
	return f
}

// Shapes returns those of the variables that make up a model, by path. An average stands for its variable.
func Shapes(variables []*ir.Variable) map[string][]int {
	shapes := map[string][]int{}
	for _, v := range variables {
		if v.Role == ir.RoleAverage {
			v = v.Of
		}
		if v.Role.DefinesModel() {
			shapes[v.Path] = v.Shape
		}
	}
	return shapes
}

// List words names briefly: those that differ only in their numbers stand once, with a * for each.
func List(names []string) string {
	const most = 12
	var patterns []string
	members := map[string][]string{}
	for _, name := range names {
		pattern := number().ReplaceAllString(name, "${1}*${2}")
		if members[pattern] == nil {
			patterns = append(patterns, pattern)
		}
		members[pattern] = append(members[pattern], name)
	}
	words, left := []string{}, len(names)
	for _, pattern := range patterns[:min(len(patterns), most)] {
		alike := members[pattern]
		if left -= len(alike); len(alike) > 2 {
			alike = []string{fmt.Sprintf("%s (%d)", pattern, len(alike))}
		}
		words = append(words, alike...)
	}
	if left > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), left)
	}
	return strings.Join(words, ", ")
}

var number = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([._])\d+([./])`) })
