package script

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

//go:generate go test -run TestReference -update

var rewrite = flag.Bool("update", false, "rewrite the reference in the guide")

const referenceMarker = "<!-- go generate ./runtime/internal/classes/script writes the rest. -->\n"

func TestReference(t *testing.T) {
	for page, tables := range map[string]string{
		"layers-in-starlark.md":     reference("`scope`", scopeMethods) + reference("`nn`", nn),
		"tasks-in-starlark.md":      reference("What a task's `scope` adds to a layer's", taskMethods),
		"optimizers-in-starlark.md": reference("`scope`", optimizerScope),
	} {
		guide := "../../../../docs/" + page
		data, err := os.ReadFile(guide)
		if err != nil {
			t.Fatal(err)
		}
		got := strings.ReplaceAll(string(data), "\r\n", "\n")
		prose, _, _ := strings.Cut(got, referenceMarker)
		if want := prose + referenceMarker + tables; *rewrite {
			if err := os.WriteFile(guide, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		} else if got != want {
			t.Errorf("%s is out of date; run go generate ./runtime/internal/classes/script", guide)
		}
	}
}

func reference(title string, functions table) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\n## %s\n\n| Function | What it gives or does |\n|---|---|\n", title)
	for _, f := range functions {
		fmt.Fprintf(&b, "| `%s` | %s |\n", f.signature(), f.doc)
	}
	return b.String()
}
