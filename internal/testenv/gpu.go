package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// FakeDriver reports whether gpu/test has put its fake driver in the place of CUDA.
func FakeDriver() bool { return os.Getenv("LINGO_FAKE_DRIVER") != "" }

// A Fault is a change to the source of a kernel, and the test that must notice it.
type Fault struct {
	// In is the source that holds Old exactly once. New is no longer than Old.
	In, Old, New string
	Test         string // as -run takes it
	Want         string // in what the test prints
}

// MustBeFound runs the test in a copy of this program whose embedded source has
// the fault. Patching the copy needs neither a rebuild nor a hook in the product.
func (f Fault) MustBeFound(t *testing.T) {
	t.Helper()
	if strings.Count(f.In, f.Old) != 1 || len(f.New) > len(f.Old) {
		t.Fatalf("cannot replace %q with %q; has the kernel changed?", f.Old, f.New)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	program, err := os.ReadFile(self)
	if err != nil {
		t.Fatal(err)
	}
	faulty := strings.Replace(f.In, f.Old, f.New+strings.Repeat(" ", len(f.Old)-len(f.New)), 1)
	path := filepath.Join(t.TempDir(), "faulty.test")
	if err := os.WriteFile(path, bytes.ReplaceAll(program, []byte(f.In), []byte(faulty)), 0o777); err != nil {
		t.Fatal(err)
	}
	out, err := exec.CommandContext(t.Context(), path, "-test.run", f.Test).CombinedOutput()
	if err == nil || !bytes.Contains(out, []byte("--- FAIL")) || !bytes.Contains(out, []byte(f.Want)) {
		t.Errorf("with %q, want %s to fail with %q; got %v:\n%.2000s", f.New, f.Test, f.Want, err, out)
	}
}
