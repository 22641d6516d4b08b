package params

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
)

const nameField = "name"

// Names returns the effective name of each node in the list: its name param,
// or else its class in snake case and its ordinal among the nodes of that
// class, as in conv2d_0. Items that are not nodes get "".
func (l *List) Names() []string {
	names := l.defaultNames()
	for i, item := range l.items {
		if p, ok := item.(*Params); ok {
			names[i] = cmp.Or(p.explicitName(), names[i])
		}
	}
	return names
}

func (l *List) defaultNames() []string {
	names := make([]string, l.Len())
	seen := map[string]int{}
	for i, item := range l.items {
		if p, ok := item.(*Params); ok {
			names[i] = snakeCase(p.class.Name) + "_" + strconv.Itoa(seen[p.class.Name])
			seen[p.class.Name]++
		}
	}
	return names
}

// Name returns the node's effective name: its name param; or else its name in
// its list (see [List.Names]), its key or field, or at the root its class in
// snake case.
func (p *Params) Name() string {
	if name := p.explicitName(); name != "" {
		return name
	}
	at, ok := PlaceOf(p)
	if !ok {
		return snakeCase(p.class.Name)
	}
	switch holder := at.holder.(type) {
	case *List:
		return holder.Names()[at.index]
	case *Map:
		return at.key
	}
	if at.Type().OneOrList {
		return NewList(p).Names()[0]
	}
	return at.Field().Name
}

func (p *Params) explicitName() string {
	if i := p.class.index(nameField); i >= 0 {
		name, _ := p.items[i].(String)
		return string(name)
	}
	return ""
}

func (l *List) checkNames() Errors {
	if l.typ.Elem.Kind != KindParams {
		return nil
	}
	var errs Errors
	first := map[string]int{}
	for i, name := range l.Names() {
		j, taken := first[name]
		if !taken || name == "" {
			first[name] = i
			continue
		}
		culprit, other := l.items[i].(*Params), l.items[j].(*Params)
		if culprit.explicitName() == "" {
			culprit, other = other, culprit
		}
		errs = append(errs, culprit.errorf(nameField, "%q is also the name of %s; siblings need different names", name, PathOf(other)))
	}
	return errs
}

// snakeCase turns MaxPool into max_pool, Conv2D into conv2d and RMSNorm into
// rms_norm.
func snakeCase(name string) string {
	var b strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && runes[i-1] != '_' &&
			(unicode.IsLower(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
