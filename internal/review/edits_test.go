package review

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark"
)

func TestEdits(t *testing.T) {
	const withVariants = "    return exp\n\nvariants = grid(top = [\"plain\", \"wide\"])\n"
	enterRepository(t, files)
	for _, c := range []struct {
		name, file string
		edits      []string
		uncovered  string
		want       []string
	}{
		{"a branch that does not run", "tops.star", []string{"0.3", "0.4"}, "tops.star:9",
			[]string{"^not covered: no experiment ran it; add `variants = grid\\(top = \\[\"wide\"\\]\\)` to tops.star$"}},
		{"a branch that a new variant runs", "tops.star", []string{"0.3", "0.4", "    return exp\n", withVariants}, "",
			[]string{`^tops.star\(top = "wide"\)\n.*rate +0.3 → 0.4 +tops.star:9$`, "1 changed, 3 unchanged"}},
		{"a new variant", "tops.star", []string{"    return exp\n", withVariants}, "", []string{`^added  tops.star\(top = "wide"\) \(271 parameters, `}},
		{"a statement removed from a branch", "tops.star", []string{"        exp.layers.append(Dropout(rate = 0.3))\n", ""}, "tops.star:9", []string{`\(removed\)`}},
		{"an arm that does not run", "tops.star", []string{"7 if", "8 if"}, "tops.star:6", []string{"no experiment ran it"}},
		{"a constant of a branch", "parts.star", []string{"24", "48"}, "parts.star:2", []string{"with other arguments"}},
		{"a table's other entry", "parts.star", []string{"12", "13"}, "parts.star:3", nil},
		{"a condition", "tops.star", []string{`"wide"`, `"broad"`}, "tops.star:7", nil},
		{"arithmetic that agrees at the default", "tops.star", []string{"gain * 2", "gain + 2"}, "tops.star:5", nil},
		{"a function that nothing calls", "parts.star", []string{"n + 1", "n + 2"}, "parts.star:16", []string{"add one that does"}},
		{"a template", "open.star", []string{"blocks", "block"}, "open.star:4", []string{"^not evaluated  open.star .*grid\\(units = "}},
		{"a gap beside a change", "parts.star", []string{"24", "48", "0.02", "0.5"}, "parts.star:2", []string{"0.02 → 0.5"}},

		{"a shared block", "parts.star", []string{"BatchNorm()", "BatchNorm(momentum = 0.2)"}, "",
			[]string{`\A3 experiments: one.star, tops.star, two.star\n  ~ BatchNorm.momentum  0.1 → 0.2  4 layers in 3 experiments  parts.star:13\n\n`, "!parameters|FLOP"}},
		{"a constant", "parts.star", []string{"0.02", "0.04"}, "", []string{`0.02 → 0.04 .* parts.star:1$`}},
		{"a new constant", "parts.star", []string{"max_steps = 5", "max_steps = STEPS", "WIDE =", "STEPS = 9\nWIDE ="}, "", []string{`5 → 9 .* parts.star:28$`}},
		{"a default", "parts.star", []string{"units = 6", "units = 7"}, "", []string{`Dense.units  6 → 7  3 layers in 2 experiments  parts.star:18$`}},
		{"an argument, beside a value", "parts.star", []string{"range(blocks)", "range(blocks + 1)", "0.02", "0.04"}, "",
			[]string{`^  \+ Classifier.layers .* parts.star:20$`, `0.04 .* parts.star:1$`}},
		{"a class's code", "parts.star", []string{"scaled", "h", "h + 1", "h - 1"}, "",
			[]string{`code of Jitter .* parts.star:8\n +- +return scaled \+ 1\n +\+ +return h - 1\n\n`}},

		{"local names", "parts.star", []string{"scaled", "h", "x):", "inputs):", "x *", "inputs *", "(n)", "(k)", "n + 1", "k + 1"}, "", []string{allClear}},
		{"comments and layout", "parts.star", []string{"a factor", "some", `"Scales."`, "'Other.'", "n + 1)", "\n  (n + 1), # why\n)", "0.02", "2e-2"}, "", []string{allClear}},
		{"a refactor", "parts.star", []string{"_block", "_stage", "max_steps = 5", "max_steps = 2 * HALF + 1", "WIDE =", "HALF = 2\nWIDE ="}, "", []string{allClear}},
	} {
		t.Run(c.name, func(t *testing.T) {
			write(t, files)
			edit(t, c.file, c.edits...)
			r := expect(t, Options{}, c.want...)
			if got := strings.Join(r.Uncovered, " "); got != c.uncovered || r.Differs() == slices.Contains(c.want, allClear) {
				t.Errorf("got %q as not covered, want %q:\n%s", got, c.uncovered, r.Text(Layout{}))
			}
		})
	}
}

