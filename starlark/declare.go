package starlark

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/lingo/lingo/internal/reserved"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
)

// A declaration is the evaluator's side of a declared class.
type declaration struct {
	ev     *evaluator
	class  *params.Class
	kind   Kind
	fields []*params.Field // the class's, without its base params
	fn     *starlark.Function
	named  params.Origin // the assignment that named it; zero until then
}

func (d *declaration) String() string { return d.fn.Name() }

// declarationOf returns nil for a built-in class.
func declarationOf(c *params.Class) *declaration {
	if c.Code == nil {
		return nil
	}
	d, _ := c.Code.Function.(*declaration)
	return d
}

// declare is layer(doc = "...", fields = {...}, forward = f), and the like.
func (k Kind) declare(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	ev := evaluatorOf(thread)
	base, ok := registry.Base(k.Name)
	if !ok {
		return nil, fmt.Errorf("internal error: a %s has no adapter", k.Name)
	}
	if len(ev.loading) == 0 {
		return nil, k.unassigned(ev.here())
	}
	var doc string
	var fn starlark.Value
	fields := new(starlark.Dict)
	if err := starlark.UnpackArgs(k.Name, args, kwargs, "doc?", &doc, "fields?", &fields, k.Function+"?", &fn); err != nil {
		return nil, err
	}
	if fn == nil {
		return nil, fmt.Errorf("a %s needs %s = a function of (%s)", k.Name, k.Function, strings.Join(k.Params, ", "))
	}
	err := ev.pay(fields)
	if err != nil {
		return nil, err
	}
	d := &declaration{ev: ev, kind: k}
	if d.fn, err = k.function(fn); err != nil {
		return nil, ev.badArgument(k.Function, err)
	}
	if d.fields, err = k.fields(fields, base); err != nil {
		return nil, ev.badArgument("fields", err)
	}
	// A field replaces a base param of its name, which came after the first release.
	kept := slices.DeleteFunc(slices.Clone(base.Fields), func(f *params.Field) bool {
		return slices.ContainsFunc(d.fields, func(own *params.Field) bool { return own.Name == f.Name })
	})
	def := d.fn.Position()
	d.class = &params.Class{
		Name: k.Name, Doc: doc, Families: base.Families, Fields: slices.Concat(kept, d.fields),
		Code: &params.Code{Kind: k.Name, Origin: ev.here(), FunctionOrigin: ev.modules[def.Filename()].origin(lineColOf(def)), Function: d},
	}
	ev.declared = append(ev.declared, d)
	return class{d.class}, nil
}

func (k Kind) unassigned(o params.Origin) *params.Error {
	return &params.Error{Origin: o, Msg: fmt.Sprintf(
		"this %s has no name; assign it to a global at the top level of a file, as in Mine = %[1]s(...)", k.Name)}
}

// function checks that x can be called as the function of a class.
func (k Kind) function(x starlark.Value) (*starlark.Function, error) {
	want := fmt.Sprintf("want a function of (%s)", strings.Join(k.Params, ", "))
	fn, ok := x.(*starlark.Function)
	if !ok {
		return nil, fmt.Errorf("got %s, %s, made with def or lambda", describe(x), want)
	}
	names := parameterNames(fn)
	positional := len(names) - fn.NumKwonlyParams()
	fits := positional >= len(k.Params) || fn.HasVarargs()
	for i := min(positional, len(k.Params)); i < len(names); i++ {
		fits = fits && (k.MoreParams || fn.ParamDefault(i) != nil)
	}
	if !fits {
		return nil, fmt.Errorf("%s takes (%s), %s", fn.Name(), strings.Join(names, ", "), want)
	}
	return fn, nil
}

