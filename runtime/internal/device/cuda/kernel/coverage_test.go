package kernel

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	cpukernel "github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// functions returns the functions and methods of a package in runtime/internal.
func functions(t *testing.T, pkg string) (found []*ast.FuncDecl) {
	t.Helper()
	dir := filepath.Join("..", "..", "..", pkg)
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), ".go") || strings.HasSuffix(e.Name(), "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, e.Name()), nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok {
				found = append(found, f)
			}
		}
	}
	return found
}

func typeName(e ast.Expr) string { return strings.TrimPrefix(types.ExprString(e), "*") }

// opsOf returns the types of a package that implement ir.Op.
func opsOf(t *testing.T, pkg string) (ops []string) {
	for _, f := range functions(t, pkg) {
		if f.Recv != nil && f.Name.Name == "Infer" {
			ops = append(ops, path.Base(pkg)+"."+typeName(f.Recv.List[0].Type))
		}
	}
	return ops
}

// casesOf returns what the switches in a function have a case for.
func casesOf(t *testing.T, pkg, function string) (cases []string) {
	for _, f := range functions(t, pkg) {
		if f.Name.Name != function {
			continue
		}
		for n := range ast.Preorder(f) {
			if clause, ok := n.(*ast.CaseClause); ok {
				for _, e := range clause.List {
					cases = append(cases, typeName(e))
				}
			}
		}
	}
	return cases
}

func TestEveryOpRunsOnBothDevices(t *testing.T) {
	neverLaunched := slices.Concat(casesOf(t, "compile/plan", "isWork"), casesOf(t, "compile/plan", "isElementwise"), casesOf(t, "compile/plan", "isNorm"))
	ops := slices.DeleteFunc(append(opsOf(t, "compile/ir"), opsOf(t, "compile/plan")...), func(op string) bool {
		return slices.Contains(neverLaunched, op)
	})
	for _, device := range []struct{ pkg, function string }{{"device/cpu", "bind"}, {"device/cuda/kernel", "lower"}} {
		cases := casesOf(t, device.pkg, device.function)
		for _, op := range ops {
			if !slices.Contains(cases, op) {
				t.Errorf("%s has no case in %s of package %s", op, device.function, device.pkg)
			}
		}
		for _, c := range cases {
			if !slices.Contains(ops, c) {
				t.Errorf("%s of package %s has a case for %s, which was not found among the ops", device.function, device.pkg, c)
			}
		}
	}
}

func TestEveryFuncRunsOnBothDevices(t *testing.T) {
	header, err := files.ReadFile("cu/elementwise.cuh")
	if err != nil {
		t.Fatal(err)
	}
	for f := range ir.NumFuncs {
		params := regexp.MustCompile(`float fn_` + f.Name() + `\((.*?)\)`).FindSubmatch(header)
		if params == nil || strings.Count(string(params[1]), "float") != f.Arity() {
			t.Errorf("cu/elementwise.cuh has no fn_%s of %d floats", f.Name(), f.Arity())
		}
		for _, set := range cpukernel.Supported() {
			const unwritten = -12345
			y, x := []float32{unwritten}, []float32{0.5}
			if set.Map(f, y, x, x, x); y[0] == unwritten {
				t.Errorf("the CPU's %s kernels have no %s", set.Name(), f.Name())
			}
		}
	}
}
