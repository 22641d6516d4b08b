package opcheck

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// neverLaunched are the ops that the planner fuses, or that need no work.
var neverLaunched = []string{"Func", "Broadcast", "Normalize", "NormalizeGrad", "Constant", "Input", "Scheduled", "Variable", "Reshape", "StopGradient", "Side"}

// amongRanks are the ops that one card cannot check. Package exchangetest has their cases.
var amongRanks = []string{"Collective", "Wait"}

// An op is a type with this method. Only the source can list them all.
var inferMethod = regexp.MustCompile(`(?m)^func \((?:\w+ )?\*?(\w+)\) Infer\(`)

func TestEveryOpHasACase(t *testing.T) {
	reached, funcs := map[string]bool{}, map[ir.Func]bool{}
	for _, c := range Cases() {
		_, name, _ := strings.Cut(fmt.Sprintf("%T", c.op), ".")
		reached[name] = true
		if op, ok := c.op.(*plan.Fused); ok {
			for _, result := range op.Results {
				funcs[op.Steps[result].Func] = true
			}
		}
	}
	for f := range ir.NumFuncs {
		if !funcs[f] {
			t.Errorf("no case has the function %s", f.Name())
		}
	}
	for _, pkg := range []string{"ir", "plan"} {
		files, err := filepath.Glob("../../../compile/" + pkg + "/*.go")
		must(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			must(t, err)
			for _, match := range inferMethod.FindAllStringSubmatch(string(text), -1) {
				if op := match[1]; !reached[op] && !slices.Contains(neverLaunched, op) && !slices.Contains(amongRanks, op) {
					t.Errorf("no case has the op %s.%s", pkg, op)
				}
				delete(reached, match[1])
			}
		}
	}
	if len(reached) > 0 {
		t.Errorf("the search for ops missed %v", reached)
	}
}

func lower(t *testing.T, c Case) []kernel.Command {
	commands, err := c.commands()
	if err != nil {
		t.Errorf("%s: %v", c.Name, err)
	}
	return commands
}

func TestEveryCaseHasAKernel(t *testing.T) {
	for _, c := range append(Cases(), LargeCases()...) {
		if len(lower(t, c)) == 0 {
			t.Errorf("%s does no work", c.Name)
		}
	}
}

func TestEveryKernelHasACase(t *testing.T) {
	commands := kernel.Report([]kernel.Pointer{1 << 8}, 1<<9) // of each case with a scalar result
	for _, c := range Cases() {
		commands = append(commands, lower(t, c)...)
	}
	reached := map[string]bool{}
	for _, command := range commands {
		if call, ok := command.(kernel.Call); ok {
			reached[call.Kernel] = true
		}
	}
	for _, name := range entryPoints(t) {
		if !reached[name] {
			t.Errorf("no case launches the kernel %s", name)
		}
	}
}

var entryPoint = regexp.MustCompile(`__global__\s+void\s+__launch_bounds__\([^)]*\)\s*(\w+)\(`)

// entryPoints lists the kernels of the fixed sources. Macros write many of them.
func entryPoints(t *testing.T) (names []string) {
	compiler, dir := testenv.Program(t, "g++"), t.TempDir()
	for _, header := range kernel.Headers() {
		must(t, os.WriteFile(filepath.Join(dir, header.Name), []byte(header.Text), 0o666))
	}
	for _, source := range kernel.Sources() {
		preprocess := exec.CommandContext(t.Context(), compiler, "-E", "-P", "-I", dir, "-x", "c++", "-")
		preprocess.Stdin, preprocess.Stderr = strings.NewReader(source.Text), t.Output()
		text, err := preprocess.Output()
		must(t, err)
		matches := entryPoint.FindAllStringSubmatch(string(text), -1)
		if want := strings.Count(string(text), "__global__"); len(matches) != want || want == 0 {
			t.Errorf("%s: found the names of %d of %d kernels", source.Name, len(matches), want)
		}
		for _, match := range matches {
			names = append(names, match[1])
		}
	}
	return names
}
