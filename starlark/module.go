package starlark

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/lingo/lingo/library"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark/internal/guard"
	"github.com/lingo/lingo/starlark/internal/reword"
	"github.com/lingo/lingo/starlark/internal/source"
)

var dialect = syntax.FileOptions{Set: true, TopLevelControl: true, GlobalReassign: true}

const (
	maxLoadDepth = 100
	// syntaxSize is roughly what a byte of source takes once it is parsed.
	syntaxSize = 32
)

// A module is a file, or the expression in a flag.
type module struct {
	*source.File
	flag      string // as typed, if it is a flag
	dir       string // what its file names are relative to
	tree      *syntax.File
	calls     map[lineCol]callSite     // by opening parenthesis
	globals   starlark.StringDict      // nil until it has run
	classes   map[string]*params.Class // those that it has declared or loaded, by its names for them
	functions map[lineCol]definition   // nil until a class needs one
	outer     starlark.StringDict      // the globals of a file that a flag can see
	trace     *trace                   // nil for a flag, and without a survey
}

// load serves a load statement.
func (ev *evaluator) load(_ *starlark.Thread, name string) (starlark.StringDict, error) {
	globals, err := ev.globalsOf(name)
	ev.loading[len(ev.loading)-1].noteLoadedClasses(name, globals)
	return globals, err
}

// globalsOf runs a loaded file, unless it has run, and freezes its globals.
func (ev *evaluator) globalsOf(name string) (starlark.StringDict, error) {
	written, loader := name, ev.loading[len(ev.loading)-1]
	here := ev.here()
	name, err := source.Resolve(loader.Name, name)
	if err != nil {
		return nil, ev.unreadable(written, err)
	}
	path := ev.identity(name)
	defer func() {
		if m := ev.loaded[path]; m != nil && m.trace != nil {
			loader.trace.Loads[written] = m.Name
		}
	}()
	if m, ok := ev.loaded[path]; ok {
		if m.globals == nil {
			return nil, &params.Error{Origin: here, Msg: "the files load each other: " + ev.cycle(m)}
		}
		return m.globals, nil
	}
	if len(ev.loading) == maxLoadDepth {
		return nil, &params.Error{Origin: here, Msg: fmt.Sprintf("loads are nested more than %d files deep", maxLoadDepth)}
	}
	m, err := ev.exec(name, filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	for _, name := range m.globals.Keys() {
		if _, err := ev.guard.Weigh(m.globals[name]); err != nil {
			return nil, params.ErrorAt(m.definition(name), err)
		}
		m.globals[name].Freeze()
	}
	return m.globals, nil
}

// identity returns what all the names of one file have in common.
func (ev *evaluator) identity(name string) string {
	if library.Holds(name) {
		return name
	}
	return ev.absolute(name)
}

func (ev *evaluator) cycle(m *module) string {
	var names []string
	for _, link := range ev.loading[slices.Index(ev.loading, m):] {
		names = append(names, link.Name)
	}
	return strings.Join(append(names, m.Name), " -> ")
}

// exec reads and runs a file.
func (ev *evaluator) exec(name, dir string) (*module, error) {
	read, builtIn := ev.opts.ReadFile, library.Holds(name)
	if builtIn {
		read, dir = library.Read, ev.base
	}
	data, err := read(name)
	if err != nil {
		return nil, ev.unreadable(name, err)
	}
	file, err := source.Decode(name, data)
	if err != nil {
		return nil, err
	}
	m := &module{File: file, dir: dir, classes: map[string]*params.Class{}}
	own := !builtIn || name == ev.path
	if own {
		ev.files = append(ev.files, name)
	}
	if own && ev.opts.Survey != nil {
		m.trace = &trace{Source: Source{Name: name, Text: m.Text, Loads: map[string]string{}}}
		ev.traces = append(ev.traces, m.trace)
	}
	ev.loaded[ev.identity(name)] = m
	ev.loading = append(ev.loading, m)
	defer func() { ev.loading = ev.loading[:len(ev.loading)-1] }()
	if err := ev.guard.Charge(len(m.Text) * syntaxSize); err != nil {
		return nil, params.ErrorAt(fileOrigin(name), err)
	}
	if m.tree, err = dialect.Parse(name, m.Text, 0); err != nil {
		return nil, m.syntaxError(err)
	}
	return m, ev.runModule(m)
}

func (ev *evaluator) unreadable(name string, err error) error {
	reason := err
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		reason = pathErr.Err
	}
	if len(ev.loading) == 0 {
		return &params.Error{Origin: fileOrigin(name), Msg: reason.Error(), Err: err}
	}
	return &params.Error{Origin: ev.here(), Msg: fmt.Sprintf("cannot load %s: %v", name, reason), Err: err}
}

