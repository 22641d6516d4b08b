package library_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/library"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/starlark"
	"github.com/lingo/lingo/starlark/format"
)

var update = flag.Bool("update", false, "add what is new to "+released)

// released has lines of "FILE SUBJECT => VALUE". A subject is a field of a class, or a call of a function.
const released, arrow = "testdata/released.txt", " => "

var publicFunction = regexp.MustCompile(`(?m)^def ([a-zA-Z]\w*)\(`)

func must[T any](t *testing.T) func(T, error) T {
	return func(v T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// evaluate returns an expression of a name that a file of the library has, as Starlark prints it.
func evaluate(t *testing.T, file, name, expression string) (printed string) {
	must[[]*params.Class](t)(starlark.Classes("test.star", starlark.Options{
		ReadFile: func(string) ([]byte, error) {
			return fmt.Appendf(nil, "load(%q, %q)\nprint(repr(%s))", file, name, expression), nil
		},
		Print: func(_ params.Pos, text string) { printed = text },
	}))
	return printed
}

// offered returns the lines for a file's classes, and for the calls of its functions that the old lines make.
func offered(t *testing.T, file string, old []string) (lines []string) {
	for _, c := range must[[]*params.Class](t)(starlark.Classes(file, starlark.Options{})) {
		if c.Code.Origin.Pos.File != file {
			continue
		}
		// A run names a class by its file and its name, so that must load it.
		lines = append(lines, file+" "+c.Name+arrow+c.Code.Kind+" "+evaluate(t, file, c.Name, c.Name))
		base, _ := registry.Base(c.Code.Kind)
		for _, f := range c.Fields {
			if value := "required"; base.Field(f.Name) != f {
				if !f.Required {
					value = params.Format(f.Default)
				}
				lines = append(lines, file+" "+c.Name+"."+f.Name+arrow+value)
			}
		}
	}
	for _, match := range publicFunction.FindAllSubmatch(must[[]byte](t)(library.Read(file)), -1) {
		name, before := string(match[1]), len(lines)
		for _, line := range old {
			if subject, _, _ := strings.Cut(line, arrow); strings.HasPrefix(subject, file+" "+name+"(") {
				lines = append(lines, subject+arrow+evaluate(t, file, name, strings.TrimPrefix(subject, file+" ")))
			}
		}
		if len(lines) == before {
			t.Errorf("add a line such as `%s %s(...)` to %s, and run this test with -update", file, name, released)
		}
	}
	return lines
}

func TestWhatIsReleasedNeverChanges(t *testing.T) {
	old := strings.FieldsFunc(string(must[[]byte](t)(os.ReadFile(released))), func(r rune) bool { return r == '\n' || r == '\r' })
	var current []string
	for _, file := range library.Names() {
		current = append(current, offered(t, file, old)...)
	}
	for _, line := range old {
		if strings.Contains(line, arrow) && !slices.Contains(current, line) {
			t.Errorf("this no longer holds, though users' runs depend on it; offer the new thing under a new name:\n%s", line)
		}
	}
	if slices.Sort(current); t.Failed() || slices.Equal(old, current) {
		return
	}
	if !*update {
		t.Fatalf("%s lacks what is new; run this test with -update", released)
	}
	if err := os.WriteFile(released, []byte(strings.Join(current, "\n")+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestEveryFileIsDocumentedAndFormatted(t *testing.T) {
	for _, file := range library.Names() {
		text := must[[]byte](t)(library.Read(file))
		if !strings.HasPrefix(string(text), `"""`) || !strings.HasSuffix(library.Summary(file), ".") {
			t.Errorf("%s does not begin with a docstring whose first line is a sentence", file)
		}
		if formatted := must[[]byte](t)(format.Source(file, text)); string(formatted) != strings.ReplaceAll(string(text), "\r\n", "\n") {
			t.Errorf("%s is not formatted; run lingo fmt library", file)
		}
	}
}

// A run's folder is named by this hash, and a resume compares by the same digest.
func TestARunKnowsTheLibraryByNameAndNotByCode(t *testing.T) {
	const text = `
load("@lingo//optimizers/lion.star", "Lion")
experiment = Learner(learning_rate = 1, optimizer = Lion())
`
	result := must[*starlark.Result](t)(starlark.Load("test.star", starlark.Options{ReadFile: func(string) ([]byte, error) { return []byte(text), nil }}))
	want := fmt.Sprintf("%x", sha256.Sum256([]byte("33:@lingo//optimizers/lion.star:Lion")))
	if code := result.Classes[0].Code; code.Digest != want || code.Meaning != want {
		t.Errorf("got the digests %s and %s, want that of the name, %s", code.Digest, code.Meaning, want)
	}
}
