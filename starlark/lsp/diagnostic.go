package lsp

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"go.lsp.dev/protocol"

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

func errorDiagnostic(text string) protocol.Diagnostic {
	return protocol.Diagnostic{Severity: protocol.DiagnosticSeverityError, Source: protocol.NewOptional("lingo"), Message: protocol.String(text)}
}

// diagnose places each error in the file at path. One that lies in another file
// shows at the call or the load that leads there.
func (w *workspace) diagnose(path string, errs params.Errors) (all []protocol.Diagnostic) {
	for _, e := range errs {
		if errors.Is(e, starlark.ErrNoExperiment) || errors.Is(e, starlark.ErrTemplate) {
			continue
		}
		text := e.Msg
		if e.Path != "" {
			text = e.Path + ": " + e.Msg
		}
		trail := trailOf(e.Origin, text)
		if len(trail) > 0 && filepath.Clean(trail[0].File) != path {
			where := trail[0].Pos
			if name, err := filepath.Rel(filepath.Dir(path), where.File); err == nil {
				where.File = filepath.ToSlash(name)
			}
			text = fmt.Sprintf("%s: %s", where, text)
		}
		d, placed := errorDiagnostic(text), false
		if e.Warning {
			d.Severity = protocol.DiagnosticSeverityWarning
		}
		for _, step := range trail {
			name := filepath.Clean(step.File)
			if name == path && !placed {
				d.Range, placed = w.rangeAt(step.Pos), step.Line > 0
			} else {
				at := protocol.Location{URI: w.uri(name), Range: w.rangeAt(step.Pos)}
				d.RelatedInformation = append(d.RelatedInformation, protocol.DiagnosticRelatedInformation{Location: at, Message: step.note})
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
func (w *workspace) entrance(path, target string) protocol.Range {
	f := w.open(path)
	if f == nil {
		return protocol.Range{}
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
	return protocol.Range{}
}

// rangeAt returns the range of the token at pos.
func (w *workspace) rangeAt(pos params.Pos) protocol.Range {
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
	r.Start.Line = uint32(max(pos.Line-1, 0))
	r.End.Line = r.Start.Line
	return r
}
