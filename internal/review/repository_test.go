package review

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
)

// files are those of a small project: a library, two plain experiments, a function and a template.
var files = map[string]string{
	"parts.star": `STEP = 0.02
WIDE = 24
SIZES = {"small": 4, "large": 12}

def _jitter(p, scope, x):
    """Scales by a factor."""
    scaled = x * p.by
    return scaled + 1

Jitter = layer(doc = "Scales.", fields = {"by": field(float, default = 0.5)}, forward = _jitter)

def _block(units):
    return [Dense(units = units), BatchNorm()]

def unused(n):
    return Dense(units = n + 1)

def model(name, blocks, units = 6, top = []):
    layers = [Flatten()]
    for _ in range(blocks):
        layers += _block(units)
    return Classifier(
        name = name,
        input = {"train": IdxImages(images = "x", labels = "y", shape = [4, 4, 1], batch_size = 8)},
        layers = layers + [Jitter()] + top,
        num_classes = 3,
        train = Train(max_steps = 5, learning_rate = STEP),
    )
`,
	"one.star": "load(\"parts.star\", \"model\")\n\nexperiment = model(\"one\", blocks = 1)\n",
	"two.star": "load(\"parts.star\", \"model\")\n\nexperiment = model(\"two\", blocks = 2)\n",
	"tops.star": `load("parts.star", "SIZES", "WIDE", "model")

def experiment(top = "plain", size = "small", gain = 2):
    exp = model("tops", 1, units = SIZES[size])
    exp.train.max_steps = gain * 2
    exp.random_seed = 7 if gain > 2 else 3
    if top == "wide":
        exp.layers.append(Dense(units = WIDE))
        exp.layers.append(Dropout(rate = 0.3))
    return exp
`,
	"open.star": "load(\"parts.star\", \"model\")\n\ndef experiment(units):\n    return model(\"open\", blocks = 1, units = units)\n",
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func git(t *testing.T, commands ...string) {
	t.Helper()
	const settings = "-c user.name=test -c user.email=test@example.com -c init.defaultBranch=main -c protocol.file.allow=always "
	for _, command := range commands {
		if out, err := exec.Command("git", strings.Fields(settings+command)...).CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", command, err, out)
		}
	}
}

func write(t *testing.T, files map[string]string) {
	t.Helper()
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o777))
		must(t, os.WriteFile(name, []byte(text), 0o666))
	}
}

// enterRepository commits the files to a new repository, in a folder named repo, and works there.
func enterRepository(t *testing.T, files map[string]string) {
	t.Helper()
	testenv.Program(t, "git")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	dir := filepath.Join(t.TempDir(), "repo")
	must(t, os.Mkdir(dir, 0o777))
	t.Chdir(dir)
	write(t, files)
	git(t, "init", "add .", "commit -m first")
}

// edit makes replacements in a file, each of which must apply.
func edit(t *testing.T, name string, pairs ...string) {
	t.Helper()
	data, err := os.ReadFile(name)
	must(t, err)
	text := string(data)
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			t.Fatalf("%s has no %q", name, pairs[i])
		}
		text = strings.ReplaceAll(text, pairs[i], pairs[i+1])
	}
	write(t, map[string]string{name: text})
}

// expect compares with HEAD by default. The text must match each pattern, or must not if that starts with "!".
func expect(t *testing.T, opts Options, patterns ...string) *Report {
	t.Helper()
	if opts.Base == "" {
		opts.Base = "HEAD"
	}
	r, err := Since(opts)
	must(t, err)
	text := r.Text(Layout{})
	for _, pattern := range patterns {
		if re, absent := strings.CutPrefix(pattern, "!"); regexp.MustCompile("(?m)"+re).MatchString(text) == absent {
			t.Errorf("want %s in:\n%s", pattern, text)
		}
	}
	return r
}

const allClear = `\AFrom .*: 3 unchanged.$`

