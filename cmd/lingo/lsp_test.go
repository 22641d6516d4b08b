package main

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
)

const library = `"""Shared parts."""

def model(layers, name = "net", **rest):
    """A classifier
    of small images."""
    images = IdxImages(images = "x", labels = "y", shape = [8, 8, 1], batch_size = 4)
    return Classifier(
        name = name,
        input = {"train": images},
        layers = layers,
        num_classes = 2,
        train = Train(max_steps = 1, learning_rate = 0.1),
    )

def dense(units):
    return Dense(units = units)

base = model([Flatten()])
_secret = 1
`

const loads = "load(\"lib.star\", \"model\", \"dense\", net = \"base\")\n"

// wantOne checks for a single diagnostic, whose "range severity message" starts with want.
func wantOne(t *testing.T, got []lspDiagnostic, want string) {
	t.Helper()
	if len(got) != 1 || !strings.HasPrefix(fmt.Sprintf("%v %d %s", got[0].Range, got[0].Severity, got[0].Message), want) {
		t.Fatalf("got %+v, want only %s", got, want)
	}
}

func wantNone(t *testing.T, got []lspDiagnostic) {
	t.Helper()
	if got == nil || len(got) > 0 {
		t.Fatalf("got %#v, want an empty list", got)
	}
}

func TestLSPDiagnostics(t *testing.T) {
	t.Parallel()
	e := newEditor(t)
	e.save("lib.star", library)
	e.save("broken.star", "\nx = = 1\n")
	e.save("middle.star", `load("broken.star", "x")`)
	for _, c := range []struct{ text, want, related string }{
		{library, "", ""},
		{loads + "def experiment(n):\n    return net", "", ""},
		{loads + "print(1)\nexperiment = net", "", ""},
		{"x = 1\r\ny = [\"😀é\", Dense(units = 0)]\r\n", "1:18-1:23 1 Dense.units: got 0", ""},
		{"\ufeffx = nope", "0:5-0:9 1 ", ""},
		{loads + "experiment = model([Conv2D(filters = 1, kernel = 9, padding = \"valid\"), Flatten()])", "1:20-1:26 1 layers[0]: a 9×9 window does not fit", ""},
		{loads + "experiment = model([Flatten(params_init = UniformInit())])", "1:28-1:39 2 layers[0].params_init: has no effect", ""},
		{loads + "def experiment(n):\n    return model([Flatten(), Dense(units = n)])\nvariants = grid(n = [1, 0])",
			"2:35-2:40 1 layers[1].units: got 0, want an int of at least 1 (in the variant n = 0)", ""},
		{loads + "def experiment(n):\n    return net\nvariants = grid(m = [1])", "3:16-3:17 1 experiment has no argument", ""},
		{loads + "x = dense(0)", "1:4-1:9 1 lib.star:16:18: Dense.units: got 0", "lib.star"},
		{loads + `load("middle.star", "y")`, "1:5-1:18 1 broken.star:2:", "broken.star"},
		{"T = transform(apply = lambda row: row)", "0:14-0:19 1 ", ""},
		{`load("absent.star", "y")`, "0:0-0:4 1 cannot load", ""},
	} {
		got := e.diagnostics("exp.star", e.open("exp.star", c.text))
		if c.want == "" {
			wantNone(t, got)
			continue
		}
		wantOne(t, got, c.want)
		if related := got[0].RelatedInformation; c.related != "" && (len(related) == 0 || related[0].Location.URI != e.uri(c.related)) {
			t.Errorf("%s: got related %+v, want %s", c.want, related, c.related)
		}
	}
}

func TestLSPFollowsLoadedFiles(t *testing.T) {
	t.Parallel()
	e := newEditor(t)
	version := e.open("exp.star", "load(\"n.star\", \"n\")\nx = Dense(units = n)")
	wantOne(t, e.diagnostics("exp.star", version), "0:0-0:4 1 cannot load")

	e.save("n.star", "n = 1")
	e.notify("workspace/didChangeWatchedFiles", object{"changes": []object{{"uri": e.uri("n.star"), "type": 1}}})
	wantNone(t, e.diagnostics("exp.star", version))

	e.open("n.star", "# 😀\r\nn = len(\"😀\") - 1")
	wantNone(t, e.diagnostics("exp.star", version))
	e.change("n.star", object{"text": "4", "range": object{
		"start": object{"line": 1, "character": 16}, "end": object{"line": 1, "character": 17},
	}})
	wantOne(t, e.diagnostics("exp.star", version), "1:10-1:15 1 Dense.units: got 0")

	e.notify("textDocument/didClose", e.about("n.star"))
	wantNone(t, e.diagnostics("exp.star", version))
}

