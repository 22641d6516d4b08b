package review

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark"
)

// dataExperiment names files in a branch, and has a class that limits its fields.
const dataExperiment = `load("parts.star", "WIDE", "model")
load("a/names.star", "NAME")
load("b/names.star", OTHER = "NAME")
Top = layer(fields = {"by": field(int, max = 3), "top": field(str, choices = ["plain", "wide"])}, forward = lambda p, scope, x: x)
def experiment(big = False, by = 1, top = "plain"):
    exp = model("data", 1, units = WIDE, top = [Top(by = by, top = top)])
    if big:
        exp.input.train.images, exp.input.train.labels = NAME, OTHER
    return exp
`

// calls gives each experiment every argument that its code tells apart, and some more.
var calls = map[string][]string{
	"one.star":  {""},
	"open.star": {"units=1", "units=9"},
	"data.star": {"", "big=True", "by=3", "by=4", "top=wide"},
	"tops.star": {"", "gain=1", "size=large gain=3", "gain=9", "top=wide gain=1", "top=wide size=large gain=3", "top=wide gain=9"},
}

// everyCall returns what the calls of an experiment give.
func everyCall(files map[string]string, experiment string) []string {
	opts := starlark.Options{ReadFile: func(name string) ([]byte, error) { return []byte(files[filepath.ToSlash(name)]), nil }}
	return each(calls[experiment], func(args string) string {
		opts.Args = strings.Fields(args)
		result, err := starlark.Load(experiment, opts)
		if err != nil {
			return "fails"
		}
		return params.Text(result.Params)
	})
}

// tokens are the kinds of text that mutate replaces, with what it may put in their place.
var tokens = []struct {
	pattern *regexp.Regexp
	others  []string
}{
	{regexp.MustCompile(`\d+(\.\d+)?`), []string{"2", "3"}},
	{regexp.MustCompile(`"(plain|wide|small|large|tops|open)"`), []string{`"plain"`, `"wide"`, `"small"`, `"large"`}},
	{regexp.MustCompile(`\b(gain|size|top|units|blocks|WIDE|STEP)\b`), []string{"gain", "size", "top", "units", "blocks", "WIDE", "2", "4"}},
	{regexp.MustCompile(` [+*>] |==`), []string{" + ", " * ", " > ", " != "}},
	{regexp.MustCompile(`\b[ab]/`), []string{"a/", "b/"}},
}

// mutate changes a token, or removes, doubles, moves or dedents a line.
func mutate(random *rand.Rand, text string) string {
	lines := strings.SplitAfter(text, "\n")
	switch i := random.IntN(len(lines) - 1); random.IntN(16) {
	case 0:
		lines[i] = ""
	case 1:
		lines[i] += lines[i]
	case 2:
		lines[i], lines[i+1] = lines[i+1], lines[i]
	case 3:
		lines[i] = strings.TrimPrefix(lines[i], "    ")
	default:
		kind := tokens[random.IntN(len(tokens))]
		all, others := kind.pattern.FindAllStringIndex(text, -1), kind.others
		if len(all) == 0 {
			return mutate(random, text)
		}
		at := all[random.IntN(len(all))]
		if x, err := strconv.ParseFloat(text[at[0]:at[1]], 64); err == nil {
			others = append([]string{fmt.Sprint(2 * x)}, others...)
		}
		return text[:at[0]] + others[random.IntN(len(others))] + text[at[1]:]
	}
	return strings.Join(lines, "")
}

func TestNoEditThatAltersACallGoesUnreported(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 1))
	base, hidden := maps.Clone(files), 0
	base["data.star"], base["a/names.star"], base["b/names.star"] = dataExperiment, `NAME = "more.gz"`, `NAME = "more.gz"`
	delete(base, "two.star")
	enterRepository(t, base)
	for _, grid := range []string{"", `top = ["wide"]`, `gain = [1, 3], size = ["large"]`} {
		base["tops.star"] = files["tops.star"] + "\nvariants = grid(" + grid + ")\n"
		write(t, base)
		git(t, "commit -am base")
		before := map[string][]string{}
		for experiment := range calls {
			before[experiment] = everyCall(base, experiment)
		}
		for range 45 {
			name := []string{"tops.star", "tops.star", "data.star", "data.star", "parts.star", "parts.star", "open.star"}[random.IntN(7)]
			edited := maps.Clone(base)
			edited[name] = mutate(random, base[name])
			altered := slices.DeleteFunc(slices.Collect(maps.Keys(calls)), func(experiment string) bool {
				return name != experiment && name != "parts.star" || slices.Equal(before[experiment], everyCall(edited, experiment))
			})
			if len(altered) == 0 {
				continue
			}
			write(t, map[string]string{name: edited[name]})
			r := expect(t, Options{})
			write(t, map[string]string{name: base[name]})
			text := r.Text(Layout{})
			for _, experiment := range altered {
				if !r.Differs() || !strings.Contains(text, experiment) && len(r.Uncovered) == 0 {
					t.Fatalf("nothing is reported of %s after this %s:\n%s\n%s", experiment, name, edited[name], text)
				}
			}
			if len(r.Experiments) == 0 {
				hidden++
			}
		}
	}
	if hidden < 15 {
		t.Errorf("only %d edits were hidden from the variants, which tests too little", hidden)
	}
}
