// Package compat holds lingo to what it has released. See docs/compatibility.md.
package compat

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lingo/lingo/cmd/lingo/cli"
)

const root = "../.."

var record = flag.Bool("record", false, "write the records that testdata lacks; only for a checkout of a release")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// released returns a record of the release. With -record, a missing one is first written from current.
func released(t *testing.T, name, current string) string {
	t.Helper()
	path := filepath.Join("testdata", name)
	if _, err := os.Stat(path); err != nil && *record {
		must(t, os.WriteFile(path, []byte(current), 0o666))
	}
	content, err := os.ReadFile(path)
	must(t, err)
	if len(content) == 0 {
		t.Fatalf("%s is empty", path)
	}
	return string(content)
}

// keepsLines fails for each line of a record that current lacks. New lines are allowed.
func keepsLines(t *testing.T, name, current string) {
	t.Helper()
	lines := strings.Split(current, "\n")
	for line := range strings.SplitSeq(released(t, name, current), "\n") {
		if !slices.Contains(lines, line) {
			t.Errorf("%s: this no longer holds: %s", name, line)
		}
	}
}

// lingo runs a command line, and returns its output, its messages and its exit status.
func lingo(args ...string) (stdout, stderr string, status int) {
	var out, messages strings.Builder
	cmd := cli.New()
	cmd.SetOut(&out)
	cmd.SetErr(&messages)
	cmd.SetArgs(args)
	status = cli.Run(cmd)
	return out.String(), messages.String(), status
}

func TestCommandsKeepTheirFlags(t *testing.T) {
	var b strings.Builder
	var list func(*cobra.Command)
	list = func(cmd *cobra.Command) {
		fmt.Fprintln(&b, cmd.CommandPath())
		cmd.InheritedFlags() // merges them into Flags
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			name := cmd.CommandPath() + " --" + f.Name
			fmt.Fprintf(&b, "%s defaults to %q, and alone means %q\n", name, f.DefValue, f.NoOptDefVal)
			// A line for each choice, so that one can be added.
			for choice := range strings.SplitSeq(f.Value.Type(), "|") {
				if choice != "func" { // which says nothing of the values
					fmt.Fprintf(&b, "%s takes %s\n", name, choice)
				}
			}
			if f.Shorthand != "" {
				fmt.Fprintf(&b, "%s is also -%s\n", name, f.Shorthand)
			}
		})
		for _, sub := range cmd.Commands() {
			list(sub)
		}
	}
	list(cli.New())
	keepsLines(t, "flags.txt", b.String())
}

var runFolder = regexp.MustCompile(`runs/\w+-[0-9a-f]{8}`)

func TestExperimentsKeepTheirValuesAndRunFolders(t *testing.T) {
	files, err := filepath.Glob("testdata/experiments/*.star")
	must(t, err)
	// ptb.star is a library.
	files = slices.DeleteFunc(files, func(file string) bool { return filepath.Base(file) == "ptb.star" })
	if len(files) == 0 {
		t.Fatal("found no experiments")
	}
	for _, file := range files {
		values, messages, status := lingo("show", file)
		if status != 0 {
			t.Errorf("%s no longer evaluates: %s", file, messages)
			continue
		}
		// With no run to evaluate, eval names the folder that it looked in.
		_, messages, _ = lingo("eval", file)
		folder := runFolder.FindString(filepath.ToSlash(messages))
		keepsLines(t, "experiments/"+strings.TrimSuffix(filepath.Base(file), ".star")+".txt", "run folder: "+folder+"\n"+values)
	}
}

// The release trained this run for 6 of its 12 steps. It has a Starlark layer,
// moving averages, dropout, recurrent state, and two tasks with vocabularies.
func TestTheSameCommandResumesAReleasedRun(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/unfinished")))
	t.Chdir(dir)
	out, messages, status := lingo("train", "experiment.star", "--device", "cpu", "--format", "json")
	if status != 0 || !strings.Contains(messages, "resuming "+filepath.Join("runs", "unfinished-4f7e1aea")+" from step 6") {
		t.Fatalf("got status %d and:\n%s", status, messages)
	}
	results := json.NewDecoder(strings.NewReader(out))
	for _, want := range []float64{2.0975018696612624, 2.3151355191885705} { // of the release's unbroken run
		var got struct {
			Step int
			Loss float64
		}
		must(t, results.Decode(&got))
		if got.Step != 12 || !(math.Abs(got.Loss-want) < 1e-5) { // instruction sets round differently
			t.Errorf("got %+v, want a loss of %v at step 12", got, want)
		}
	}
}

func TestAReleasedRunIsFoundAfterALocalIsRenamed(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/unfinished")))
	t.Chdir(dir)
	text, err := os.ReadFile("experiment.star")
	must(t, err)
	renamed := strings.ReplaceAll(string(text), "scope", "where")
	must(t, os.WriteFile("experiment.star", []byte(renamed), 0o666))
	_, messages, status := lingo("train", "experiment.star", "--device", "cpu")
	if renamed == string(text) || status != 0 || !strings.Contains(messages, "resuming "+filepath.Join("runs", "unfinished-4f7e1aea")) {
		t.Errorf("got status %d and:\n%s", status, messages)
	}
}

func TestStoredFilesAreNeverWrittenAnew(t *testing.T) {
	var b strings.Builder
	for _, dir := range []string{"testdata/runs", "testdata/bundles", "release/compat/testdata"} {
		must(t, fs.WalkDir(os.DirFS(root), dir, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || entry.Name() == "stored.sha256" {
				return err
			}
			content, err := os.ReadFile(filepath.Join(root, name))
			fmt.Fprintf(&b, "%x  %s\n", sha256.Sum256(content), name)
			return err
		}))
	}
	keepsLines(t, "stored.sha256", b.String())
}