func TestLSPOutlivesRunaways(t *testing.T) {
	t.Parallel()
	e := newEditor(t)
	got := e.diagnostics("loop.star", e.open("loop.star", "x = 'x'\nfor i in range(99):\n    x += x"))
	wantOne(t, got, "2:")

	// Parsing this takes one step of many seconds.
	stale := e.open("exp.star", "x = "+strings.Repeat("7", 4_000_000))
	wantNone(t, e.diagnostics("other.star", e.open("other.star", "x = 1")))
	wantOne(t, e.diagnostics("exp.star", e.change("exp.star", object{"text": "x = nope"})), "0:4-0:8 1 ")

	e.call("shutdown", nil, new(object))
	e.notify("exit", nil)
	for m := range e.messages {
		e.unread = append(e.unread, m)
	}
	if slices.ContainsFunc(e.unread, func(m lspMessage) bool { return m.Params.Version == stale }) {
		t.Error("the stale version has diagnostics")
	}
	e.must(e.server.Wait())
}

func TestLSPWorkerEndsWithItsServer(t *testing.T) {
	t.Parallel()
	worker := exec.CommandContext(t.Context(), "lingo", "lsp", "--worker")
	worker.Stdin = strings.NewReader(`{"Path": "x.star", "Files": {"Buffers": {"x.star": {"Text": "x = ` + strings.Repeat("7", 4_000_000) + `"}}}}`)
	if out, _ := worker.CombinedOutput(); string(out) != "lingo: the server has gone\n" {
		t.Errorf("got %.200q", out)
	}
}

const declared = `def _scale(p, scope, x):
    return x * p.by
Scale = layer(fields = {"by": field(float, 2, doc = "The factor.")}, forward = _scale)
`

const declaredTask = `Mine = task(fields = {"beta": field(float, 1, doc = "The weight.")}, forward = lambda p, scope, batch: {})
Rule = optimizer(fields = {"decay": field(float, 1, doc = "The decay.")}, update = lambda p, scope, w, g, rate: w)
Keep = transform(fields = {"shortest": field(int, 1, doc = "The fewest letters.")}, apply = lambda p, row: row)
`

func TestLSPCompletion(t *testing.T) {
	t.Parallel()
	e := newEditor(t)
	e.save("lib.star", library)
	for text, want := range map[string]string{ // a label after - must be absent
		declared + "Scale(‸":  "by name -units",
		declared + "x = Sca‸": "Scale layer field nn",
		declared + "Classifier(layers = [Scale(by = 1),\n    Scale(‸": "by",
		strings.Replace(declared, "p.by", "p.‸", 1):                   "by -units",
		declaredTask + "experiment = ‸":                               "Mine Classifier -Adam",
		declaredTask + "Mine(‸":                                       "beta input train eval -decay",
		declaredTask + "Train(optimizer = ‸":                          "Rule Adam -Classifier",
		declaredTask + "Records(transforms = [‸":                      "Keep -Dense",
		declaredTask + "Keep(‸":                                       "shortest -name",
		"Records(features = {'a': ‸":                                  "TextFeature ClassFeature -Dense",
		"Eval(metrics = [‸":                                           "F1 Spearman -Adam",
		"nn.‸":                                                        "matmul -Dense",
		"x = De‸":                                                     "Dense Adam sum len True",
		"Dense(‸":                                                     "units activation -Dense -len",
		"Dense(\r\n  units = f(1, a = 2),\r\n  ac‸":                   "activation -units",
		"Dense(‸, units = 1)":                                         "activation -units",
		"Dense(un‸its = 1)":                                           "units",
		"Train(‸)":                                                    "learner learning_rate max_steps",
		"Train(learner = Learner(), ‸)":                               "max_steps -learning_rate",
		"Train(learning_rate = 1, ‸)":                                 "optimizer -learner",
		"Train(optimizer = ‸":                                         "Adam SGD -Dense",
		"Train(learner = [‸":                                          "Learner -Adam",
		"Classifier(layers = [Dense(units = 1), ‸":                    "Dense Conv2D -Adam",
		"Classifier(layers = a + [‸":                                  "Dense -Adam",
		"Classifier(input = {'train': ‸})":                            "IdxImages -Dense",
		"experiment = ‸":                                              "Classifier -Dense",
		"Dense(name = '😀', activation = ‸":                            `"relu" -Dense`,
		"Dense(activation = 're‸":                                     "relu -Dense",
		"Dense(bias = ‸)":                                             "True False -Dense",
		"Params(cls = 'Dense', ‸":                                     "units -cls",
		"Learner(optimizer = Params(cls = '‸'))":                      "Adam -Dense",
		loads + "net.‸":                                               "layers train copy cls -units",
		loads + "e = model([])\ne = e.copy()\ne.train.‸":              "learning_rate max_steps",
		loads + "net.train.learner.optimizer = ‸":                     "Adam net -Dense",
		loads + "net.layers.insert(0, ‸":                              "Dense dense -Adam",
		loads + "net.layers[0].‸":                                     "name -units",
		loads + "net.get('train.learner').‸":                          "optimizer",
		loads + "net.copy(‸":                                          "layers",
		loads + "for c in net.select(Conv2D):\n    c.f‸":              "filters",
		loads + "[c.‸ for c in net.select(Conv2D)]":                   "filters",
		loads + "model(‸":                                             "layers name net -rest",
		"def f(a):\n    b = 1\n    ‸\ndef g(c):\n    d = 1":           "a b f g -c -d",
		"x = Dense(units = ‸\n\ndef later():\n    pass":               "later",
		"x = x\nx.‸":                                                  "-copy",
		"math.‸":                                                      "sqrt log2",
		`load("‸`:                                                     "lib.star",
		`load("lib.star", "‸")`:                                       "model base -_secret -images",
		"# Dense(‸":                                                   "-units -Dense",
	} {
		var items []struct{ Label string }
		e.ask("completion", text, &items)
		for word := range strings.FieldsSeq(want) {
			label, absent := strings.CutPrefix(word, "-")
			if slices.Contains(items, struct{ Label string }{label}) == absent {
				t.Errorf("%q: want %s, got %v", text, word, items)
			}
		}
	}

	type edit struct {
		Range   lspRange
		NewText string
	}
	var items []struct{ TextEdit edit }
	e.ask("completion", "Dense(name = '😀', un‸", &items)
	if got := fmt.Sprint(items[0].TextEdit); got != "{0:19-0:21 units = }" {
		t.Errorf("got the first edit %s, want the required param in place of what is typed", got)
	}
}