func expectError(t *testing.T, opts Options, want string) {
	t.Helper()
	if _, err := Since(opts); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func TestSubmodules(t *testing.T) {
	enterRepository(t, files)
	must(t, os.Mkdir("../outer", 0o777))
	t.Chdir("../outer")
	write(t, map[string]string{"own.star": "load(\"lib/parts.star\", \"model\")\nexperiment = model(\"own\", 1)\n"})
	git(t, "init", "submodule add ../repo lib", "add .", "commit -m first")
	expect(t, Options{}, ": 4 unchanged.$")

	edit(t, "lib/parts.star", "0.02", "0.03")
	const changed = `^4 experiments: lib/one.star, lib/tops.star, lib/two.star, own.star\n.* 0.02 → 0.03 .* lib/parts.star:1$`
	expect(t, Options{}, changed)
	git(t, "-C lib commit -am faster", "-C lib push origin HEAD:refs/heads/faster", "commit -am faster")
	expect(t, Options{Base: "HEAD~", Head: "HEAD"}, changed)

	git(t, "clone . ../clone")
	t.Chdir("../clone")
	const cause = `^still broken: own.star\n.*the submodule lib is not checked out`
	if expect(t, Options{}, cause, "^not evaluated  lib ").Differs() {
		t.Error("a clean tree differs")
	}
	expect(t, Options{Base: "HEAD~", Head: "HEAD"}, cause, `^not covered: this submodule is not checked out.*\n  lib`)

	git(t, "clone --depth 1 --branch faster file://"+filepath.ToSlash(absolute("../repo"))+" lib")
	expectError(t, Options{Base: "HEAD~"}, "the submodule lib lacks the commit")
	expectError(t, Options{Base: "HEAD~", Paths: []string{"own.star"}}, "the submodule lib lacks the commit")
}

func TestSymbolicLinks(t *testing.T) {
	enterRepository(t, files)
	write(t, map[string]string{".gitignore": "/site\n", "../site/n.star": "N = 2\n"})
	if os.Symlink("../site", "site") != nil || os.Symlink("parts.star", "alias.star") != nil {
		testenv.Missing(t, "needs symbolic links")
	}
	edit(t, "two.star", "\n\n", "\nload(\"site/n.star\", \"N\")\n", "= 2", "= N")
	git(t, "add .", "commit -m links")
	expect(t, Options{}, allClear)
	edit(t, "parts.star", "0.02", "0.03")
	expect(t, Options{}, "3 changed.$", "!not covered")
}

func TestSparseCheckout(t *testing.T) {
	enterRepository(t, map[string]string{
		"lib/parts.star": files["parts.star"], "far/one.star": strings.Replace(files["one.star"], "parts", "../lib/parts", 1),
		"near/two.star": strings.Replace(files["two.star"], "parts", "../lib/parts", 1),
	})
	git(t, "sparse-checkout set near")
	expect(t, Options{}, `\AFrom .*: 2 unchanged.$`)
	git(t, "sparse-checkout set lib")
	edit(t, "lib/parts.star", "0.02", "0.03")
	expect(t, Options{}, "^2 experiments: far/one.star, near/two.star$")
}

func TestFilters(t *testing.T) {
	testenv.Program(t, "sed")
	enterRepository(t, files)
	write(t, map[string]string{".gitattributes": "parts.star filter=step\n"})
	for key, command := range map[string]string{"clean": "sed s/0.02/@STEP@/", "smudge": "sed s/@STEP@/0.02/"} {
		must(t, exec.Command("git", "config", "filter.step."+key, command).Run())
	}
	git(t, "add --renormalize .", "add .", "commit -m filter")
	expect(t, Options{}, allClear)
	edit(t, "parts.star", "max_steps = 5", "max_steps = 6")
	expect(t, Options{}, `max_steps +5 → 6`, "!fixed|~.*learning_rate")
	git(t, "checkout .", "config --unset filter.step.smudge")
	expect(t, Options{}, allClear)
}

func TestMergeBase(t *testing.T) {
	enterRepository(t, files)
	git(t, "branch topic")
	edit(t, "one.star", "blocks = 1", "blocks = 3")
	git(t, "commit -am ahead", "checkout topic")
	edit(t, "two.star", "blocks = 2", "blocks = 1")
	expect(t, Options{Base: "main..."}, "^two.star$", "!one.star")
	expect(t, Options{Base: "topic...main"}, "^one.star$", "!two.star")
	expectError(t, Options{Base: "topic...main", Head: "main"}, "leave one out")
	expectError(t, Options{Base: "mian..."}, `unknown revision "mian"`)

	git(t, "commit -am aside", "clone --depth 1 --no-single-branch file://"+filepath.ToSlash(absolute("."))+" ../shallow")
	t.Chdir("../shallow")
	expect(t, Options{}, allClear)
	expectError(t, Options{Base: "origin/main..."}, "git fetch --unshallow")
}

func TestRenameAlongWithName(t *testing.T) {
	enterRepository(t, files)
	git(t, "mv two.star pair.star")
	edit(t, "pair.star", `"two"`, `"pair"`)
	expect(t, Options{}, "^renamed  two.star → pair.star$", `name +"two" → "pair" +pair.star:3$`, "a new run starts", "!added|removed|not covered")
}