func TestAConstantIsTheOrigin(t *testing.T) {
	enterRepository(t, files)
	edit(t, "parts.star", "0.02", "0.04")
	c := expect(t, Options{}).Experiments[0].Changes[0]
	if got, want := fmt.Sprint(c.Path, " ", c.Origin, " ", c.SetAt), "train.learner.learning_rate parts.star:1 parts.star:27"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestVariantsComeAndGoAndBreak(t *testing.T) {
	enterRepository(t, files)
	edit(t, "tops.star", "return exp\n", "return exp\nvariants = grid(gain = [2, 3, 4], top = [\"wide\"]) + grid(size = [\"large\"])\n")
	edit(t, "open.star", "units = units)\n", "units = units)\nvariants = grid(units = [5])\n")
	git(t, "commit -am variants")
	expect(t, Options{}, `\AFrom .*: 8 unchanged.$`)
	edit(t, "tops.star", "3, 4]", "3]")
	edit(t, "parts.star", `"large"`, `"big"`, "24", "48")
	expect(t, Options{},
		`^broken: tops.star\(size = "large"\)\n.*"large"`, `^removed  tops.star\(gain = 4, top = "wide"\) \(it is no longer among`,
		`^2 experiments: tops.star\(gain = 2, top = "wide"\), tops.star\(gain = 3`, ": 1 broken, 2 changed, 1 removed, 4 unchanged.$")
}

func TestLoadsFromTheRootAndTheLibrary(t *testing.T) {
	enterRepository(t, map[string]string{"parts.star": files["parts.star"], "deep/one.star": `load("//parts.star", "model")
load("@lingo//optimizers/lion.star", "Lion")

experiment = model("one", blocks = 1)
experiment.train.optimizer = Lion()
`})
	edit(t, "parts.star", "0.02", "0.04")
	expect(t, Options{}, `0.02 → 0.04 +parts.star:1$`, "!not covered")
	t.Chdir("deep")
	expect(t, Options{}, `0.02 → 0.04 +\.\./parts.star:1$`, "!not covered")
}

func TestArgsGoToBothSides(t *testing.T) {
	enterRepository(t, files)
	edit(t, "tops.star", "0.3", "0.4")
	expect(t, Options{Args: []string{"top=wide", "units=3"}}, "0.3 → 0.4", ": 1 changed, 3 unchanged.$")
	expectError(t, Options{Base: "HEAD", Args: []string{"tpo=wide"}}, "no experiment under the paths has that argument")
}

func TestOneEditToManyExperimentsIsShort(t *testing.T) {
	many := map[string]string{"parts.star": files["parts.star"]}
	for i := range 200 {
		many[fmt.Sprintf("e%d.star", i)] = fmt.Sprintf("load(\"parts.star\", \"model\")\nexperiment = model(\"e\", %d, units = %d)\n", 1+i%2, 2+i)
	}
	enterRepository(t, many)
	edit(t, "parts.star", "units = units", "units = 2 * units")
	r := expect(t, Options{}, `Dense.units .*199 other values.* 300 layers in 200 experiments  parts.star:13`, "e199.star")
	text := r.Markdown(Layout{})
	if strings.Count(text, "\n") > 20 || strings.Count(text, ".star`") != 200 {
		t.Errorf("want a few lines, and every name:\n%s", text)
	}
	if got := strings.Count(r.Text(Layout{Paths: true}), "~ layers["); got != 300 {
		t.Errorf("got %d paths, want 300", got)
	}
}

// everyCall evaluates each experiment with every argument that its code tells apart, and some more.
func everyCall(t *testing.T, files map[string]string) (results []string) {
	t.Helper()
	calls := [][]string{{"one.star"}, {"two.star"}, {"open.star", "units=1"}, {"open.star", "units=9"}, {"tops.star"}}
	for _, top := range []string{"plain", "wide"} {
		for _, rest := range [][]string{{"size=small", "gain=1"}, {"size=large", "gain=3"}, {"size=small", "gain=9"}} {
			calls = append(calls, append([]string{"tops.star", "top=" + top}, rest...))
		}
	}
	for _, call := range calls {
		result, err := starlark.Load(call[0], starlark.Options{Args: call[1:], ReadFile: func(name string) ([]byte, error) { return []byte(files[name]), nil }})
		if err != nil {
			results = append(results, "fails")
		} else {
			results = append(results, params.Text(result.Params))
		}
	}
	return results
}

var token = regexp.MustCompile(`"\w+"|\d+(\.\d+)?|\b(gain|size|top|units|blocks|WIDE|STEP)\b| [+*>] |==`)

// mutate changes a token, or removes, doubles, moves or dedents a line.
func mutate(random *rand.Rand, text string) string {
	lines := strings.SplitAfter(text, "\n")
	switch i := random.IntN(len(lines) - 1); random.IntN(12) {
	case 0:
		lines[i] = ""
	case 1:
		lines[i] += lines[i]
	case 2:
		lines[i], lines[i+1] = lines[i+1], lines[i]
	case 3:
		lines[i] = strings.TrimPrefix(lines[i], "    ")
	default:
		all := token.FindAllStringIndex(text, -1)
		at := all[random.IntN(len(all))]
		old, others := text[at[0]:at[1]], []string{"gain", "size", "top", "units", "blocks", "WIDE", "2", "4"}
		if x, err := strconv.ParseFloat(old, 64); err == nil {
			others = []string{fmt.Sprint(2 * x), "2", "3"}
		} else if old[0] == '"' {
			others = []string{`"plain"`, `"wide"`, `"small"`, `"large"`}
		} else if old[0] == ' ' || old[0] == '=' {
			others = []string{" + ", " * ", " > ", " != "}
		}
		return text[:at[0]] + others[random.IntN(len(others))] + text[at[1]:]
	}
	return strings.Join(lines, "")
}

func TestNoEditThatAltersACallGoesUnreported(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 1))
	enterRepository(t, files)
	base, hidden := maps.Clone(files), 0
	for _, grid := range []string{"", `top = ["wide"]`, `gain = [1, 3], size = ["large"]`} {
		base["tops.star"] = files["tops.star"] + "\nvariants = grid(" + grid + ")\n"
		write(t, base)
		git(t, "commit -am base")
		before := everyCall(t, base)
		for range 60 {
			edited := maps.Clone(base)
			name := []string{"tops.star", "tops.star", "tops.star", "parts.star", "parts.star", "open.star"}[random.IntN(6)]
			edited[name] = mutate(random, edited[name])
			if slices.Equal(before, everyCall(t, edited)) {
				continue
			}
			write(t, edited)
			r := expect(t, Options{})
			if !r.Differs() {
				t.Fatalf("nothing is reported of this %s:\n%s", name, edited[name])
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
