package starlark_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark"
)

// files is a file system in memory.
type files map[string]string

func (f files) read(name string) ([]byte, error) {
	text, ok := f[filepath.ToSlash(name)]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return []byte(text), nil
}

func (f files) load(name string, opts starlark.Options) (*starlark.Result, error) {
	opts.ReadFile = f.read
	return starlark.Load(name, opts)
}

func (f files) mustLoad(t testing.TB, name string, opts starlark.Options) *params.Params {
	t.Helper()
	result, err := f.load(name, opts)
	if err != nil {
		t.Fatal(err)
	}
	return result.Params
}

func evaluate(t testing.TB, text string) *params.Params {
	t.Helper()
	return files{"exp.star": text}.mustLoad(t, "exp.star", starlark.Options{})
}

var convNets = files{
	"net.star": `"""A small convolutional net."""

def _text(split):
    return Text(file = "data://corpus/%s.txt" % split, batch_size = 256)

def _block(filters):
    return [Conv2D(filters = filters, kernel = [5, 5]), Dropout(rate = 0.1)]

experiment = Task(
    name = "net",
    input = {"train": _text("train"), "test": _text("test")},
    layers = _block(20) + _block(50) + [Flatten(), Dense(units = 300, activation = "relu")],
    train = Train(max_steps = 5, learner = Learner(learning_rate = 1e-3, optimizer = Adam())),
)
`,
	"wide.star": `load("net.star", net = "experiment")

experiment = net.copy(name = "wide")
experiment.train.learning_rate = 3e-4
experiment.layers.insert(4, Dropout(rate = 0.25))
for conv in experiment.select(Conv2D):
    conv.filters *= 2
`,
}

