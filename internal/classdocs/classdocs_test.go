package classdocs

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/registry"
	_ "github.com/lingo/lingo/runtime"
)

func TestReferenceIsFresh(t *testing.T) {
	page, err := os.ReadFile("../../docs/classes.md")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(page), "\r\n", "\n"), Reference(registry.Classes())); diff != "" {
		t.Errorf("docs/classes.md is stale; run go generate ./internal/classdocs (-have +want):\n%s", diff)
	}
}

func TestEveryClassAndParamIsDocumented(t *testing.T) {
	classes := registry.Classes()
	page := Reference(classes)
	for _, c := range classes {
		if n := strings.Count(page, "\n### "+c.Name+"\n"); n != 1 || c.Doc == "" {
			t.Errorf("%s has %d sections, and the doc %q", c.Name, n, c.Doc)
		}
		for _, f := range c.Fields {
			if f.Doc == "" || !strings.Contains(page, escape(f.Doc)) || !strings.Contains(Text(c, classes), "\n  "+f.Name+" ") {
				t.Errorf("%s.%s is not documented", c.Name, f.Name)
			}
		}
	}
	if n := strings.Count(page, "| `params_init` |"); n != 1 {
		t.Errorf("params_init is stated %d times, want once", n)
	}
}
