package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// workspace is what every benchmark needs: the repository, a fresh build of
// lingo and a folder for what the runs write.
type workspace struct {
	root, scratch, lingo string
}

func newWorkspace(ctx context.Context) (*workspace, error) {
	root, err := output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}"))
	if err != nil {
		return nil, err
	}
	w, err := workspaceAround("")
	if err != nil {
		return nil, err
	}
	w.root, w.lingo = root, filepath.Join(w.scratch, "lingo")
	if runtime.GOOS == "windows" {
		w.lingo += ".exe"
	}
	if _, err := output(exec.CommandContext(ctx, "go", "build", "-C", root, "-o", w.lingo, "./cmd/lingo")); err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

// workspaceAround returns a workspace with that lingo, and no repository.
func workspaceAround(lingo string) (*workspace, error) {
	scratch, err := os.MkdirTemp("", "lingo-bench-")
	return &workspace{scratch: scratch, lingo: lingo}, err
}

func (w *workspace) close() error { return os.RemoveAll(w.scratch) }

func pythonFlag(flags *flag.FlagSet, python *string) {
	flags.StringVar(python, "python", cmp.Or(os.Getenv("LINGO_PYTHON"), "python3"), "the Python `program` to compare with; also $LINGO_PYTHON")
}

// output runs cmd and returns what it printed. An error ends with the last of
// what it complained.
func output(cmd *exec.Cmd) (string, error) {
	const linesShown = 15
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, strings.Join(lines[max(0, len(lines)-linesShown):], "\n"))
	}
	return strings.TrimSpace(string(stdout)), nil
}

// machine describes the processor and the system.
func machine() string {
	name := "unknown processor"
	if info, err := os.ReadFile("/proc/cpuinfo"); err == nil {
		if match := regexp.MustCompile(`(?m)^model name\s*: (.+)$`).FindSubmatch(info); match != nil {
			name = string(match[1])
		}
	} else if brand, err := output(exec.Command("sysctl", "-n", "machdep.cpu.brand_string")); err == nil {
		name = brand
	}
	return fmt.Sprintf("%s, %d CPUs, %s/%s", name, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
}
