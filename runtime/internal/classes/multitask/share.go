package multitask

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/task"
)

// A rule is one of variable_renaming_rules.
type rule struct {
	pattern *regexp.Regexp
	format  []string // the text around each %s
}

func layerPath(i int) string { return fmt.Sprintf("shared_layers[%d]", i) }
func rulePath(i int) string  { return fmt.Sprintf("variable_renaming_rules[%d]", i) }

func (m *MultiTask) compileRules() error {
	m.rules = nil
	for i, pair := range m.RenamingRules {
		if len(pair) != 2 {
			return m.Errorf(rulePath(i), "has length %d, want a regular expression and a new name", len(pair))
		}
		pattern, err := regexp.Compile(pair[0])
		if err != nil {
			return m.Errorf(rulePath(i), "%v", err)
		}
		format := strings.Split(pair[1], "%s")
		if slots := len(format) - 1; slots != pattern.NumSubexp() {
			return m.Errorf(rulePath(i), "the new name has %d of %%s, want %d, one for each group", slots, pattern.NumSubexp())
		}
		m.rules = append(m.rules, rule{pattern, format})
	}
	return nil
}

func (r rule) apply(name string) (renamed string, ok bool) {
	groups := r.pattern.FindStringSubmatch(name)
	if groups == nil || r.pattern.FindStringIndex(name)[0] != 0 {
		return "", false
	}
	var b strings.Builder
	b.WriteString(r.format[0])
	for i, text := range r.format[1:] {
		b.WriteString(groups[i+1] + text)
	}
	return b.String(), true
}

// checkAverages checks that tasks that may share a variable agree on its moving average.
func (m *MultiTask) checkAverages() error {
	if len(m.SharedLayers)+len(m.RenamingRules) == 0 {
		return nil
	}
	var first *task.Train
	for _, name := range m.names() {
		switch train := m.Tasks[name].TaskBase().Train; {
		case train == nil:
		case first == nil:
			first = train
		case train.EMADecay != first.EMADecay || train.EMADecayMovingVars != first.EMADecayMovingVars || !params.Equal(emaSchedule(train), emaSchedule(first)):
			return train.Errorf("ema_decay", "tasks that share variables must average them alike; use the ema_decay, ema_schedule and ema_decay_moving_vars of %s", first.Path())
		}
	}
	return nil
}

func emaSchedule(t *task.Train) params.Value {
	schedule, _ := t.Params().Get("ema_schedule") // Every Train has it.
	return schedule
}

// Share gives the variables of a member's forward pass the names under which
// they are kept, and returns those that they had. Members share the variables
// that get the same name. What a task carries from batch to batch stays its own.
func (t *Set) Share(member string, g *ir.Graph) (scoped []string, err error) {
	if t.multi == nil {
		return nil, nil
	}
	origins := map[string]string{}
	for _, n := range g.Nodes {
		v, ok := n.Op.(*ir.Variable)
		if !ok || v.Role == ir.RoleCarried || v.Transient {
			continue
		}
		if v.Role == ir.RoleAverage {
			v.Path = ir.AveragePath(v.Of.Path) // which came earlier, and has its new name
			continue
		}
		if v.Role == ir.RoleStart {
			v.Path = ir.StartPath(v.Of.Path)
			continue
		}
		name := t.rename(member, v.Path)
		if other, taken := origins[name]; taken {
			return nil, t.multi.Errorf("variable_renaming_rules", "both %s and %s become %s, but only different tasks can share a variable", other, v.Path, name)
		}
		scoped, origins[name], v.Path = append(scoped, v.Path), v.Path, name
	}
	return scoped, nil
}

// Mismatch returns the error for a variable to which two members give different shapes.
func (t *Set) Mismatch(variable string, members [2]string, shapes [2]ir.Shape) error {
	return t.SharingErrorf(variable, "%s has the shape %v in the task %q, but %v in %q; make them agree, or do not share it",
		variable, shapes[0], members[0], shapes[1], members[1])
}

// SharingErrorf returns an error at the param that makes members share a variable.
func (t *Set) SharingErrorf(variable, format string, args ...any) error {
	field := "variable_renaming_rules"
	if i := t.sharedLayerOf(variable); i >= 0 {
		field = layerPath(i)
	}
	return t.multi.Errorf(field, format, args...)
}

func (t *Set) sharedLayerOf(variable string) int {
	return slices.IndexFunc(t.multi.SharedLayers, func(layer string) bool { return strings.HasPrefix(variable, layer+"/") })
}

func (t *Set) rename(member, variable string) string {
	for _, r := range slices.Backward(t.multi.rules) {
		if renamed, ok := r.apply(variable); ok {
			return renamed
		}
	}
	if own := strings.TrimPrefix(variable, member+"/"); t.sharedLayerOf(own) >= 0 {
		return own
	}
	return variable
}

// CheckSharing checks that all that should be shared is, given what Share
// returned for each member.
func (t *Set) CheckSharing(variables map[string][]string) error {
	if t.multi == nil {
		return nil
	}
	var errs []error
	for i, layer := range t.multi.SharedLayers {
		if err := t.checkLayer(layer, variables); err != nil {
			errs = append(errs, t.multi.Errorf(layerPath(i), "%v", err))
		}
	}
	all := slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(variables))...)))
	for i, r := range t.multi.rules {
		if !slices.ContainsFunc(all, func(name string) bool { _, ok := r.apply(name); return ok }) {
			errs = append(errs, t.multi.Errorf(rulePath(i), "matches no variable; there are %s", strings.Join(all, ", ")))
		}
	}
	return errors.Join(errs...)
}

// checkLayer checks that a layer has the same variables in every member.
func (t *Set) checkLayer(layer string, variables map[string][]string) error {
	var first []string
	for i, member := range t.names {
		var within, layers []string
		for _, name := range variables[member] {
			own := strings.TrimPrefix(name, member+"/")
			if strings.HasPrefix(own, layer+"/") {
				within = append(within, own)
			}
			if outer, _, ok := strings.Cut(own, "/"); ok && !slices.Contains(layers, outer) {
				layers = append(layers, outer)
			}
		}
		slices.Sort(within)
		switch {
		case within == nil:
			return fmt.Errorf("the task %q has no layer %q with variables%s", member, layer, params.Hint(layer, layers))
		case i == 0:
			first = within
		case !slices.Equal(first, within):
			return fmt.Errorf("the layer %q has %s in the task %q, but %s in %q; make them the same",
				layer, strings.Join(first, ", "), t.names[0], strings.Join(within, ", "), member)
		}
	}
	return nil
}
