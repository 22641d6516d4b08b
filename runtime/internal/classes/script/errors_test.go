package script

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/task"
)

// TestErrors runs the chunks of testdata/errors.star. The line with "### regexp"
// must draw an error that matches, as "path: message".
func TestErrors(t *testing.T) {
	data, err := os.ReadFile("testdata/errors.star")
	if err != nil {
		t.Fatal(err)
	}
	const marker = "  ### "
	for chunk := range strings.SplitSeq(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n---\n") {
		lines := strings.Split(chunk, "\n")
		i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, marker) })
		_, want, _ := strings.Cut(lines[i], marker)
		if !strings.Contains(chunk, "experiment =") {
			chunk += "\nMine = layer(doc = \"Mine.\", forward = forward)\nexperiment = classifier(Mine())"
		}
		tk, err := load[task.Task](classifier + chunk)
		if err == nil {
			_, err = engine.NewSurvey(tk)
		}
		got, ok := errors.AsType[*params.Error](err)
		if line := strings.Count(classifier, "\n") + i + 1; !ok || got.Origin.Pos.Line != line || !regexp.MustCompile(want).MatchString(got.Path+": "+got.Msg) {
			t.Errorf("%s\ngot %v\nwant it at line %d", lines[i], err, line)
		}
	}
}

// A config's globals are frozen, so this takes Go to arrange.
func TestATensorOfAnotherTrace(t *testing.T) {
	s := graph.Root(&ir.Graph{}, true)
	x := s.Const(1)
	old, current := newTrace(nil, s, x), newTrace(nil, s, x)
	kept := old.wrap(x)
	if _, err := current.attempt(func() starlark.Value { return current.wrap(current.operand(kept)) }); !errors.Is(err, errStale) {
		t.Errorf("got %v, want %v", err, errStale)
	}
}
