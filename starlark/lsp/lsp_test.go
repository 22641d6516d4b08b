package lsp

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/protocol"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/starlark"
)

type Box struct {
	registry.Node `doc:"A box."`
	Sizes         []int `param:"sizes" doc:"Its sizes."`
}

func init() { registry.Register(Box{}) }

func TestURIs(t *testing.T) {
	for uri, path := range map[string]string{
		"file:///c%3A/My%20Files/a.star":  "C:/My Files/a.star",
		"file:///C:/a%23b%25/%C3%A9.star": "C:/a#b%/é.star",
	} {
		if got := pathOf(uri); got != filepath.FromSlash(path) || pathOf(uriOf(got)) != got {
			t.Errorf("%s: got %s and then %s, want %s", uri, got, uriOf(got), path)
		}
	}
	if got, want := uriOf(filepath.FromSlash("//host/share/a b.star")), "file://host/share/a%20b.star"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPositions(t *testing.T) {
	const text = "a😀b\r\né\rc\n"
	for offset, at := range map[int][2]uint32{0: {0, 0}, 5: {0, 3}, 6: {0, 4}, 8: {1, 0}, 10: {1, 1}, 11: {2, 0}, 13: {3, 0}} {
		at := protocol.Position{Line: at[0], Character: at[1]}
		if positionOf(text, offset) != at || offsetOf(text, at) != offset {
			t.Errorf("got %v and %d, want %v and %d", positionOf(text, offset), offsetOf(text, at), at, offset)
		}
	}
	for at, want := range map[protocol.Position]int{{Character: 99}: 6, {Line: 99}: len(text)} {
		if got := offsetOf(text, at); got != want {
			t.Errorf("%v: got %d, want %d", at, got, want)
		}
	}
}

func TestTablesMatchTheInterpreter(t *testing.T) {
	for expr, names := range map[string][]string{
		"math":  mathNames(),
		"Box()": append(methodsOf(&params.Type{Kind: params.KindParams}), "cls", "sizes"),
	} {
		var got string
		_, err := starlark.Load("x.star", starlark.Options{
			ReadFile: func(string) ([]byte, error) {
				return []byte("print(*dir(" + expr + "))\nexperiment = Box()\n" + strings.Join(builtinNames(), ", ")), nil
			},
			Print: func(_ params.Pos, text string) { got = text },
		})
		if slices.Sort(names); err != nil || got != strings.Join(names, " ") {
			t.Errorf("%s: the interpreter has %s (%v), and the server %s", expr, got, err, names)
		}
	}
}

// Whatever has been typed, every answer comes, and lies within the text.
func TestAnyUnfinishedCode(t *testing.T) {
	pieces := strings.Split(`(|)|[|]|{|}|,|.|:|=|+|*|"|'|"""|r"|\|#|😀|1|x|f|x = |Box(|sizes = |Params(|cls|load(|"a.star"|def f(|`+
		"for | in |lambda |return |.copy(|.select(|.get(|.append(| |\n|\n  |\r\n", "|")
	path := filepath.Join(t.TempDir(), "a.star")
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var b strings.Builder
		for range random.IntN(14) {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		text := b.String()
		f := (&workspace{Buffers: map[string]buffer{path: {uriOf(path), text}}}).open(path)
		for offset := range text + " " {
			func() {
				defer func() {
					if fault := recover(); fault != nil {
						t.Fatalf("%q at %d: %v", text, offset, fault)
					}
				}()
				f.hover(offset)
				f.definition(offset)
				cursor := positionOf(text, offset)
				if items := f.complete(offset); len(items) > 0 {
					if r := items[0].TextEdit.(*protocol.TextEdit).Range; r.End != cursor || r.Start.Line != cursor.Line {
						t.Fatalf("%q at %v: the edit replaces %v", text, cursor, r)
					}
				}
			}()
		}
	}
}
