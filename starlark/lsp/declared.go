package lsp

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"go.lsp.dev/protocol"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/starlark"
	"github.com/lingo/lingo/starlark/internal/outline"
)

// hasty are the limits of an evaluation that the user is waiting for.
var hasty = starlark.Limits{Steps: 1_000_000, Memory: 64 << 20, Time: time.Second}

// declared returns the classes that the file and those that it loads declare.
// Only running it can tell, since a function may make one.
func (f *file) declared() []*params.Class {
	if !f.evaluated {
		f.evaluated = true
		if f.mayDeclare(map[*file]bool{}) {
			f.classes = f.evaluate()
		}
	}
	return f.classes
}

func (f *file) mayDeclare(seen map[*file]bool) bool {
	if f == nil || seen[f] {
		return false
	}
	seen[f] = true
	return slices.ContainsFunc(starlark.Kinds(), func(k starlark.Kind) bool { return strings.Contains(f.Text, k.Name+"(") }) ||
		slices.ContainsFunc(f.Loads, func(l outline.Load) bool { return f.load(l.Module).mayDeclare(seen) })
}

// evaluate does without what is half typed: first the line of the error, and
// then all from its statement on.
func (f *file) evaluate() (best []*params.Class) {
	const attempts = 5
	lines := strings.Split(f.withoutLooseDots(), "\n")
	for attempt := range attempts {
		text := strings.Join(lines, "\n")
		classes, err := starlark.Classes(f.path, starlark.Options{Limits: hasty, ReadFile: func(name string) ([]byte, error) {
			if filepath.Clean(name) == f.path {
				return []byte(text), nil
			}
			return f.in.read(name)
		}})
		if len(classes) > len(best) {
			best = classes
		}
		e, failed := errors.AsType[*params.Error](err)
		if !failed || len(classes) > 0 || filepath.Clean(e.Origin.Pos.File) != f.path || e.Origin.Pos.Line == 0 || len(lines) == 0 {
			break
		}
		i := min(e.Origin.Pos.Line, len(lines)) - 1
		if attempt == 0 {
			lines[i] = strings.TrimSuffix(lines[i], strings.TrimLeft(lines[i], " \t")) + "pass"
			continue
		}
		for i > 0 && strings.IndexFunc(lines[i], func(r rune) bool { return r == '_' || unicode.IsLetter(r) }) != 0 {
			i--
		}
		lines = lines[:i]
	}
	return best
}

// withoutLooseDots returns the text with a name after each dot that lacks one.
func (f *file) withoutLooseDots() string {
	text := f.Text
	for i, t := range slices.Backward(f.Tokens) {
		if t.Text == "." && f.At(i+1).Kind != outline.Name {
			text = text[:t.End()] + "_" + text[t.End():]
		}
	}
	return text
}

// declaredClass returns the declared class of that name, or nil. Of several, the
// last is the nearest to the file.
func (f *file) declaredClass(name string) *params.Class {
	for _, c := range slices.Backward(f.declared()) {
		if c.Name == name {
			return c
		}
	}
	return nil
}

// receiver returns the class whose function has b as its first parameter, or nil.
func (f *file) receiver(b *outline.Binding) *params.Class {
	open := f.At(b.Token).Parent
	if b.Token != open+1 || f.At(open-2).Text != "def" {
		return nil
	}
	for _, c := range f.declared() {
		if def := c.Code.FunctionOrigin.Pos; filepath.Clean(def.File) == f.path && def.Line == int(f.rangeOf(open-2).Start.Line)+1 {
			return c
		}
	}
	return nil
}

// fieldDefinition returns where a declared field is named, or nil.
func (f *file) fieldDefinition(field *params.Field) *protocol.Location {
	var pos params.Pos
	for _, evaluated := range f.in.outlines {
		for _, c := range evaluated.classes {
			if base, _ := registry.Base(c.Code.Kind); base.Field(field.Name) != field && slices.Contains(c.Fields, field) {
				pos = c.Code.Origin.Pos
			}
		}
	}
	if pos.File == "" {
		return nil
	}
	home := f.in.open(filepath.Clean(pos.File))
	if home == nil {
		return nil
	}
	at := &protocol.Location{URI: home.in.uri(home.path), Range: home.in.rangeAt(pos)}
	for j, t := range home.Tokens {
		if t.Kind == outline.String && home.At(j+1).Text == ":" && strings.Trim(t.Text, `"'`) == field.Name && int(home.rangeOf(j).Start.Line)+1 >= pos.Line {
			at.Range = home.rangeOf(j)
			break
		}
	}
	return at
}
