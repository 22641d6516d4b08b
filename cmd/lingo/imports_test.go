package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/lingo/lingo/"

const internal = "runtime/internal/"

// stages lists lingo's folders from the bottom up. A package may import those of
// an earlier stage and of its own folder, so folders that share a stage know
// nothing of each other.
var stages = [][]string{
	{"params", "experiments", "internal/reserved", "internal/atomicfile", "internal/charset", "internal/catalog", "internal/nvidia", "internal/units", internal + "usage"},
	{"registry", "library"},
	{"starlark", internal + "cluster", internal + "initializer", internal + "compile/ir", internal + "store"},
	{"runtime/graph", internal + "data/shuffle"},
	{"runtime/layer", "runtime/input"},
	{internal + "compile", internal + "data", internal + "learner"},
	{"runtime/task", internal + "device"},
	{internal + "classes"},
	{internal + "model"},
	{internal + "run", internal + "serve", internal + "inspect", internal + "starter"},
	{"runtime"},
	{"internal"},
	{"cmd", "bench"},
	{"examples", "release", "gpu", "mpi"},
}

// closed lists the only folders that may import each of these, besides its own.
// So a class knows nothing of devices or plans, and only classes and the model run Starlark.
var closed = map[string][]string{
	internal + "compile/plan": {internal + "compile", internal + "device", internal + "model"},
	internal + "device":       {internal + "model", internal + "run", internal + "serve", internal + "inspect", "runtime"},
	"starlark":                {internal + "classes", internal + "model", "runtime", "internal", "cmd"},
}

// locate returns the innermost listed folder that holds pkg, and its stage.
func locate(pkg string) (folder string, stage int) {
	for i, folders := range stages {
		for _, f := range folders {
			if within(pkg, f) && len(f) > len(folder) && (f != "runtime" || pkg == f) {
				folder, stage = f, i
			}
		}
	}
	return folder, stage
}

func within(pkg, folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") }

func allowed(from, to string) bool {
	importer, above := locate(from)
	imported, below := locate(to)
	if importer == "" || imported == "" { // a new folder must be given a stage
		return false
	}
	for folder, importers := range closed {
		if within(to, folder) && !within(from, folder) && !slices.Contains(importers, importer) {
			return false
		}
	}
	return importer == imported || below < above
}

func TestTheStagesRefuseImportsThatGoBackwards(t *testing.T) {
	for _, c := range [][2]string{
		{internal + "model", internal + "run"},
		{internal + "serve", internal + "run/trainer"},
		{internal + "classes/layers", internal + "device/cpu"},
		{internal + "compile/ir", internal + "compile/plan"},
		{internal + "unlisted", "params"},
	} {
		if allowed(c[0], c[1]) {
			t.Errorf("%s may import %s", c[0], c[1])
		}
	}
}

// It reads the source, rather than a build, to see the files of every system and tag.
func TestNothingImportsBackwards(t *testing.T) {
	const root = "../.."
	checked := 0
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if to, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours {
				checked++
				if !allowed(path.Dir(name), to) {
					t.Errorf("%s must not import %s", name, to)
				}
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}
