package lsp

import (
	"fmt"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark/internal/outline"
)

// subject returns the name or string at an offset, and what it means. The name
// of a loaded file means that file, with no binding.
func (f *file) subject(offset int) (int, meaning) {
	isWord := func(i int) bool { return f.At(i).Kind == outline.Name || f.At(i).Kind == outline.String }
	i := f.Before(offset + 1)
	if !isWord(i) {
		i = f.Before(offset) // the cursor may be just past it
	}
	t := f.At(i)
	switch open := t.Parent; {
	case !isWord(i) || offset > t.End():
		return outline.None, meaning{}
	case f.At(open-1).Text == "load" && f.At(open+1).Kind == outline.String:
		module, _, _ := f.At(open + 1).Inside()
		for _, b := range f.Bindings {
			if b.Token == f.ItemStart(i) {
				return i, f.bound(b, 0)
			}
		}
		return i, meaning{file: f.load(module)}
	case t.Kind == outline.String && f.At(i-2).Text == params.ClassKey:
		return i, meaning{class: f.classAt(i)}
	case f.At(i+1).Text == "=" && f.isCall(open):
		return i, f.keyword(i)
	}
	return i, f.infer(i, 0)
}

func (f *file) hover(offset int) *protocol.Hover {
	i, m := f.subject(offset)
	page := m.manual()
	if m.class != nil && (m.binding == nil || m.isDeclared()) {
		page.doc += "\n"
		for _, field := range m.class.Fields {
			page.doc += fmt.Sprintf("\n- `%s`: %s", fieldSignature(field), field.Doc)
		}
	}
	if page.signature != "" {
		page.doc = "```python\n" + page.signature + "\n```\n\n" + page.doc
	}
	if page.doc == "" {
		return nil
	}
	return &protocol.Hover{Contents: markdown(strings.TrimSpace(page.doc)), Range: new(f.rangeOf(i))}
}

func (f *file) definition(offset int) *protocol.Location {
	_, m := f.subject(offset)
	if m.field != nil {
		return f.fieldDefinition(m.field)
	}
	if m.file == nil {
		return nil
	}
	at := &protocol.Location{URI: f.in.uri(m.file.path)}
	if m.binding != nil {
		at.Range = m.file.rangeOf(m.binding.Token)
	}
	return at
}

func (m meaning) manual() manual {
	switch {
	case m.isDeclared():
		return manual{m.class.Name, m.class.Doc}
	case m.binding != nil:
		return m.file.manualOf(m.binding, m.typ)
	case m.file != nil:
		return manual{doc: m.file.Docstring(0)}
	case m.class != nil:
		return manual{m.class.Name, m.class.Doc}
	case m.field != nil:
		doc := fmt.Sprintf("%s\n\nTakes %s.", m.field.Doc, m.field.Type)
		if m.field.Required {
			doc += " Required."
		} else if m.field.Inherit {
			doc += " `None` means as the parent."
		}
		return manual{fieldSignature(m.field), doc}
	case m.method != "" && isNode(m.typ):
		return nodeMethods[m.method]
	}
	return manuals()[m.builtin]
}

func (m meaning) isDeclared() bool { return m.class != nil && m.class.Code != nil }

func fieldSignature(field *params.Field) string {
	if field.Required {
		return field.Name
	}
	return field.Name + " = " + params.Format(field.Default)
}

// manualOf shows a function's header and docstring, or a variable's definition.
func (f *file) manualOf(b *outline.Binding, t *params.Type) (page manual) {
	first, last := b.Token, max(b.Token, b.Value)
	switch b.Role {
	case outline.Function:
		first, last = b.Token-1, max(b.Token, f.At(b.Token+1).Match)
		page.doc = f.Docstring(last + 3) // after the colon and the newline
	case outline.LoopVariable:
		first = f.ItemStart(b.Token)
	case outline.Variable, outline.Parameter, outline.Loaded:
	}
	const maxLength = 400
	page.signature = f.Text[f.At(first).Start:f.At(last).End()]
	if len(page.signature) > maxLength {
		page.signature = strings.ToValidUTF8(page.signature[:maxLength], "") + " ..."
	}
	page.signature = strings.ReplaceAll(page.signature, "\r\n", "\n")
	if t != nil && t.Class != nil {
		page.doc = fmt.Sprintf("`%s`: %s", t.Class.Name, t.Class.Doc)
	}
	return page
}