func TestLSPHoverAndDefinition(t *testing.T) {
	t.Parallel()
	e := newEditor(t)
	e.save("lib.star", library)
	for text, want := range map[string]string{
		declared + "Sca‸le()":          "- `by = 2.0`: The factor.",
		declared + "Scale(b‸y = 3)":    "Takes a number",
		declaredTask + "Ke‸ep()":       "- `shortest = 1`: The fewest letters.",
		"x = trans‸form(":              "a function of `(p, row)`",
		"nn.mat‸mul(a, b)":             "matmul(",
		"x = lay‸er(":                  "Declares a layer",
		"x = De‸nse(":                  "- `units`: ",
		"Dense(u‸nits = 1)":            "Takes an int of at least 1. Required.",
		"Dense(bias‸ = False)":         "bias = True",
		"Train(‸learning_rate = 1)":    "Takes a",
		loads + "net.train.ma‸x_steps": "max_steps = None",
		loads + "net.co‸py()":          "deep copy",
		loads + "mo‸del([])":           "def model(layers, name = \"net\", **rest)\n```\n\nA classifier\nof small images.",
		`load("li‸b.star", "base")`:    "Shared parts.",
	} {
		var got struct{ Contents struct{ Value string } }
		if e.ask("hover", text, &got); !strings.Contains(got.Contents.Value, want) {
			t.Errorf("%q: got %q, want %q in it", text, got.Contents.Value, want)
		}
	}
	for text, want := range map[string]string{
		declared + "Sca‸le()":                    "exp.star 2:0-2:5",
		declared + "Scale(b‸y = 3)":              "exp.star 2:24-2:28",
		loads + "x = den‸se(1)":                  "lib.star 14:4-14:9",
		loads + "x = ne‸t":                       "lib.star 17:0-17:4",
		loads + "dense(uni‸ts = 1)":              "lib.star 14:10-14:15",
		`load("lib.star", n = "ba‸se")`:          "lib.star 17:0-17:4",
		`load("li‸b.star", "base")`:              "lib.star 0:0-0:0",
		"a = 1\r\ndef f(b, a):\r\n  return ‸a":   "exp.star 1:9-1:10",
		"a = 1\ndef f(a):\n  pass\nb = '😀' + a‸": "exp.star 0:0-0:1",
	} {
		var got lspLocation
		name, at, _ := strings.Cut(want, " ")
		if e.ask("definition", text, &got); got.URI != e.uri(name) || got.Range.String() != at {
			t.Errorf("%q: got %v, want %s", text, got, want)
		}
	}
}

