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

// mayImport says which of our packages those in a folder may use: data moves
// from source to Params to graph to plan to device, and nothing imports
// backwards. A name covers all beneath it. The first row that matches applies,
// and a package may always import those beneath itself.
var mayImport = []struct {
	folder  string
	allowed []string
}{
	{"params", nil},
	{"registry", []string{"params"}},
	{"starlark", []string{"params", "registry"}},
	{"runtime/internal/ir", nil},
	{"runtime/internal/world", nil},
	{"runtime/internal/plan", []string{"runtime/internal/ir"}},
	{"runtime/internal/device", []string{"runtime/internal/ir", "runtime/internal/plan", "runtime/internal/world"}},
	{"runtime/internal/cpu", []string{"runtime/internal/ir", "runtime/internal/plan", "runtime/internal/device", "runtime/internal/world"}},
	{"runtime/internal/cuda/opcheck", []string{"runtime/"}},
	{"runtime/internal/cuda", []string{"internal/units", "runtime/internal/ir", "runtime/internal/plan", "runtime/internal/device", "runtime/internal/world"}},
	{"runtime/internal/checkpoint", nil},
	{"runtime/internal/dataset", []string{"internal/catalog", "runtime/internal/idx"}},
	{"runtime/internal/summary", nil},
	{"runtime/internal/rundir", []string{"runtime/internal/checkpoint", "runtime/internal/summary", "runtime/internal/tfevents"}},
	{"runtime/internal/engine", []string{"params", "registry", "runtime/"}},
	{"runtime/internal/trainer", []string{"params", "registry", "runtime/"}},
	{"runtime/internal/script", []string{"params", "registry", "starlark", "runtime/"}},
	{"runtime/graph", []string{"params", "registry", "runtime/internal/ir", "runtime/internal/cluster"}},
	{"runtime/", []string{"params", "registry", "runtime/"}},
	{"runtime", []string{"params", "registry", "starlark", "experiments", "internal/nvidia", "internal/units"}},
	{"cmd", []string{"params", "runtime", "registry", "starlark/format", "starlark/lsp", "internal"}},
}

// onlyFor closes the last stages to all but their callers, so that layers, tasks
// and inputs know nothing of devices or runs. Each name is under runtime/internal.
var onlyFor = map[string][]string{
	"plan":    {"device", "cpu", "cuda", "engine"},
	"device":  {"cpu", "cuda", "engine"},
	"cpu":     {"cuda/opcheck", "engine"},
	"cuda":    nil,
	"engine":  {"trainer"},
	"trainer": nil,
	"rundir":  nil,
}

// within reports whether pkg is folder or beneath it; strictly so, if folder ends in a slash.
func within(pkg, folder string) bool {
	return pkg == folder || strings.HasPrefix(pkg, strings.TrimSuffix(folder, "/")+"/")
}

func allowed(from, to string) bool {
	const internal = "runtime/internal/"
	for stage, callers := range onlyFor {
		calls := func(caller string) bool { return within(from, internal+caller) }
		if within(to, internal+stage) && within(from, "runtime/") && !calls(stage) && !slices.ContainsFunc(callers, calls) {
			return false
		}
	}
	for _, row := range mayImport {
		if within(from, row.folder) {
			return within(to, row.folder) || slices.ContainsFunc(row.allowed, func(f string) bool { return within(to, f) })
		}
	}
	return true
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