func TestDiffOfAVariation(t *testing.T) {
	a, b := convNets.mustLoad(t, "net.star", starlark.Options{}), convNets.mustLoad(t, "wide.star", starlark.Options{})
	var got []string
	for _, c := range params.Diff(a, b) {
		got = append(got, fmt.Sprintf("%s %s %s at %s", c.Kind, c.Path, params.Format(c.New), c.Origin))
	}
	want := []string{
		`changed name "wide" at wide.star:3:23`,
		`changed layers[0].filters 40 at wide.star:7:10`,
		`changed layers[2].filters 100 at wide.star:7:10`,
		`added layers[4] Dropout(rate = 0.25) at wide.star:5:29`,
		`changed train.learner.learning_rate 0.0003 at wide.star:4:18`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestHistory(t *testing.T) {
	p := convNets.mustLoad(t, "wide.star", starlark.Options{Sets: []string{"layers.conv2d_1.filters=7"}})
	at, err := p.Find("layers[2].filters")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, a := range at.History() {
		words := []string{a.Value, a.Origin.String()}
		for f := a.Origin.Stack; f != nil; f = f.Caller {
			words = append(words, fmt.Sprintf("<%s %s>", f.Func, f.Pos))
		}
		got = append(got, strings.Join(words, " "))
	}
	want := []string{
		"50 net.star:7:20 <_block net.star:7:13> < net.star:12:27> < wide.star:1:1>",
		"100 wide.star:7:10 < wide.star:7:10>",
		"7 --set layers.conv2d_1.filters=7",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestErrorLayout(t *testing.T) {
	_, err := files{
		"lib.star": "def head(n):\n\treturn Dense(name = \"é\", units = n)\n",
		"exp.star": "load(\"lib.star\", \"head\")\nexperiment = Task(layers = [Flatten(), head(0)], naem = 1)\n",
	}.load("exp.star", starlark.Options{})
	const want = `lib.star:2:27: layers[1].units: got 0, want an int of at least 1
    return Dense(name = "é", units = n)
                             ^
    in head, called from exp.star:2:40
exp.star:2:50: Task has no param "naem"; did you mean "name"?
    experiment = Task(layers = [Flatten(), head(0)], naem = 1)
                                                     ^`
	if got := fmt.Sprint(err); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestFilesThatGiveNoExperiment(t *testing.T) {
	for text, want := range map[string]error{
		"x = 1":                                 starlark.ErrNoExperiment,
		"def experiment(dim): return Task()":    starlark.ErrTemplate,
		"def experiment(*, dim): return Task()": starlark.ErrTemplate,
		"x = Dense(units = 0)":                  nil, // broken, rather than a library
	} {
		_, err := files{"exp.star": text}.load("exp.star", starlark.Options{})
		for _, sentinel := range []error{starlark.ErrNoExperiment, starlark.ErrTemplate} {
			if err == nil || errors.Is(err, sentinel) != errors.Is(want, sentinel) {
				t.Errorf("%s: got %v, want %v", text, err, want)
			}
		}
	}
}

func TestUnreadableFiles(t *testing.T) {
	dir := t.TempDir()
	if _, err := starlark.Load(filepath.Join(dir, "absent.star"), starlark.Options{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: got %v", err)
	}
	if _, err := starlark.Load(dir, starlark.Options{}); err == nil || !strings.HasPrefix(err.Error(), dir+": ") {
		t.Errorf("a folder: got %v", err)
	}
	for text, want := range map[string]string{
		"x = 1\ny = \"caf\xe9\"":   "exp.star:2:9: the byte 0xe9 is not UTF-8",
		"\x7fELF\x00\x00\x00\x00":  "exp.star: the file is not text",
		"\xff\xfex\x00=":           "exp.star: the file has bytes that are not valid in its encoding",
		"x\x00=\x001\x00":          "exp.star: the file is not text; want a .star file saved as UTF-8",
		strings.Repeat("#", 5<<20): "exp.star: the file is larger than the limit of 4 MiB",
	} {
		if _, err := (files{"exp.star": text}).load("exp.star", starlark.Options{}); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEncodingsAgree(t *testing.T) {
	const clean = "# Größe 😀\nexperiment = Task(\n    name = \"\"\"é\n😀\"\"\",\n)\n"
	want := evaluate(t, clean)
	encode := func(text string, order binary.AppendByteOrder) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune(text)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
	for _, newline := range []string{"\n", "\r\n", "\r"} {
		text := strings.ReplaceAll(clean, "\n", newline)
		marked := "\ufeff" + text
		for _, saved := range []string{text, marked, encode(marked, binary.LittleEndian), encode(marked, binary.BigEndian)} {
			if got := evaluate(t, saved); !got.Equal(want) {
				t.Errorf("%q gives %s", saved, params.Format(got))
			}
		}
	}
}

func TestFileNamesAreRelativeToTheirWriter(t *testing.T) {
	tree := files{
		"lib/text.star": `
DIR = "corpus"
def text(name = "a.txt"): return Text(file = name)
def within(dir): return Text(file = "%s/b.txt" % dir, extra = [dir + "/c.txt", "{}/d.txt".format(dir), "/".join([dir, "e.txt"])])
def part(name): return Text(file = "parts/%s.txt" % name)
`,
		"exps/exp.star": `
load("../lib/text.star", "DIR", "part", "text", "within")
def experiment(data = ""):
    return Task(input = {
        "default": text(), "passed": text("a.txt"), "computed": within("mine"), "part": part("x"),
        "constant": Text(file = DIR + "/f.txt"), "read": Text(file = text().file), "tidy": Text(file = "./x/../g.txt"),
        "scheme": text("data://set/h.txt"), "arg": text(data), "set": Text(),
    })
`,
	}
	p := tree.mustLoad(t, "exps/exp.star", starlark.Options{Args: []string{"data=i.txt"}, Sets: []string{"input.set.file=exps/j.txt"}})
	cwd, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"default.file": "../lib/a.txt", "passed.file": "a.txt", "part.file": "../lib/parts/x.txt",
		"computed.file": "mine/b.txt", "computed.extra[0]": "mine/c.txt", "computed.extra[1]": "mine/d.txt", "computed.extra[2]": "mine/e.txt",
		"constant.file": "../lib/corpus/f.txt", "read.file": "../lib/a.txt", "tidy.file": "g.txt",
		"scheme.file": "data://set/h.txt", "arg.file": "../i.txt", "set.file": "j.txt",
	} {
		v, err := p.Get("input." + path)
		if err != nil {
			t.Fatal(err)
		}
		wantPath := filepath.Join(cwd, "exps", want)
		if path == "scheme.file" {
			wantPath = want
		}
		if got := v.(params.File); got.Name != want || got.Path() != wantPath {
			t.Errorf("%s: got %s at %s, want %s at %s", path, got, got.Path(), want, wantPath)
		}
	}

	// A run folder's copy means the same files, given the original's folder.
	stored := files{"runs/x/experiment.star": params.Star(p)}.mustLoad(t, "runs/x/experiment.star", starlark.Options{BaseDir: "exps"})
	v, _ := stored.Get("input.default.file")
	if got, want := v.(params.File).Path(), filepath.Join(cwd, "lib", "a.txt"); got != want || !stored.Equal(p) {
		t.Errorf("from the run folder: got %s, want %s in an equal tree", got, want)
	}
}

func TestAFileIsLoadedOnce(t *testing.T) {
	var printed []string
	result, err := files{
		"base.star":  `print("running", 1)` + "\nx = 1",
		"sub/a.star": `load("../base.star", "x")` + "\ny = x",
		"exp.star":   "load(\"base.star\", \"x\")\nload(\"sub/a.star\", \"y\")\nexperiment = Dense(units = x + y)",
	}.load("exp.star", starlark.Options{Print: func(pos params.Pos, text string) { printed = append(printed, pos.String()+" "+text) }})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"base.star:1:1 running 1"}, printed); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"exp.star", "base.star", filepath.Join("sub", "a.star")}, result.Files); diff != "" {
		t.Error(diff)
	}
}

func TestLoadsAreIndependent(t *testing.T) {
	want := convNets.mustLoad(t, "wide.star", starlark.Options{})
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if got, err := convNets.load("wide.star", starlark.Options{}); err != nil || !got.Params.Equal(want) {
				t.Errorf("got %v, %v", got, err)
			}
		})
	}
	wg.Wait()
}

func BenchmarkLoad(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		convNets.mustLoad(b, "net.star", starlark.Options{})
	}
}
