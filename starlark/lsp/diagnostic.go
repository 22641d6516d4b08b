package lsp

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark"
	"github.com/lingo/lingo/starlark/internal/outline"
)

func flatten(err error) params.Errors {
	if errs, ok := errors.AsType[params.Errors](err); ok || err == nil {
		return errs
	}
	return params.Errors{params.ErrorAt(params.Origin{}, err)}
}

// diagnose places each error in the file at path. One that lies in another file
// shows at the call or the load that leads there.
func (w *workspace) diagnose(path string, errs params.Errors) (all []diagnostic) {
	for _, e := range errs {
		if errors.Is(e, starlark.ErrNoExperiment) || errors.Is(e, starlark.ErrTemplate) {
			continue
		}
		d := diagnostic{Severity: severityError, Source: "lingo", Message: e.Msg}
		if e.Warning {
			d.Severity = severityWarning
		}
		if e.Path != "" {
			d.Message = e.Path + ": " + e.Msg
		}
		trail := trailOf(e.Origin, d.Message)
		if len(trail) > 0 && filepath.Clean(trail[0].File) != path {
			where := trail[0].Pos
			if name, err := filepath.Rel(filepath.Dir(path), where.File); err == nil {
				where.File = filepath.ToSlash(name)
			}
			d.Message = fmt.Sprintf("%s: %s", where, d.Message)
		}
		placed := false
		for _, step := range trail {
			name := filepath.Clean(step.File)
			if name == path && !placed {
				d.Range, placed = w.rangeAt(step.Pos), step.Line > 0
			} else {
				d.Related = append(d.Related, related{location{w.uri(name), w.rangeAt(step.Pos)}, step.note})
			}
		}
		if !placed {
			d.Range = w.entrance(path, filepath.Clean(e.Origin.Pos.File))
		}
		all = append(all, d)
	}
	return all
}

type step struct {
	params.Pos
	note string
}

// trailOf returns where an error is, and then its callers.
func trailOf(o params.Origin, message string) (trail []step) {
	if o.Pos.File != "" {
		trail = append(trail, step{o.Pos, message})
	}
	for f := o.Stack; f != nil && f.Caller != nil; f = f.Caller {
		note := "loaded from here"
		if f.Func != "" {
			note = f.Func + " is called from here"
		}
		trail = append(trail, step{f.Caller.Pos, note})
	}
	return trail
}

// entrance returns the load in one file that leads to another; failing that,
// where the first defines its experiment, or its start.
func (w *workspace) entrance(path, target string) textRange {
	f := w.open(path)
	if f == nil {
		return textRange{}
	}
	seen := map[*file]bool{f: true}
	for _, l := range f.Loads {
		if target != path && f.leadsTo(l, target, seen) {
			return f.rangeOf(l.Token)
		}
	}
	if b := f.Export("experiment"); b != nil {
		return f.rangeOf(b.Token)
	}
	return textRange{}
}

// rangeAt returns the range of the token at pos.
func (w *workspace) rangeAt(pos params.Pos) textRange {
	const byteOrderMark = "\ufeff"
	runes := []rune(pos.Text)
	col := min(max(pos.Col-1, 0), len(runes))
	before, after := string(runes[:col]), string(runes[col:])
	if pos.Line == 1 && strings.HasPrefix(w.Buffers[filepath.Clean(pos.File)].Text, byteOrderMark) {
		before = byteOrderMark + before
	}
	width := outline.Width(after)
	if strings.HasPrefix(after, ".") { // p.name = x is located at its dot
		width += outline.Width(after[1:])
	}
	r := rangeOf(before+after, len(before), len(before)+width)
	r.Start.Line, r.End.Line = max(pos.Line-1, 0), max(pos.Line-1, 0)
	return r
}
