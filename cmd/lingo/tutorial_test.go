package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
)

var shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```$")

// TestTutorial runs the page's own commands in order, and checks what it says of them.
func TestTutorial(t *testing.T) {
	shell := testenv.Program(t, "sh")
	testenv.Program(t, "git")
	testenv.Program(t, "awk")
	page, err := os.ReadFile("../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	var transcript strings.Builder
	for _, block := range shellBlock.FindAllStringSubmatch(string(page), -1) {
		cmd := exec.Command(shell, "-euc", block[1])
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &transcript, &transcript
		cmd.Env = append(os.Environ(), "CUDA_VISIBLE_DEVICES=", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull,
			"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
		if err := cmd.Run(); err != nil {
			t.Fatalf("%s%v, after:\n%s", block[1], err, &transcript)
		}
	}
	t.Log(&transcript)

	for _, want := range []string{`64 → 128`, `runs +the weights no longer fit`, `(?m)^ *RANK .*\n *1 .* (0\.9|1\b)`} {
		if !regexp.MustCompile(want).MatchString(transcript.String()) {
			t.Errorf("nothing that was printed matches %s", want)
		}
	}
	// Two runs, and the four trials of the sweep.
	if runs, err := os.ReadDir(filepath.Join(dir, "runs")); err != nil || len(runs) != 6 {
		t.Errorf("got the runs %v, want 6: %v", runs, err)
	}
	for name, want := range map[string]string{
		"report.html":     `thrives`,
		"table.tex":       `units +& seeds & test/accuracy.*\n.*\n(\d+ +& 3 +& 0\.\d+ \$\\pm\$ 0\.\d+ .*\n){3}`,
		"curves.svg":      `(?s)(class="band".*){3}>valid loss<.*>units=64<.*over 3 seeds`,
		"predictions.csv": `^.*\n(.*(thrives|wilts).*\n){5}$`,
	} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil || !regexp.MustCompile(want).Match(content) {
			t.Errorf("%s does not match %s: %v", name, want, err)
		}
	}
}
