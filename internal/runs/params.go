package runs

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
)

// A Param is one in which runs differ.
type Param struct {
	Path string
	Name string // the shortest end of the path that no other column has

	steps  params.Path
	values []string // of each run; "" if it has no such param
}

// differences returns the params that set the rows apart. Groups are not told apart by
// their seeds, nor by names that differ within one.
func differences(rows []Row, grouped bool) []Param {
	c := comparison{seeds: !grouped, names: true}
	var roots []params.Value
	for _, row := range rows {
		first := row.Runs[0]
		c.runs, roots = append(c.runs, first), append(roots, first.minimal)
		c.names = c.names && !slices.ContainsFunc(row.Runs, func(r *Run) bool { return r.resolved.Name() != first.resolved.Name() })
	}
	c.walk(nil, roots, make([]int, len(rows)))
	ends := map[string]int{}
	for _, p := range c.found {
		for i := range p.steps {
			ends[p.steps[i:].String()]++
		}
	}
	for i, p := range c.found {
		for start := range p.steps {
			if end := p.steps[start:].String(); ends[end] == 1 {
				c.found[i].Name = end
			}
		}
	}
	return c.found
}

type comparison struct {
	runs         []*Run
	seeds, names bool // whether those count
	found        []Param
}

// walk compares what each run has at a path, which is nil if it has nothing there.
//
// Runs are of one cohort until a class on the way sets them apart, and only a difference
// within a cohort makes a column. So one regressor among classifiers adds one column.
func (c *comparison) walk(path params.Path, values []params.Value, cohorts []int) {
	type kind struct {
		cohort int
		text   string
	}
	texts, refined := make([]string, len(values)), make([]int, len(values))
	kinds, former := map[kind]int{}, map[int]bool{}
	for i, v := range values {
		texts[i] = spell(v)
		k := kind{cohorts[i], texts[i]}
		if _, ok := kinds[k]; !ok {
			kinds[k] = len(kinds)
		}
		refined[i], former[cohorts[i]] = kinds[k], true
	}
	if len(kinds) > len(former) {
		c.add(path, texts)
	}

	var names []string
	children := map[string][]params.Value{}
	for i, v := range values {
		eachChild(v, func(name string, child params.Value) {
			if children[name] == nil {
				names, children[name] = append(names, name), make([]params.Value, len(values))
			}
			children[name][i] = child
		})
	}
	for _, name := range names {
		if (c.seeds || name != seedParam) && (c.names || name != "name" || len(path) > 0) {
			within := append(slices.Clip(path), params.Step{Name: name})
			c.inherit(within, children[name])
			c.walk(within, children[name], refined)
		}
	}
}

// inherit replaces None with the value that it stands for, if any run sets the param.
func (c *comparison) inherit(path params.Path, values []params.Value) {
	if !slices.ContainsFunc(values, func(v params.Value) bool { return v != nil && v != params.None{} }) {
		return
	}
	for i, v := range values {
		if v == (params.None{}) {
			if inherited, err := c.runs[i].resolved.Get(path.String()); err == nil {
				values[i] = inherited
			}
		}
	}
}

// add makes a column, unless it repeats a namesake, as one width does in many layers.
func (c *comparison) add(path params.Path, values []string) {
	if !slices.ContainsFunc(c.found, func(p Param) bool {
		return len(p.steps) > 0 && p.steps[len(p.steps)-1] == path[len(path)-1] &&
			slices.EqualFunc(p.values, values, func(theirs, own string) bool { return own == theirs || own == "" })
	}) {
		name := cmp.Or(path.String(), "experiment")
		c.found = append(c.found, Param{name, name, path, values})
	}
}

func eachChild(v params.Value, visit func(name string, child params.Value)) {
	switch v := v.(type) {
	case *params.Params:
		for field, child := range v.All() {
			visit(field.Name, child)
		}
	case *params.Map:
		for key, child := range v.All() {
			visit(key, child)
		}
	case *params.List:
		if classesOf(v) != nil {
			for i, name := range v.Names() {
				visit(name, v.Index(i))
			}
		}
	}
}

// classesOf returns the classes of a list's items, or nil unless all are nodes.
func classesOf(list *params.List) (classes []string) {
	for _, item := range list.All() {
		node, ok := item.(*params.Params)
		if !ok {
			return nil
		}
		classes = append(classes, node.Class().Name)
	}
	return classes
}

// spell words a value without its children, which have columns of their own.
func spell(v params.Value) string {
	const maxList = 48
	switch v := v.(type) {
	case nil:
		return ""
	case params.String:
		return cmp.Or(string(v), `""`)
	case params.File:
		return v.String()
	case *params.Params:
		return v.Class().Name
	case *params.Map:
		return "{...}"
	case *params.List:
		if classes := strings.Join(classesOf(v), ", "); len(classes) > maxList {
			return fmt.Sprintf("%d items (%08x)", v.Len(), crc32.ChecksumIEEE([]byte(classes)))
		} else if classes != "" {
			return "[" + classes + "]"
		}
	}
	return params.Format(v)
}
