package starlark

import (
	"cmp"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/lingo/lingo/params"
)

// maxFrames is how many of the innermost calls an origin keeps.
const maxFrames = 16

type lineCol struct{ line, col int32 }

func lineColOf(pos syntax.Position) lineCol { return lineCol{pos.Line, pos.Col} }

func (a lineCol) compare(b lineCol) int {
	return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.col, b.col))
}

// A callSite holds the positions within a call. The interpreter knows only that
// of the parenthesis.
type callSite struct {
	callee   lineCol
	keywords []*syntax.Ident
}

func newCallSite(call *syntax.CallExpr) callSite {
	site := callSite{callee: lineColOf(call.Lparen)}
	switch fn := call.Fn.(type) {
	case *syntax.Ident:
		site.callee = lineColOf(fn.NamePos)
	case *syntax.DotExpr:
		site.callee = lineColOf(fn.Name.NamePos)
	}
	for _, arg := range call.Args {
		if keyword, ok := arg.(*syntax.BinaryExpr); ok && keyword.Op == syntax.EQ {
			site.keywords = append(site.keywords, keyword.X.(*syntax.Ident))
		}
	}
	return site
}

// keyword narrows o, the origin of the call, to one of its keyword arguments.
func (site callSite) keyword(m *module, o params.Origin, name string) params.Origin {
	i := slices.IndexFunc(site.keywords, func(id *syntax.Ident) bool { return id.Name == name })
	if i >= 0 {
		o.Pos = m.origin(lineColOf(site.keywords[i].NamePos)).Pos
	}
	return o
}

func (m *module) origin(at lineCol) params.Origin {
	if m.flag != "" {
		return params.Origin{Flag: m.flag}
	}
	return params.Origin{Pos: m.Pos(int(at.line), int(at.col))}
}

// here returns the origin of what the thread is doing. Each result is unique,
// since it has a new Stack.
func (ev *evaluator) here() params.Origin {
	return ev.originOf(ev.thread.CallStackDepth(), ev.thread.CallFrame)
}

// originOf returns the origin of a call stack whose frame 0 is the innermost.
func (ev *evaluator) originOf(depth int, frame func(int) starlark.CallFrame) params.Origin {
	var o params.Origin
	next, kept := &o.Stack, 0
	for i := 0; i < depth && kept < maxFrames; i++ {
		f := frame(i)
		m, ok := ev.modules[f.Pos.Filename()]
		if !ok {
			continue // a builtin
		}
		at := lineColOf(f.Pos)
		if site, ok := m.calls[at]; ok {
			at = site.callee
		}
		where := m.origin(at)
		if kept == 0 {
			o.Pos, o.Flag = where.Pos, where.Flag
		} else if m.flag != "" {
			break
		}
		if f.Name == "<toplevel>" {
			f.Name = ""
		}
		*next = &params.Frame{Func: f.Name, Pos: where.Pos}
		next, kept = &(*next).Caller, kept+1
	}
	return o
}

// running returns the module whose code the thread is in, and the call that it
// is making, if any.
func (ev *evaluator) running() (*module, callSite) {
	for i := range ev.thread.CallStackDepth() {
		pos := ev.thread.CallFrame(i).Pos
		if m, ok := ev.modules[pos.Filename()]; ok {
			return m, m.calls[lineColOf(pos)]
		}
	}
	return nil, callSite{}
}
