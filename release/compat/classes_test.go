package compat

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/starlark"
)

// A param is a line of classes.jsonl. A class itself has a line with only its families.
type param struct {
	Name                                  string
	Families                              []string   `json:",omitempty"`
	Type                                  *valueType `json:",omitempty"`
	Default                               string     `json:",omitempty"`
	Required, Inherit, Operational, Alias bool       `json:",omitempty"`
}

// A valueType is a params.Type that names its class.
type valueType struct {
	Kind                   string
	Optional, OneOrList    bool       `json:",omitempty"`
	Min, Max, Above, Below *float64   `json:",omitempty"`
	MinLen, MaxLen         int        `json:",omitempty"`
	Choices                []string   `json:",omitempty"`
	Elem                   *valueType `json:",omitempty"`
}

func typeOf(t *params.Type) *valueType {
	if t == nil {
		return nil
	}
	kind := map[params.Kind]string{
		params.KindBool: "bool", params.KindInt: "int", params.KindFloat: "float", params.KindString: "string",
		params.KindFile: "file", params.KindList: "list", params.KindMap: "dict", params.KindParams: t.Family,
	}[t.Kind]
	if t.Class != nil {
		kind = t.Class.Name
	}
	return &valueType{kind, t.Optional, t.OneOrList, t.Min, t.Max, t.Above, t.Below, t.MinLen, t.MaxLen, t.Choices, typeOf(t.Elem)}
}

// covers reports whether t takes every value that old took.
func (t *valueType) covers(old *valueType) bool {
	if t == nil || old == nil {
		return t == old
	}
	// within reports whether one of the old bounds is at least as tight as bound.
	within := func(sign float64, bound *float64, olds ...*float64) bool {
		return bound == nil || slices.ContainsFunc(olds, func(old *float64) bool { return old != nil && sign**old >= sign**bound })
	}
	return t.Kind == old.Kind && t.Elem.covers(old.Elem) && (t.Optional || !old.Optional) && (t.OneOrList || !old.OneOrList) &&
		within(1, t.Min, old.Min, old.Above) && within(1, t.Above, old.Above) &&
		within(-1, t.Max, old.Max, old.Below) && within(-1, t.Below, old.Below) &&
		t.MinLen <= old.MinLen && (t.MaxLen == 0 || old.MaxLen != 0 && old.MaxLen <= t.MaxLen) &&
		(len(t.Choices) == 0 || len(old.Choices) > 0 && containsAll(t.Choices, old.Choices))
}

func containsAll(all, some []string) bool {
	return !slices.ContainsFunc(some, func(s string) bool { return !slices.Contains(all, s) })
}

func (p param) keeps(old param) bool {
	return containsAll(p.Families, old.Families) && p.Type.covers(old.Type) &&
		(old.Required || !p.Required && p.Default == old.Default) &&
		p.Inherit == old.Inherit && p.Operational == old.Operational && (p.Alias || !old.Alias)
}

// spell writes a default. A node's own defaults are left out, since they may gain a param.
func spell(v params.Value) string {
	node, ok := v.(*params.Params)
	if !ok {
		return params.Format(v)
	}
	var changed []string
	for f, item := range node.All() {
		if !params.Equal(item, f.Default) {
			changed = append(changed, f.Name+" = "+spell(item))
		}
	}
	return node.Class().Name + "(" + strings.Join(changed, ", ") + ")"
}

func TestClassesKeepTheirParams(t *testing.T) {
	var lines strings.Builder
	current := map[string]param{}
	add := func(p param) {
		current[p.Name] = p
		must(t, json.NewEncoder(&lines).Encode(p))
	}
	addClass := func(name string, c *params.Class) {
		add(param{Name: name, Families: c.Families})
		for _, f := range c.Fields {
			add(param{name + "." + f.Name, nil, typeOf(f.Type), spell(f.Default), f.Required, f.Inherit, f.Operational, f.Alias})
		}
	}
	for _, c := range registry.Classes() {
		addClass(c.Name, c)
	}
	for _, kind := range starlark.Kinds() {
		base, _ := registry.Base(kind.Name)
		addClass(kind.Name, base)
	}
	for _, module := range starlark.Modules() {
		for _, member := range module.Members {
			add(param{Name: module.Name + "." + member.Name})
		}
	}

	known := map[string]bool{}
	for line := range strings.Lines(released(t, "classes.jsonl", lines.String())) {
		var old param
		must(t, json.Unmarshal([]byte(line), &old))
		known[old.Name] = true
		if p, ok := current[old.Name]; !ok {
			t.Errorf("%s is gone", old.Name)
		} else if !p.keeps(old) {
			now, _ := json.Marshal(p)
			t.Errorf("%s has changed:\nwas %snow %s", old.Name, line, now)
		}
	}
	for name, p := range current {
		if class, _, _ := strings.Cut(name, "."); known[class] && !known[name] && p.Required {
			t.Errorf("%s is new, so it cannot be required", name)
		}
	}
}

func TestAParamMayOnlyWiden(t *testing.T) {
	for _, c := range []struct{ narrow, wide string }{
		{`"Min":1`, `"Min":0`}, {`"Above":0`, `"Min":0`}, {`"Max":1`, `"Max":2`}, {`"Below":1`, `"Below":null`},
		{`"Optional":false`, `"Optional":true`}, {`"MinLen":2`, `"MinLen":1`}, {`"MaxLen":2`, `"MaxLen":0`},
		{`"Choices":["a"]`, `"Choices":["a","b"]`}, {`"Elem":{"Min":1}`, `"Elem":{}`},
	} {
		var narrow, wide param
		must(t, json.Unmarshal(fmt.Appendf(nil, `{"Type":{%s}}`, c.narrow), &narrow))
		must(t, json.Unmarshal(fmt.Appendf(nil, `{"Type":{%s}}`, c.wide), &wide))
		if !wide.keeps(narrow) || narrow.keeps(wide) {
			t.Errorf("%s may become %s, and not the reverse", c.narrow, c.wide)
		}
	}
}
