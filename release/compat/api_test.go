package compat

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

const module = "github.com/lingo/lingo/"

// An api writes the public packages as the source of one package. apidiff
// compares a type of another package by its path and name alone, so it would
// refuse a move and miss a lost field. Here runtime.Open is Runtime_Open, and
// each internal type that a program can reach is an unexported type, which
// apidiff compares by its fields and methods.
type api struct {
	declarations map[string]string         // by name
	packages     map[string]*types.Package // all that are mentioned, by path
}

var (
	qualified  = regexp.MustCompile(`«(.*?)»\.(\w+)`)
	notInNames = regexp.MustCompile(`\W`)
)

func isPublic(path string) bool { return !slices.Contains(strings.Split(path, "/"), "internal") }

// spell writes a type, and declares those of lingo's that it mentions.
func (a *api) spell(t types.Type) string {
	text := types.TypeString(t, func(p *types.Package) string {
		a.packages[p.Path()] = p
		return "«" + p.Path() + "»"
	})
	return qualified.ReplaceAllStringFunc(text, func(match string) string {
		parts := qualified.FindStringSubmatch(match)
		if !strings.HasPrefix(parts[1], module) {
			return notInNames.ReplaceAllString(parts[1], "_") + "." + parts[2]
		}
		return a.declare(a.packages[parts[1]].Scope().Lookup(parts[2]))
	})
}

// declare writes an object, unless that is done, and returns its name.
func (a *api) declare(obj types.Object) string {
	name := notInNames.ReplaceAllString(strings.TrimPrefix(obj.Pkg().Path(), module), "_") + "_" + obj.Name()
	if obj.Exported() && isPublic(obj.Pkg().Path()) {
		name = strings.ToUpper(name[:1]) + name[1:]
	}
	if _, ok := a.declarations[name]; ok {
		return name
	}
	a.declarations[name] = "" // a type may mention itself
	var text string
	switch obj := obj.(type) {
	case *types.Const:
		typ := a.spell(obj.Type())
		if strings.HasPrefix(typ, "untyped ") {
			typ = ""
		}
		text = fmt.Sprintf("const %s %s = %s\n", name, typ, obj.Val().ExactString())
	case *types.Var:
		text = fmt.Sprintf("var %s %s\n", name, a.spell(obj.Type()))
	case *types.Func:
		text = fmt.Sprintf("func %s%s { panic(0) }\n", name, a.signature(obj))
	case *types.TypeName:
		if obj.IsAlias() {
			text = fmt.Sprintf("type %s = %s\n", name, a.spell(types.Unalias(obj.Type())))
		} else {
			text = a.named(name, obj.Type().(*types.Named))
		}
	}
	a.declarations[name] = text
	return name
}

func (a *api) signature(f *types.Func) string { return strings.TrimPrefix(a.spell(f.Type()), "func") }

func (a *api) named(name string, t *types.Named) string {
	var b strings.Builder
	switch u := t.Underlying().(type) {
	case *types.Interface:
		fmt.Fprintf(&b, "type %s interface {\n", name)
		for m := range u.Methods() {
			if m.Exported() {
				fmt.Fprintf(&b, "\t%s%s\n", m.Name(), a.signature(m))
			} else {
				fmt.Fprintf(&b, "\t%s()\n", m.Name())
			}
		}
		return b.String() + "}\n"
	case *types.Struct:
		own, promoted := a.fields(t, u)
		if !types.Comparable(t) {
			own += "\t_ []int // not comparable\n"
		}
		if promoted != "" {
			own += "\tpromoted_" + name + "\n"
			fmt.Fprintf(&b, "type promoted_%s struct {\n%s}\n", name, promoted)
		}
		fmt.Fprintf(&b, "type %s struct {\n%s}\n", name, own)
	default:
		fmt.Fprintf(&b, "type %s %s\n", name, a.spell(u))
	}
	onValue := types.NewMethodSet(t)
	for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if m := selection.Obj().(*types.Func); m.Exported() {
			receiver := name
			if onValue.Lookup(nil, m.Name()) == nil {
				receiver = "*" + name
			}
			fmt.Fprintf(&b, "func (%s) %s%s { panic(0) }\n", receiver, m.Name(), a.signature(m))
		}
	}
	return b.String()
}