func (k Kind) fields(entries *starlark.Dict, base *params.Class) ([]*params.Field, error) {
	var fields []*params.Field
	for key, x := range entries.Entries() {
		name, _ := starlark.AsString(key)
		f, ok := x.(*field)
		switch {
		case !params.IsIdentifier(name):
			return nil, fmt.Errorf("got %s as a name, want a word that is no keyword, such as \"hidden\"", describe(key))
		case name == params.ClassKey || base.Field(name) != nil && reserved.Param(name):
			return nil, fmt.Errorf("every %s has %q already; choose another name", k.Name, name)
		case !ok:
			return nil, fmt.Errorf("got %s for %q, want a field, such as field(int, default = 1)", describe(x), name)
		}
		named := f.Field
		named.Name = name
		fields = append(fields, &named)
	}
	return fields, nil
}

// nameBuiltin cannot be spelled in a file.
const nameBuiltin = "$name"

// announceGlobals follows each assignment to a global with a call of nameClass.
func announceGlobals(stmts []syntax.Stmt) []syntax.Stmt {
	var out []syntax.Stmt
	for _, s := range stmts {
		out = append(out, s)
		switch s := s.(type) {
		case *syntax.IfStmt:
			s.True, s.False = announceGlobals(s.True), announceGlobals(s.False)
		case *syntax.ForStmt:
			s.Body = announceGlobals(s.Body)
		case *syntax.AssignStmt:
			if s.Op == syntax.EQ {
				out = append(out, announcements(s.LHS)...)
			}
		}
	}
	return out
}

func announcements(target syntax.Expr) []syntax.Stmt {
	var parts []syntax.Expr
	switch target := target.(type) {
	case *syntax.Ident:
		pos := target.NamePos
		args := []syntax.Expr{&syntax.Literal{Token: syntax.STRING, TokenPos: pos, Value: target.Name}, &syntax.Ident{NamePos: pos, Name: target.Name}}
		return []syntax.Stmt{&syntax.ExprStmt{X: &syntax.CallExpr{Fn: &syntax.Ident{NamePos: pos, Name: nameBuiltin}, Lparen: pos, Args: args, Rparen: pos}}}
	case *syntax.ParenExpr:
		parts = []syntax.Expr{target.X}
	case *syntax.TupleExpr:
		parts = target.List
	case *syntax.ListExpr:
		parts = target.List
	}
	var calls []syntax.Stmt
	for _, part := range parts {
		calls = append(calls, announcements(part)...)
	}
	return calls
}

// nameClass gives a class the name of the first global that it is assigned to.
func nameClass(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	c, ok := args[1].(class)
	if !ok || c.c.Code == nil {
		return starlark.None, nil
	}
	ev, d, name := evaluatorOf(thread), declarationOf(c.c), string(args[0].(starlark.String))
	if !d.named.IsZero() {
		return starlark.None, nil
	}
	if name == experimentName {
		return nil, errors.New("a class cannot be named experiment; that is the name of the task to train")
	}
	c.c.Name, d.named = name, ev.here()
	ev.loading[len(ev.loading)-1].classes[name] = c.c
	return starlark.None, nil
}

// noteLoadedClasses makes the classes that m loads from another file known in it by name.
func (m *module) noteLoadedClasses(file string, globals starlark.StringDict) {
	for _, s := range m.tree.Stmts {
		load, ok := s.(*syntax.LoadStmt)
		if !ok || load.ModuleName() != file {
			continue
		}
		for i, from := range load.From {
			if c, ok := globals[from.Name].(class); ok {
				m.classes[load.To[i].Name] = c.c
			}
		}
	}
}

// unnamed reports the first class that was never assigned to a global.
func (ev *evaluator) unnamed() error {
	for _, d := range ev.declared {
		if d.named.IsZero() {
			return d.kind.unassigned(d.class.Code.Origin)
		}
	}
	return nil
}

// declaredClasses returns the classes that the files have declared and named.
func (ev *evaluator) declaredClasses() []*params.Class {
	var classes []*params.Class
	for _, d := range ev.declared {
		if !d.named.IsZero() {
			classes = append(classes, d.class)
		}
	}
	return classes
}
