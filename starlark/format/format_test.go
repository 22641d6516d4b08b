package format

import (
	"errors"
	"strings"
	"testing"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
	"pgregory.net/rapid"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark/internal/source"
)

func TestSource(t *testing.T) {
	const same = ""
	for name, c := range map[string]struct{ in, want string }{
		"empty":           {"", same},
		"spacing":         {"x=f(a=1,b='c')", "x = f(a = 1, b = \"c\")\n"},
		"one item a line": {"x = [1,\n  2] # two\n", "x = [\n    1,\n    2,\n]  # two\n"},
		"numbers":         {"x = [.5, 1e-3, 0x10]\n", same},
		"bytes":           {"bytes_0_=[b'a\\xff',rb\"\\d\",'b\"']\n", "bytes_0_ = [b\"a\\xff\", rb\"\\d\", 'b\"']\n"},
		"comments":        {"def f():\n  a()\n# b()\n  c()\n  # end\n\n# next\nx = 1\n", "def f():\n    a()\n\n    # b()\n    c()\n    # end\n\n# next\nx = 1\n"},
		"no sorting":      {"load(\"b\", \"z\", \"y\")\nload(\"a\", \"x\")\n\nf(\n    # keep sorted\n    srcs = [\n        \"b\",\n        \"a\",\n    ],\n    name = \"n\",\n)\n", same},
		"conditionals":    {"def f():\n\ta,b='é',y  if not c else(z) if d else w[0]\n\treturn a[1,2 if b else 3],b if a else 0\n", "def f():\n    a, b = \"é\", y if not c else (z) if d else w[0]\n    return a[1, 2 if b else 3], b if a else 0\n"},
		"BOM and CRLF":    {"\ufeffx=1\r\ny=2\r\n", "x = 1\ny = 2\n"},
		"UTF-16":          {"\xff\xfex\x00=\x001\x00", "x = 1\n"},
		"tabs":            {"def f():\n\treturn \"\"\"\n\t# kept\"\"\"\n", "def f():\n    return \"\"\"\n\t# kept\"\"\"\n"},
		"spaces and tabs": {"def f():\n    if a:\n    \tb()\n    \tc()\n", "def f():\n    if a:\n        b()\n        c()\n"},
		"a tab is eight":  {"if a:\n\tb()\n        c()\n", "if a:\n    b()\n    c()\n"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.want == same {
				c.want = c.in
			}
			for _, in := range []string{c.in, c.want} {
				if got, err := Source("build.star", []byte(in)); err != nil || string(got) != c.want {
					t.Errorf("Source(%q) = %q, %v; want %q", in, got, err, c.want)
				}
			}
		})
	}
}

func TestSourceRefuses(t *testing.T) {
	for in, want := range map[string]string{
		"x = (1\n": "f.star:",
		"lr = (\n 1e-3  # large\n if big\n else 1e-2  # small\n)\n": `f.star:2:1: cannot format this without parting the comment "# large"`,
		"if a:\n    b()\n# or\nelse:\n    c()\n":                    `f.star:3:1: cannot format this without moving the comment "# or" to another block`,
		"x = 1 < 2 < 3\n":                                           "f.star:1:",
		"x = '\xff'\n":                                              "f.star:1:6: the byte 0xff is not UTF-8",
		"while x:\n    pass\n":                                      "f.star:1:",
		"x = 1" + strings.Repeat("+1", 100_000):                     "levels deep",
	} {
		_, err := Source("f.star", []byte(in))
		if e, ok := errors.AsType[*params.Error](err); !ok || !strings.Contains(e.Headline(), want) {
			t.Errorf("Source(%.20q): got %v, want %q", in, err, want)
		}
	}
}

func TestVerifyNoticesChanges(t *testing.T) {
	for _, c := range [][2]string{
		{"x = 1", "x = 1.0"},
		{"x = 1", "x = '1'"},
		{"x = 1", "x += 1"},
		{"x = 1", "x = 1; y = 2"},
		{"x = 1; y = 2", "x = 1"},
		{"x = 1", "x = ("},
		{"x = (a + b) * c", "x = a + b * c"},
		{"x = (a,)", "x = (a)"},
		{"x = a[1:]", "x = a[:1]"},
		{"if a:\n b\n c", "if a:\n b\nc"},
		{"if a:\n b\n c", "if a:\n b\nelse:\n c"},
		{"load('m', a = 'b')", "load('m', b = 'a')"},
		{"x = 1 # a\n# a", "x = 1 # a"},
		{"x = 1 # a\ny = 2", "x = 1\ny = 2 # a"},
		{"if a:\n b\n # c\nd", "if a:\n b\n# c\nd"},
		{"x = '# a' # a", "x = '# a'"},
	} {
		file := source.New("f.star", c[0])
		before, err := parse(file)
		if err != nil || verify(file, before, c[0]) != nil || verify(file, before, c[1]) == nil {
			t.Errorf("%q and %q were not told apart (parse error: %v)", c[0], c[1], err)
		}
	}
}

// The interpreter is the judge here, and not the comparison of trees.
func TestFormattingKeepsValues(t *testing.T) {
	expression := rapid.Custom(func(t *rapid.T) string { return drawExpression(t, 3) })
	for seed := range 500 {
		in := "x = (" + expression.Example(seed) + ")\n"
		out, err := Source("f.star", []byte(in))
		if err != nil && strings.Contains(err.Error(), "parting the comment") {
			in = strings.ReplaceAll(in, "# note", "")
			out, err = Source("f.star", []byte(in))
		}
		if err != nil {
			t.Fatalf("%s\n%v", in, err)
		}
		if before, after := valueOfX(t, in), valueOfX(t, string(out)); before != after {
			t.Fatalf("%s\ngives %s, but\n%s\ngives %s", in, before, out, after)
		}
	}
}

func drawExpression(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom([]string{"1", "-2", ".5", "0x1f", `len('a"\'')`, `len(r'\d#')`, "len('''\n\t''')", `len("é\u00e9")`}).Draw(t, "atom")
	}
	form := rapid.SampledFrom([]string{
		"A+_B", "A -_B", "A*B", "(_A)*(B_)", "-(A)", "[A,_B][_1]", "(A,_B,)[0]", "max(_A,B_)",
		"(A if_B else 0)", "{'k':_A}['k']", "[y_for y in [A,B]][-1]", "(lambda y:y)(_A)",
	}).Draw(t, "form")
	gap := rapid.SampledFrom([]string{" ", "\n", "\n\t", " # note\n"}).Draw(t, "gap")
	return strings.NewReplacer("A", drawExpression(t, depth-1), "B", drawExpression(t, depth-1), "_", gap).Replace(form)
}

func valueOfX(t *testing.T, src string) string {
	t.Helper()
	globals, err := starlark.ExecFileOptions(new(syntax.FileOptions), new(starlark.Thread), "f.star", src, nil)
	if err != nil {
		t.Fatalf("%s\n%v", src, err)
	}
	return globals["x"].String()
}

func TestTextBeyondASCIIInSingleQuotes(t *testing.T) {
	got, err := Source("a.star", []byte("x = ['é', '''ü''', 'é\"', 'é\\\\']\n"))
	if want := "x = [\"é\", \"\"\"ü\"\"\", 'é\"', \"é\\\\\"]\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
