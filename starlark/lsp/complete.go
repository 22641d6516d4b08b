package lsp

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/lingo/lingo/library"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/starlark/internal/outline"
)

// A menu collects completions, the likeliest first.
type menu struct {
	items    []protocol.CompletionItem
	offered  map[string]bool
	replaces protocol.Range
}

func (m *menu) add(label, text string, kind protocol.CompletionItemKind, about meaning) {
	if m.offered[label] {
		return
	}
	m.offered[label] = true
	page := about.manual()
	item := protocol.CompletionItem{Label: label, Kind: kind, TextEdit: &protocol.TextEdit{Range: m.replaces, NewText: text}}
	item.SortText.Set(fmt.Sprintf("%05d", len(m.items)))
	item.FilterText.Set(strings.Trim(label, `"`))
	if page.signature != "" {
		item.Detail.Set(page.signature)
	}
	if page.doc != "" {
		item.Documentation = markdown(page.doc)
	}
	m.items = append(m.items, item)
}

func (m *menu) addAll(names []string, kind protocol.CompletionItemKind) {
	for _, name := range names {
		m.add(name, name, kind, meaning{})
	}
}

func (f *file) complete(offset int) []protocol.CompletionItem {
	m := &menu{items: []protocol.CompletionItem{}, offered: map[string]bool{}, replaces: rangeOf(f.Text, offset, offset)}
	before := f.Before(offset)
	t, after := f.At(before), before+1
	if f.InComment(offset) || t.Kind == outline.Number && offset <= t.End() {
		return m.items
	}
	if t.Kind == outline.String {
		if text, start, closed := t.Inside(); offset < t.End() || !closed && offset == t.End() {
			if typed := offset - start; typed >= 0 && typed <= len(text) && !strings.ContainsAny(text[:typed], "\r\n") {
				m.replaces = rangeOf(f.Text, start, offset)
				f.completeString(m, before, text[:typed])
			}
			return m.items
		}
	}
	if (t.Kind == outline.Name || t.Kind == outline.Keyword) && offset <= t.End() {
		m.replaces = rangeOf(f.Text, t.Start, offset)
		before--
	}
	switch open := f.enclosing(before); {
	case f.At(before).Text == ".":
		m.addMembers(f.infer(before-1, 0))
	case f.At(before).Text == "def" || f.At(open-1).Text == "load":
	case before == open || f.At(before).Text == ",":
		if !f.completeKeywords(m, open, before+1, f.At(after).Text == "=") {
			f.completeValue(m, before, offset)
		}
	default:
		f.completeValue(m, before, offset)
	}
	return m.items
}

func (m *menu) addMembers(owner meaning) {
	if owner.builtin == "math" {
		m.addAll(mathNames(), protocol.CompletionItemKindFunction)
	}
	for _, name := range namesAfter(owner.builtin + ".") {
		m.add(name, name, protocol.CompletionItemKindFunction, meaning{builtin: owner.builtin + "." + name})
	}
	if owner.method != "" {
		return
	}
	for _, field := range fieldsOf(owner.typ) {
		m.add(field.Name, field.Name, protocol.CompletionItemKindField, meaning{field: field})
	}
	if isNode(owner.typ) {
		m.add(params.ClassKey, params.ClassKey, protocol.CompletionItemKindField, meaning{})
	}
	for _, name := range methodsOf(owner.typ) {
		m.add(name, name, protocol.CompletionItemKindMethod, meaning{typ: owner.typ, method: name})
	}
}

// completeKeywords offers the keywords that a call still lacks, required ones
// first, and reports whether the call takes nothing else. Token typing is the
// one under the cursor.
func (f *file) completeKeywords(m *menu, open, typing int, hasEquals bool) bool {
	if !f.isCall(open) {
		return false
	}
	callee, suffix := f.infer(open-1, 0), " = "
	if hasEquals {
		suffix = ""
	}
	classes := classesOf(f.configured(open, callee))
	given := map[string]bool{}
	for _, i := range f.Items(open) {
		if f.At(i+1).Text == "=" && (i != typing || !hasEquals) {
			given[f.At(i).Text] = true
		}
	}
	keywords := slices.DeleteFunc(f.keywords(open), func(k meaning) bool {
		return given[k.name()] || len(classes) > 0 && clashes(classes[0], k.name(), given)
	})
	for _, required := range []bool{true, false} {
		for _, k := range keywords {
			if required == (k.field != nil && k.field.Required) {
				m.add(k.name(), k.name()+suffix, protocol.CompletionItemKindField, k)
			}
		}
	}
	if callee.builtin == "Params" && !given[params.ClassKey] {
		m.add(params.ClassKey, params.ClassKey+suffix, protocol.CompletionItemKindField, meaning{})
	}
	return len(classes) > 0 || callee.builtin == "Params"
}