// fields writes the exported fields that t declares, and those that it embeds.
func (a *api) fields(t types.Type, s *types.Struct) (own, promoted string) {
	for todo, seen := []*types.Struct{s}, 0; seen < len(todo); seen++ {
		for f := range todo[seen].Fields() {
			if found, _, _ := types.LookupFieldOrMethod(t, true, nil, f.Name()); f.Exported() && found == f {
				line := fmt.Sprintf("\t%s %s\n", f.Name(), a.spell(f.Type()))
				if seen == 0 {
					own += line
				} else {
					promoted += line
				}
			}
			inner := f.Type()
			if pointer, ok := inner.(*types.Pointer); ok {
				inner = pointer.Elem()
			}
			if embedded, ok := inner.Underlying().(*types.Struct); ok && f.Embedded() && !slices.Contains(todo, embedded) {
				todo = append(todo, embedded)
			}
		}
	}
	return own, promoted
}

func (a *api) source() string {
	var b strings.Builder
	b.WriteString("package api\n\n")
	for _, path := range slices.Sorted(maps.Keys(a.packages)) {
		if !strings.HasPrefix(path, module) {
			fmt.Fprintf(&b, "import %s %q\n", notInNames.ReplaceAllString(path, "_"), path)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.declarations)) {
		b.WriteString("\n" + a.declarations[name])
	}
	return b.String()
}

// Import implements types.Importer.
func (a *api) Import(path string) (*types.Package, error) {
	p := a.packages[path]
	if p == nil {
		return nil, fmt.Errorf("the API no longer mentions %s", path)
	}
	p.MarkComplete()
	return p, nil
}

// breaks returns the incompatible changes from one source to the other.
func (a *api) breaks(t *testing.T, old, current string) (messages []string) {
	t.Helper()
	check := func(source string) *types.Package {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "api.txt", source, 0)
		must(t, err)
		p, err := (&types.Config{Importer: a}).Check("api", files, []*ast.File{file}, nil)
		must(t, err)
		return p
	}
	for _, change := range apidiff.Changes(check(old), check(current)).Changes {
		// ir shows only in graph.Root's argument, which no program can make.
		if !change.Compatible && !strings.HasPrefix(strings.TrimLeft(change.Message, "(*"), "runtime_internal_ir_") {
			messages = append(messages, change.Message)
		}
	}
	return messages
}

func currentAPI(t *testing.T) *api {
	t.Helper()
	// go test caches a result until a folder that the test itself has read changes.
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name == ".git" {
			return fs.SkipDir
		}
		return err
	}))
	loaded, err := packages.Load(&packages.Config{Dir: root, Mode: packages.NeedName | packages.NeedTypes},
		"./cmd/lingo/cli", "./experiments", "./params", "./registry", "./runtime/...", "./starlark/...")
	must(t, err)
	a := &api{declarations: map[string]string{}, packages: map[string]*types.Package{}}
	for _, p := range loaded {
		if !isPublic(p.PkgPath) {
			continue
		}
		if len(p.Errors) > 0 {
			t.Fatal(p.Errors)
		}
		for _, name := range p.Types.Scope().Names() {
			if obj := p.Types.Scope().Lookup(name); obj.Exported() {
				a.declare(obj)
			}
		}
	}
	return a
}

func TestGoAPIIsKept(t *testing.T) {
	a := currentAPI(t)
	current := a.source()
	old := released(t, "api.txt", current)
	for _, message := range a.breaks(t, old, current) {
		t.Error(message)
	}

	// Each of these makes the release promise something that lingo does not have.
	for _, planted := range [][3]string{
		{"func Runtime_Open(", "func Runtime_OpenOld(", "Runtime_OpenOld: removed"},
		{"type runtime_internal_engine_Footprint struct {", "type runtime_internal_engine_Footprint struct {\n\tLost int", "Lost: removed"},
		{"func (*Runtime_Experiment) Tasks() []string", "func (*Runtime_Experiment) Tasks() []int", "Tasks: changed"},
		{"\tInputLimits() Runtime_input_Limits\n", "", "InputLimits: added"},
	} {
		got := strings.Join(a.breaks(t, strings.Replace(old, planted[0], planted[1], 1), current), "\n")
		if !strings.Contains(got, planted[2]) {
			t.Errorf("the guard missed %q, and said only: %s", planted[2], got)
		}
	}
}
