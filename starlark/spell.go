package starlark

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
)

// A namer says how to refer to what has no literal.
type namer interface {
	function(fn *starlark.Function) string
	declared(d *declaration) string
	predeclared(name string) string
}

// A speller writes values as expressions, for a digest or a listing. It freezes
// them, so that they stay as they were written. It keeps the first error.
type speller struct {
	ev    *evaluator
	names namer
	err   error
	// relative is nil, except in a digest that stands for every call of an experiment.
	relative *relativeNames
}

func (s *speller) fail(o params.Origin, err error) {
	if s.err == nil && err != nil {
		s.err = params.ErrorAt(o, err)
	}
}

// used spells a value that a class uses at o.
func (s *speller) used(v starlark.Value, o params.Origin) string {
	if fn, ok := v.(*starlark.Function); ok {
		return s.names.function(fn) // which sees to what it captures, itself included
	}
	if s.fail(o, s.ev.pay(v)); s.err != nil {
		return ""
	}
	v.Freeze()
	return s.value(v, o)
}

func (s *speller) value(v starlark.Value, o params.Origin) string {
	if s.relative != nil {
		s.relative.noteValue(v)
	}
	switch v := v.(type) {
	case starlark.NoneType, starlark.Bool, starlark.Int, starlark.Bytes:
		return v.String()
	case starlark.String:
		if utf8.ValidString(string(v)) {
			return v.String()
		}
	case starlark.Float:
		if math.IsInf(float64(v), 0) || math.IsNaN(float64(v)) {
			return fmt.Sprintf("%s(%q)", s.names.predeclared("float"), v.String())
		}
		return v.String()
	case *starlark.List:
		return "[" + s.items(v, o) + "]"
	case starlark.Tuple:
		if len(v) == 1 {
			return "(" + s.items(v, o) + ",)"
		}
		return "(" + s.items(v, o) + ")"
	case *starlark.Set:
		return s.names.predeclared("set") + "([" + s.items(v, o) + "])"
	case *starlark.Dict:
		var entries []string
		for key, item := range v.Entries() {
			entries = append(entries, s.value(key, o)+": "+s.value(item, o))
		}
		return "{" + strings.Join(entries, ", ") + "}"
	case view:
		return s.view(v, o)
	case node:
		return s.node(v.p, o)
	case class:
		return s.class(v.c)
	case *field:
		return s.field(&v.Field, o)
	case *starlark.Function:
		return s.names.function(v)
	}
	return s.builtin(v, o)
}

func (s *speller) items(v starlark.Iterable, o params.Origin) string {
	var items []string
	for item := range starlark.Elements(v) {
		items = append(items, s.value(item, o))
	}
	return strings.Join(items, ", ")
}

// view spells a live list or dict. Names can follow a dot on a dict or a list of
// nodes, unlike on plain ones, so those are taken from their node.
func (s *speller) view(v view, o params.Origin) string {
	l, isList := v.(list)
	at, _ := params.PlaceOf(unwrap(v))
	if p, ok := at.Holder().(*params.Params); ok && (!isList || l.l.Type().Elem.Kind == params.KindParams) {
		return s.used(s.ev.wrap(p), o) + "." + at.Field().Name
	}
	return s.value(v.Plain(), o)
}

func (s *speller) class(c *params.Class) string {
	if d := declarationOf(c); d != nil {
		return s.names.declared(d)
	}
	return s.names.predeclared(c.Name)
}

func (s *speller) node(p *params.Params, o params.Origin) string {
	var args []string
	for f, v := range p.All() {
		if !params.Equal(v, f.Default) {
			x := s.ev.wrap(v)
			if live, ok := x.(view); ok {
				x = live.Plain() // or it would be spelled through p again
			}
			args = append(args, f.Name+" = "+s.value(x, o))
		}
	}
	return s.class(p.Class()) + "(" + strings.Join(args, ", ") + ")"
}

// essence spells the arguments of field() that can alter what a class computes.
func (s *speller) essence(f *params.Field, o params.Origin) string {
	text := spellType(f.Type, s.names.predeclared)
	if !f.Required {
		text += ", default = " + s.value(s.ev.wrap(f.Default), o)
	}
	return text
}

// limits spells those that say which values it takes, each after a comma.
func (s *speller) limits(f *params.Field, o params.Origin) (text string) {
	item := innermost(f.Type)
	for _, b := range boundsOf(item) {
		if *b.limit != nil {
			text += ", " + b.name + " = " + strconv.FormatFloat(**b.limit, 'g', -1, 64)
		}
	}
	if len(item.Choices) > 0 {
		choices := make(starlark.Tuple, len(item.Choices))
		for i, choice := range item.Choices {
			choices[i] = starlark.String(choice)
		}
		text += ", choices = [" + s.items(choices, o) + "]"
	}
	return text
}

func (s *speller) field(f *params.Field, o params.Origin) string {
	text := s.names.predeclared("field") + "(" + s.essence(f, o) + s.limits(f, o)
	if f.Doc != "" {
		text += ", doc = " + s.value(starlark.String(f.Doc), o)
	}
	return text + ")"
}

// builtin spells a range, a method, or what is predeclared or in a module that is.
func (s *speller) builtin(v starlark.Value, o params.Origin) string {
	if v.Type() == "range" {
		return s.names.predeclared("range") + strings.TrimPrefix(v.String(), "range")
	}
	fn, isFunction := v.(*starlark.Builtin)
	if isFunction && fn.Receiver() != nil {
		return s.value(fn.Receiver(), o) + "." + fn.Name()
	}
	if isFunction && s.ev.builtin(fn.Name()) == v {
		return s.names.predeclared(fn.Name())
	}
	for _, name := range builtins.Keys() {
		module, ok := builtins[name].(starlark.HasAttrs)
		if !ok {
			continue
		}
		if v.Type() == module.Type() && v.String() == module.String() {
			return s.names.predeclared(name)
		}
		if isFunction && hasMember(module, name, fn) {
			return s.names.predeclared(name) + "." + strings.TrimPrefix(fn.Name(), name+".")
		}
	}
	s.fail(o, fmt.Errorf("a class cannot use %s, since a run could not keep it as source; make it a list or a valid string", describe(v)))
	return ""
}

func hasMember(module starlark.HasAttrs, name string, fn *starlark.Builtin) bool {
	member, qualified := strings.CutPrefix(fn.Name(), name+".")
	if !slices.Contains(module.AttrNames(), member) {
		return false
	}
	v, _ := module.Attr(member)
	return qualified || v == fn
}