// clashes reports whether a keyword would put an alias beside the param that it stands for.
func clashes(c *params.Class, name string, given map[string]bool) bool {
	if owner := c.AliasOwner(name); owner != nil {
		return given[owner.Name]
	}
	for other := range given {
		if owner := c.AliasOwner(other); owner != nil && owner.Name == name {
			return true
		}
	}
	return false
}

// completeValue offers what may start an expression after token i.
func (f *file) completeValue(m *menu, i, offset int) {
	want, classes := f.expected(i, 0), registry.Classes()
	if want != nil {
		for _, choice := range want.Choices {
			m.add(strconv.Quote(choice), strconv.Quote(choice), protocol.CompletionItemKindValue, meaning{})
		}
		if want.Kind == params.KindBool {
			m.addAll([]string{"True", "False"}, protocol.CompletionItemKindValue)
		}
		if classes = classesOf(want); classes == nil {
			classes = classesOf(want.Elem)
		}
	}
	visible := f.Visible(offset)
	for _, c := range classes {
		if visible[c.Name] == nil {
			m.add(c.Name, c.Name, protocol.CompletionItemKindClass, meaning{class: c})
		}
	}
	if want != nil && want.Optional {
		m.add("None", "None", protocol.CompletionItemKindValue, meaning{})
	}
	for _, name := range slices.Sorted(maps.Keys(visible)) {
		m.addBinding(name, f, visible[name])
	}
	for _, name := range builtinNames() {
		if isConstant := name == "True" || name == "False" || name == "None"; !isConstant {
			m.add(name, name, protocol.CompletionItemKindFunction, meaning{builtin: name})
		} else if want == nil {
			m.add(name, name, protocol.CompletionItemKindValue, meaning{})
		}
	}
}

func (m *menu) addBinding(name string, f *file, b *outline.Binding) {
	about := meaning{binding: b, file: f}
	if b.Role == outline.Loaded || f.declaredClass(b.Name) != nil {
		about = f.bound(b, 0)
	}
	switch {
	case about.isDeclared():
		m.add(name, name, protocol.CompletionItemKindClass, about)
	case about.isFunction():
		m.add(name, name, protocol.CompletionItemKindFunction, about)
	default:
		m.add(name, name, protocol.CompletionItemKindVariable, about)
	}
}

// completeString offers what may go in token i, a string that starts with typed.
func (f *file) completeString(m *menu, i int, typed string) {
	open := f.At(i).Parent
	switch isLoad := f.At(open-1).Text == "load"; {
	case isLoad && i == open+1:
		f.completeModule(m, typed)
	case isLoad && f.At(open+1).Kind == outline.String:
		module, _, _ := f.At(open + 1).Inside()
		if other := f.load(module); other != nil {
			for _, b := range slices.Backward(other.Bindings) {
				if b.IsExported() {
					m.addBinding(b.Name, other, b)
				}
			}
		}
	default:
		if want := f.expected(i-1, 0); want != nil {
			m.addAll(want.Choices, protocol.CompletionItemKindValue)
		}
	}
}

func (f *file) completeModule(m *menu, typed string) {
	folder, _ := path.Split(typed)
	if folder == "" {
		m.add(library.Prefix, library.Prefix, protocol.CompletionItemKindFolder, meaning{})
	}
	entries, _ := readDir(f.resolve(folder)) // a folder that is not there has nothing to offer
	for _, entry := range entries {
		switch name := folder + entry.Name(); {
		case strings.HasPrefix(entry.Name(), ".") || f.resolve(name) == f.path:
		case entry.IsDir():
			m.add(name+"/", name+"/", protocol.CompletionItemKindFolder, meaning{})
		case path.Ext(name) == ".star":
			m.add(name, name, protocol.CompletionItemKindFile, meaning{})
		}
	}
}
