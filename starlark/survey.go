package starlark

import (
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// A Survey is what an evaluation found out about its files, even if it then failed.
type Survey struct {
	// Sources are the files that were read, the main one first.
	Sources []*Source
	// Parameters are the named ones of the experiment function, with their defaults.
	Parameters []Argument
	// AnyArgument means that the function has **kwargs.
	AnyArgument bool
	// Variants are the calls of it that the file lists.
	Variants []Variant
}

// A Source is a file, and which parts of it ran.
type Source struct {
	Name, Text string
	// Compiled means that its syntax is sound and its names are defined.
	Compiled bool
	// Loads gives the name of the Source for each module that it has loaded.
	Loads map[string]string

	unrun []span
}

// A span is the first and last position of some code.
type span struct{ from, to lineCol }

func spanOf(n syntax.Node) span {
	from, to := n.Span()
	return span{lineColOf(from), lineColOf(to)}
}

func (s span) holds(at lineCol) bool { return s.from.compare(at) <= 0 && at.compare(s.to) < 0 }

// Ran reports whether the code at a position ran. That of a class which the
// experiment uses counts as run, since it is part of the result.
func (s *Source) Ran(line, col int) bool {
	return s.Compiled && !slices.ContainsFunc(s.unrun, func(sp span) bool { return sp.holds(lineCol{int32(line), int32(col)}) })
}

// A trace finds out which parts of a module run. It adds a call of probeBuiltin to each
// part that may not: a statement in a block, an arm of a condition, or a lambda's body.
type trace struct {
	Source
	probes []span
	hit    []bool
	sealed []span // the functions of the classes that the experiment uses
}

// probeBuiltin cannot be spelled in a file.
const probeBuiltin = "$probe"

func (t *trace) probe(n syntax.Node, pos syntax.Position, args ...syntax.Expr) syntax.Expr {
	number := &syntax.Literal{Token: syntax.INT, TokenPos: pos, Value: int64(len(t.probes))}
	t.probes, t.hit = append(t.probes, spanOf(n)), append(t.hit, false)
	return &syntax.CallExpr{Fn: &syntax.Ident{NamePos: pos, Name: probeBuiltin}, Lparen: pos, Args: append([]syntax.Expr{number}, args...), Rparen: pos}
}

// probeBlocks probes the blocks within a statement.
func (t *trace) probeBlocks(s syntax.Stmt) {
	switch s := s.(type) {
	case *syntax.DefStmt:
		s.Body = t.probeEach(s.Body)
	case *syntax.ForStmt:
		s.Body = t.probeEach(s.Body)
	case *syntax.IfStmt:
		s.True, s.False = t.probeEach(s.True), t.probeEach(s.False)
	}
}

func (t *trace) probeEach(block []syntax.Stmt) (probed []syntax.Stmt) {
	for _, s := range block {
		probed = append(probed, &syntax.ExprStmt{X: t.probe(s, syntax.Start(s))}, s)
		t.probeBlocks(s)
	}
	return probed
}

// probeArms probes the operands of an expression that it may leave out.
func (t *trace) probeArms(e syntax.Expr) {
	switch e := e.(type) {
	case *syntax.CondExpr:
		e.True, e.False = t.probe(e.True, e.If, e.True), t.probe(e.False, e.ElsePos, e.False)
	case *syntax.LambdaExpr:
		e.Body = t.probe(e.Body, e.Lambda, e.Body)
	case *syntax.BinaryExpr:
		if e.Op == syntax.AND || e.Op == syntax.OR {
			e.Y = t.probe(e.Y, e.OpPos, e.Y)
		}
	}
}

// notice is probeBuiltin. It returns its last argument, and refunds its steps, so that
// a config which is within the limit stays so.
func (t *trace) notice(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	const steps = 4
	number, _ := args[0].(starlark.Int).Int64()
	t.hit[number] = true
	thread.Steps -= min(thread.Steps, steps)
	return args[len(args)-1], nil
}

// survey completes what the evaluation has noted.
func (ev *evaluator) survey() Survey {
	s := ev.surveyed
	for _, t := range ev.traces {
		source := t.Source
		for i, probe := range t.probes {
			if !t.hit[i] && !slices.ContainsFunc(t.sealed, func(s span) bool { return s.holds(probe.from) }) {
				source.unrun = append(source.unrun, probe)
			}
		}
		s.Sources = append(s.Sources, &source)
	}
	return s
}
