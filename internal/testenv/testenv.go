// Package testenv finds what some tests need besides Go. A test that lacks it
// is skipped, or fails if LINGO_TEST_ALL=1, so that CI cannot skip by accident.
package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Missing ends the test for want of something, which the message names.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("LINGO_TEST_ALL") == "1" {
		t.Fatalf(format+" (LINGO_TEST_ALL=1 forbids skipping)", args...)
	} else {
		t.Skipf(format, args...)
	}
}

// Python returns an interpreter that can import the modules: $LINGO_PYTHON, or
// else python3 on the path.
func Python(t testing.TB, modules ...string) string {
	t.Helper()
	python := cmp.Or(os.Getenv("LINGO_PYTHON"), "python3")
	// Finding a module is instant, where importing torch takes seconds.
	const script = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
	if err := exec.Command(python, append([]string{"-c", script}, modules...)...).Run(); err != nil {
		Missing(t, "needs Python with [%s]; set LINGO_PYTHON (%s: %v)", strings.Join(modules, ", "), python, err)
	}
	return python
}

// Program returns the path of the named program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "needs %s on the path", name)
	}
	return path
}

// FashionMNIST returns the folder that holds the whole of that data set.
func FashionMNIST(t testing.TB) string {
	t.Helper()
	const dir = "/usr/share/datasets/fashion-mnist"
	if _, err := os.Stat(dir); err != nil {
		Missing(t, "needs Debian's dataset-fashion-mnist: %v", err)
	}
	return dir
}
