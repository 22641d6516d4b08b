package review

import (
	"fmt"
	"slices"
	"strings"
	"testing"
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
		{"a table's order", "parts.star", []string{`"small": 4, "large": 12`, `"large": 12, "small": 4`}, "parts.star:3", []string{`:3  SIZES = \{"large"`, "!removed"}},
		{"an indentation", "tops.star", []string{"    exp.layers.append(Drop", "exp.layers.append(Drop", "    exp.layers.append(Dense", "    exp.name = top\n        exp.layers.append(Dense"}, "tops.star:8 tops.star:9",
			[]string{`:8  exp.name = top$`, `:9  \(removed\) exp.layers`}},
		{"a field's bounds", "parts.star", []string{"default = 0.5", "default = 0.5, max = 1"}, "parts.star:10", []string{"with other arguments"}},
		{"a gap beside a change", "parts.star", []string{"24", "48", "0.02", "0.5"}, "parts.star:2", []string{"0.02 → 0.5"}},

		{"a shared block", "parts.star", []string{"BatchNorm()", "BatchNorm(momentum = 0.2)"}, "",
			[]string{`\A3 experiments: one.star, tops.star, two.star\n  ~ BatchNorm.momentum  0.1 → 0.2  4 layers in 3 experiments  parts.star:13\n\n`, "!parameters|FLOP"}},
		{"a constant", "parts.star", []string{"0.02", "0.04"}, "", []string{`0.02 → 0.04 .* parts.star:1$`}},
		{"a new constant", "parts.star", []string{"max_steps = 5", "max_steps = STEPS", "WIDE =", "STEPS = 9\nWIDE ="}, "parts.star:2 parts.star:28", []string{`5 → 9 .* parts.star:28$`}},
		{"a default", "parts.star", []string{"units = 6", "units = 7"}, "parts.star:18", []string{`Dense.units  6 → 7  3 layers in 2 experiments  parts.star:18$`}},
		{"an argument, beside a value", "parts.star", []string{"range(blocks)", "range(blocks + 1)", "0.02", "0.04"}, "",
			[]string{`^  \+ Classifier.layers .* parts.star:20$`, `0.04 .* parts.star:1$`}},
		{"a removed line", "tops.star", []string{"    exp.train.max_steps = gain * 2\n", ""}, "", []string{`4 → 5  tops.star:5 \(removed\)$`}},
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

func TestARemovedArgumentIsBlamedOnWhatIsLeftOfItsLine(t *testing.T) {
	enterRepository(t, files)
	edit(t, "one.star", "blocks = 1", "blocks = 1, units = 9")
	git(t, "commit -am units")
	write(t, map[string]string{"one.star": "# The smallest.\n" + files["one.star"]})
	expect(t, Options{}, `9 → 6 +one.star:4$`)
}

func TestAnEditThatChangesOneExperimentMayBeHiddenInAnother(t *testing.T) {
	enterRepository(t, files)
	edit(t, "one.star", `"model"`, `"WIDE", "model"`, "blocks = 1", "blocks = 1, units = WIDE")
	git(t, "commit -am wide")
	edit(t, "parts.star", "24", "48")
	expect(t, Options{}, `^one.star\n.* 24 → 48`, `^not covered: with other arguments.* to tops.star\n  parts.star:2 `)
}

// withData has an experiment that reads another file if asked to, in one of several ways.
func withData(statement string) map[string]string {
	const names = "NAME = \"more.gz\"\nNAMES = {\"big\": NAME}\n\ndef name():\n    return \"more.gz\"\n"
	return map[string]string{
		"parts.star": strings.NewReplacer(`"x"`, `"/x"`, `"y"`, `"/y"`).Replace(files["parts.star"]), "a/names.star": names, "b/names.star": names,
		"data.star": `load("//parts.star", "model")
load("//a/names.star", "NAME", "NAMES", "name")

def experiment(big = False):
    exp = model("data", 1)
    if big:
        ` + statement + `
    return exp
`}
}

func TestAFileNameMeansAnotherFileFromAnotherFolder(t *testing.T) {
	enterRepository(t, withData("pass"))
	for statement, want := range map[string]struct{ ofLoad, ofMove string }{
		`exp.input.train.images = NAME`:                              {"data.star:2", ""},
		`exp.input.train.images = "more.gz"`:                         {"", "b/data.star:4"},
		`exp.input.train.images = "/more.gz"`:                        {"", ""},
		`exp.input.train.images = NAMES["big"]`:                      {"data.star:2", "b/data.star:4"},
		`exp.input.train = exp.input.train.copy(images = name())`:    {"data.star:2", "b/data.star:4"},
		`exp.input.train = exp.input.train.copy(**{"images": NAME})`: {"data.star:2", "b/data.star:4"},
		`exp.name = NAME + name()`:                                   {"", ""},
	} {
		check := func(change, want string) {
			if r := expect(t, Options{}); strings.Join(r.Uncovered, " ") != want {
				t.Errorf("with %s, want %q as not covered after %s:\n%s", statement, want, change, r.Text(Layout{}))
			}
			git(t, "reset --hard")
		}
		write(t, withData(statement))
		git(t, "commit -am data")
		edit(t, "data.star", "//a/", "//b/")
		check("another load", want.ofLoad)
		git(t, "mv data.star b")
		check("a move", want.ofMove)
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