// runModule compiles and runs a parsed module.
func (ev *evaluator) runModule(m *module) error {
	ev.modules[m.Name] = m
	m.calls = map[lineCol]callSite{}
	used := starlark.StringDict{nameBuiltin: starlark.NewBuiltin(nameBuiltin, nameClass)}
	if m.trace != nil {
		used[probeBuiltin] = starlark.NewBuiltin(probeBuiltin, m.trace.notice)
		for _, s := range m.tree.Stmts {
			m.trace.probeBlocks(s)
		}
	}
	err := guard.Rewrite(m.tree, func(e syntax.Expr) {
		if m.trace != nil {
			m.trace.probeArms(e)
		}
		switch e := e.(type) {
		case *syntax.CallExpr:
			m.calls[lineColOf(e.Lparen)] = newCallSite(e)
		case *syntax.Literal:
			if text, ok := e.Value.(string); ok {
				e.Value = ev.writtenIn(m.dir, text)
			}
		}
	})
	if err != nil {
		return m.syntaxError(err)
	}
	m.tree.Stmts = announceGlobals(m.tree.Stmts)
	program, err := starlark.FileProgram(m.tree, func(name string) bool {
		if !used.Has(name) {
			if v := ev.predeclared(m, name); v != nil {
				used[name] = v
			}
		}
		return used.Has(name)
	})
	if list, ok := errors.AsType[resolve.ErrorList](err); ok {
		return ev.resolveErrors(m, list)
	} else if err != nil {
		return err
	}
	if m.trace != nil {
		m.trace.Compiled = true
	}
	m.globals, err = program.Init(ev.thread, used)
	return err
}

func (m *module) syntaxError(err error) error {
	syntaxErr, ok := errors.AsType[syntax.Error](err)
	if !ok {
		return err
	}
	e := reword.Syntax(m.File, syntaxErr)
	if m.flag != "" {
		e.Origin = params.Origin{Flag: m.flag}
	}
	return e
}

func (ev *evaluator) resolveErrors(m *module, list resolve.ErrorList) params.Errors {
	known := ev.predeclaredNames()
	syntax.Walk(m.tree, func(n syntax.Node) bool {
		if id, ok := n.(*syntax.Ident); ok {
			if b, ok := id.Binding.(*resolve.Binding); ok && b.First == id {
				known = append(known, id.Name)
			}
		}
		_, isWhile := n.(*syntax.WhileStmt) // which Walk does not know
		return !isWhile
	})
	slices.SortStableFunc(list, func(a, b resolve.Error) int { return lineColOf(a.Pos).compare(lineColOf(b.Pos)) })
	var errs params.Errors
	for _, e := range list[:min(len(list), maxErrors)] {
		msg := reword.Message(e.Msg)
		if rest, ok := strings.CutPrefix(e.Msg, "undefined: "); ok {
			name, _, _ := strings.Cut(rest, " ")
			msg = reword.Undefined(name, known)
		}
		errs = append(errs, &params.Error{Origin: m.origin(lineColOf(e.Pos)), Msg: msg})
	}
	return errs
}

// definition returns where a global is first bound.
func (m *module) definition(name string) params.Origin {
	for _, b := range m.tree.Module.(*resolve.Module).Globals {
		if b.First.Name == name {
			return m.origin(lineColOf(b.First.NamePos))
		}
	}
	return fileOrigin(m.Name)
}