func TestLSPShowsTheLibraryAndTheRepository(t *testing.T) {
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, t.TempDir())
	}
	e := newEditor(t)
	e.save(".git", "gitdir: elsewhere")
	e.save("lib.star", library)
	const lion = "load(\"@lingo//optimizers/lion.star\", \"Lion\")\n"
	wantNone(t, e.diagnostics("exp.star", e.open("exp.star", lion+`load("//lib.star", "base")`)))

	var at lspLocation
	if e.ask("definition", `load("//lib.star", "ba‸se")`, &at); at.URI != e.uri("lib.star") {
		t.Errorf("got %v, want lib.star", at)
	}
	e.ask("definition", lion+"Lion(bet‸a2 = 0.5)", &at)
	copied, err := url.Parse(at.URI)
	e.must(err)
	text, err := os.ReadFile(strings.TrimPrefix(copied.Path, map[string]string{"windows": "/"}[runtime.GOOS]))
	e.must(err)
	if line := strings.Split(string(text), "\n")[at.Range.Start.Line]; !strings.Contains(line, `"beta2": field(`) {
		t.Errorf("got the line %q, want the field", line)
	}
	for typed, want := range map[string]string{`load("‸`: "@lingo//", `load("@lingo//‸`: "@lingo//optimizers/", `load("@lingo//optimizers/‸`: "@lingo//optimizers/muon.star"} {
		var items []struct{ Label string }
		if e.ask("completion", typed, &items); !slices.Contains(items, struct{ Label string }{want}) {
			t.Errorf("%s: got %v, want %s among them", typed, items, want)
		}
	}
}

func TestLSPFormatting(t *testing.T) {
	t.Parallel()
	e := newEditor(t)
	for text, want := range map[string]string{"x=1\r\ny=\"😀\"": "[{0:0-1:6 x = 1\r\ny = \"😀\"\r\n}]", "x = 1\n": "[]"} {
		var edits []struct {
			Range   lspRange
			NewText string
		}
		e.open("exp.star", text)
		if e.call("textDocument/formatting", e.about("exp.star"), &edits); fmt.Sprint(edits) != want {
			t.Errorf("%q: got %q, want %q", text, edits, want)
		}
	}
	e.open("exp.star", "x = = 1")
	if got := e.request("textDocument/formatting", e.about("exp.star")).Error; !strings.HasPrefix(got.Message, "exp.star:1:") {
		t.Errorf("got %+v, want the syntax error", got)
	}
}

func TestLSPAnswersMalformedMessages(t *testing.T) {
	t.Parallel()
	e := newEditor(t)
	for text, want := range map[string]int{
		frame(`{"id": 1, `):                -32700,
		frame(``):                          -32700,
		"Content-Length: many\r\n\r\n":     -32700,
		frame(`[]`):                        -32600,
		frame(`null`):                      -32600,
		frame(`7`):                         -32600,
		frame(`{"id": 9}`):                 -32600,
		frame(`{"id": 9, "method": 1}`):    -32600,
		frame(`{"id": {}, "method": "x"}`): -32600,
		frame(`{"id": 9, "method": "x"}`):  -32601,
		frame(`{"id": 9, "method": "textDocument/hover"}`):                            -32602,
		frame(`{"id": 9, "method": "textDocument/hover", "params": {"position": 1}}`): -32602,
	} {
		e.write(text)
		if got := e.await(func(lspMessage) bool { return true }).Error; got.Code != want {
			t.Errorf("%q: got %+v, want code %d", text, got, want)
		}
	}
	wantNone(t, e.diagnostics("exp.star", e.open("exp.star", "x = 1")))
	e.notify("exit", nil)
	if got := exitStatus(e.server.Wait()); got != 1 {
		t.Errorf("exit without shutdown: got status %d, want 1", got)
	}
}

// The set-up under test is the one that the manual gives.
func TestLSPWithNeovim(t *testing.T) {
	t.Parallel()
	nvim := testenv.Program(t, "nvim")
	manual, err := os.ReadFile("../../docs/editors.md")
	if err != nil {
		t.Fatal(err)
	}
	_, setup, _ := strings.Cut(string(manual), "```lua\n")
	setup, _, _ = strings.Cut(setup, "```")
	session, err := os.ReadFile("testdata/neovim.lua")
	if err != nil {
		t.Fatal(err)
	}
	e := &editor{t: t, dir: filepath.Join(t.TempDir(), "my configs")}
	e.must(os.Mkdir(e.dir, 0o755))
	e.save("init.lua", setup)
	e.save("session.lua", string(session))
	e.save("lib.star", library)
	e.save("exp.star", loads+"x = [\"😀\", Dense(units=0), dense(1)]\n")

	cmd := exec.CommandContext(t.Context(), nvim, "--headless", "-n", "-i", "NONE", "-u", "init.lua", "exp.star", "-c", "luafile session.lua", "-c", "qall!")
	cmd.Dir = e.dir
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+e.dir, "XDG_STATE_HOME="+e.dir, "XDG_DATA_HOME="+e.dir)
	out, err := cmd.CombinedOutput()
	const want = `underlined: units
hover: Dense
completion: relu
definition: lib.star 14
after typing: 0 diagnostics
formatted: x = ["😀", Dense(units = 8), dense(1)]
`
	if got := strings.ReplaceAll(string(out), "\r", ""); err != nil || got != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
}
