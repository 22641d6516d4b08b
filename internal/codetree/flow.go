package codetree

import (
	"slices"

	"go.starlark.net/syntax"

	"github.com/lingo/lingo/params"
)

// A use is a node as one call ran it. The frame is that call's, or nil if it is not known.
type use struct {
	node  *Node
	frame *params.Frame
}

// Site returns the keyword argument, call or statement that set a value at pos, or nil.
func (f *Forest) Site(pos params.Pos) *Node {
	t := f.Tree(pos.File)
	if t == nil {
		return nil
	}
	for n := range t.anchors[[2]int{pos.Line, pos.Col}].Upward() {
		switch n.syntax.(type) {
		case *syntax.CallExpr, syntax.Stmt:
			return n
		}
		if keywordOf(n.syntax) != "" {
			return n
		}
	}
	return nil
}

// Flow returns the code that the value which was set at o may depend on: its site,
// and then what that names, the nearest first.
func (f *Forest) Flow(o params.Origin) []*Node {
	return f.follow([]use{{f.Site(o.Pos), o.Stack}})
}

// Callers is like [Forest.Flow], from the calls that led to o.
func (f *Forest) Callers(o params.Origin) []*Node {
	var calls []use
	for frame := o.Stack; frame != nil && frame.Caller != nil; frame = frame.Caller {
		calls = append(calls, use{f.Site(frame.Caller.Pos), frame.Caller})
	}
	return f.follow(calls)
}

// Reach is like [Forest.Flow], from the definitions of a file's global.
func (f *Forest) Reach(file, global string) []*Node { return f.follow(f.definitions(file, global)) }

// Definition returns the statement that first binds a file's global, or nil.
func (f *Forest) Definition(file, global string) *Node {
	if all := f.definitions(file, global); len(all) > 0 {
		return all[0].node
	}
	return nil
}

func (f *Forest) definitions(file, global string) (uses []use) {
	if t := f.Tree(file); t != nil && t.globals[global] != nil {
		for _, write := range t.globals[global].writes {
			uses = append(uses, use{node: write})
		}
	}
	return uses
}

func (f *Forest) follow(queue []use) (found []*Node) {
	seen := map[*Node]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		u := queue[0]
		if u.node == nil || slices.ContainsFunc(slices.Collect(u.node.Upward()), func(n *Node) bool { return seen[n] }) {
			continue
		}
		seen[u.node], found = true, append(found, u.node)
		for n := range u.node.operands().All() {
			if n.variable != nil {
				queue = append(queue, f.sources(use{n, u.frame})...)
			}
		}
		for n := range u.node.Upward() {
			queue = append(queue, use{n.test(), u.frame})
		}
	}
	return found
}

// operands returns the part of n that it reads.
func (n *Node) operands() *Node {
	switch s := n.syntax.(type) {
	case *syntax.AssignStmt:
		if s.Op == syntax.EQ {
			return n.parts[1]
		}
	case *syntax.LoadStmt:
		return n.parts[0] // each name is followed where it is used
	}
	return n
}

// sources returns what may have given its value to the variable that u names.
func (f *Forest) sources(u use) (all []use) {
	v := u.node.variable
	if v.function == nil || v.function != u.node.function() {
		u.frame = nil
	}
	for _, write := range v.writes {
		switch s := write.syntax.(type) {
		case *syntax.LoadStmt:
			i := slices.IndexFunc(s.To, func(id *syntax.Ident) bool { return write.tree.variables[id] == v })
			all = append(all, use{node: write})
			if i >= 0 {
				all = append(all, f.definitions(write.tree.source.Loads[s.ModuleName()], s.From[i].Name)...)
			}
		case *syntax.ForStmt:
			all = append(all, use{write.parts[1], u.frame})
		default:
			if passed, _ := f.arguments(write, u.frame); len(passed) > 0 {
				all = append(all, passed...)
			} else {
				all = append(all, use{write, u.frame})
			}
		}
	}
	return all
}

// arguments returns what the frame's caller may have passed for a parameter, and whether
// it is sure of that. If it is sure of none, the parameter has its default.
func (f *Forest) arguments(param *Node, frame *params.Frame) (passed []use, sure bool) {
	if !param.isParameter() || frame == nil || frame.Caller == nil {
		return nil, false
	}
	call := f.Site(frame.Caller.Pos)
	if call == nil || call.label != "call" || call.parts[0].variable == nil { // a built-in made the call
		return nil, false
	}
	parameters := slices.DeleteFunc(slices.Clone(param.parent.parts), func(n *Node) bool { return !n.isParameter() })
	position, name := slices.Index(parameters, param), keywordOf(param.syntax)
	if id, ok := param.syntax.(*syntax.Ident); ok {
		name = id.Name
	}
	byPosition := !slices.ContainsFunc(parameters[:position], (*Node).isStarred)
	for i, arg := range call.parts[1:] {
		switch keyword := keywordOf(arg.syntax); {
		case arg.isStarred(), param.isStarred():
			passed = append(passed, use{arg, frame.Caller})
		case keyword == name, keyword == "" && byPosition && i == position:
			return []use{{arg, frame.Caller}}, true
		}
	}
	return passed, len(passed) == 0
}

func (n *Node) isStarred() bool { return n.label == "unary *" || n.label == "unary **" }

// Constant returns the assignment to a global whose value was set, as it is, at o, or else
// nil. Defaults says that the experiment function was called without arguments.
func (f *Forest) Constant(o params.Origin, defaults bool) (constant *Node) {
	seen := map[*Node]bool{}
	for u := (use{f.Site(o.Pos), o.Stack}); u.node != nil && !seen[u.node]; {
		seen[u.node] = true
		if u.node.label == "assign =" || keywordOf(u.node.syntax) != "" {
			u.node = u.node.parts[1]
		}
		if u = f.onlySource(u, defaults); u.node.assignsGlobal() {
			constant = u.node
		}
	}
	return constant
}

// onlySource returns what is sure to have given its value to the name that u is, if anything is.
func (f *Forest) onlySource(u use, defaults bool) use {
	v := u.node.variable
	if v == nil || len(v.writes) != 1 {
		return use{}
	}
	sources, write := f.sources(u), v.writes[0]
	if write.isParameter() {
		_, sure := f.arguments(write, u.frame)
		outermost := u.frame != nil && u.frame.Caller == nil
		if v.function == u.node.function() && (sure || defaults && outermost) {
			return sources[0]
		}
		return use{}
	}
	if _, isLoad := write.syntax.(*syntax.LoadStmt); isLoad {
		sources = sources[1:]
	}
	if len(sources) == 1 && sources[0].node.assignsName() {
		return sources[0]
	}
	return use{}
}

// Target returns the left side of an assignment.
func (n *Node) Target() *Node { return n.parts[0] }

func (n *Node) assignsName() bool {
	return n != nil && n.label == "assign =" && n.parts[0].variable != nil
}

func (n *Node) assignsGlobal() bool { return n.assignsName() && !n.parts[0].variable.local }
