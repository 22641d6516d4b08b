package starlark_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/starlark"
)

// A program's classes, whose names and params lingo has since taken too.
type (
	Camshaft struct {
		starlark.PartBase
		Mine  bool          `param:"frozen"`
		Inner starlark.Part `param:"inner"`
	}
	Sprocket struct {
		Mine *bool `param:"frozen,inherit"`
		starlark.PartBase
	}
)

func init() {
	registry.Register(Camshaft{})
	registry.Register(Sprocket{})
	registry.Register(starlark.Sprocket{}) // the other order
}

// reloaded returns a tree as its run's experiment.star gives it back.
func reloaded(t *testing.T, root *params.Params) *params.Params {
	t.Helper()
	kept := loadFiles(t, params.Star(root), "", starlark.Limits{})
	if !kept.Equal(root) || params.Hash(kept) != params.Hash(root) {
		t.Errorf("got the changes %v, in:\n%s", params.Diff(root, kept), params.Star(root))
	}
	return kept
}

func wantValues(t *testing.T, root *params.Params, want map[string]string) {
	t.Helper()
	for path, text := range want {
		if v, err := root.Get(path); err != nil || params.Format(v) != text {
			t.Errorf("%s: got %v (%v), want %s", path, v, err, text)
		}
	}
}

func TestAUsersFieldWinsAndKeepsItsMeaning(t *testing.T) {
	root := reloaded(t, loadFiles(t, `
Mine = part(fields = {"frozen": field(bool, True), "size": field(str, "big"), "inner": field(part)}, forward = lambda p: p)
experiment = Gearbox(parts = [Mine(inner = Flywheel()), Camshaft(frozen = True, inner = Flywheel()), Sprocket(), Sprocket(frozen = False)])
`, "", starlark.Limits{}))
	fallback := map[string]params.Value{"frozen": params.Bool(false)}
	resolved := params.Inherit(root, fallback)
	wantValues(t, resolved, map[string]string{
		"parts[0].frozen": "True", "parts[0].size": `"big"`, "parts[0].inner.frozen": "False",
		"parts[1].frozen": "True", "parts[1].inner.frozen": "False", "parts[2].frozen": "None",
	})
	wantValues(t, params.Minimal(root, fallback), map[string]string{"parts[3].frozen": "False"})

	built, err := registry.Build[*starlark.Gearbox](resolved)
	if err != nil {
		t.Fatal(err)
	}
	declared, program := built.Parts[0].(*starlark.DeclaredPart), built.Parts[1].(*Camshaft)
	if declared.Frozen != nil || program.Frozen != nil || !program.Mine {
		t.Errorf("a user's value reached the base: %+v, %+v", declared, program)
	}
	if got := len(registry.Find[*starlark.Flywheel](built)); got != 2 {
		t.Errorf("built %d inner parts, want 2", got)
	}
}

func TestAProgramsClassWins(t *testing.T) {
	root := reloaded(t, loadFiles(t, "experiment = Gearbox(parts = [Camshaft(), Sprocket(), BuiltinSprocket()])", "", starlark.Limits{}))
	built, err := registry.Build[*starlark.Gearbox](root)
	if err != nil {
		t.Fatal(err)
	}
	var types []string
	for _, part := range registry.Find[starlark.Part](built)[1:] {
		types = append(types, fmt.Sprintf("%T", part))
	}
	// The spare is a default, and stays the built-in class.
	if got, want := strings.Join(types, " "), "*starlark_test.Camshaft *starlark_test.Sprocket *starlark.Sprocket *starlark.Camshaft"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFilesClassOrGlobalWins(t *testing.T) {
	const lib = `
part = 7
Flywheel = layer(fields = {"n": field(int, 1)}, forward = lambda p, x: x + part)
helper = 1
`
	for _, main := range []string{
		lib + "experiment = Task(layers = [Flywheel()])",
		`load("lib.star", "Flywheel")` + "\nexperiment = Task(layers = [Flywheel()])",
		`load("lib.star", "helper")` + "\nexperiment = Task(layers = [Params(cls = 'Flywheel')])",
	} {
		wantValues(t, reloaded(t, loadFiles(t, main, lib, starlark.Limits{})), map[string]string{"layers[0].n": "1"})
	}
}

func TestAnArgumentThatNamesALaterClassStaysText(t *testing.T) {
	result, err := starlark.Load("main.star", starlark.Options{Args: []string{"name=Flywheel"}, ReadFile: func(string) ([]byte, error) {
		return []byte("def experiment(name): return Task(name = name)"), nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	wantValues(t, result.Params, map[string]string{"name": `"Flywheel"`})
}
