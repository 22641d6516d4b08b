//go:build gpu

package cublas

import (
	"regexp"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime/internal/device/cuda/dl"
)

// Leaving out the default search path leaves out the fake driver.
func TestTheRealLibraryHasEveryFunction(t *testing.T) {
	l, err := Load(dl.Folders()[1:], []int{13, 12})
	if err != nil {
		testenv.Missing(t, "needs cuBLAS in CUDA_HOME: %v", err)
	}
	if !regexp.MustCompile(`^1[23]\.\d+\.\d+$`).MatchString(l.Version) {
		t.Errorf("got version %q", l.Version)
	}
}

func TestAMissingLibraryIsExplained(t *testing.T) {
	_, err := Load([]string{dl.Default, t.TempDir()}, []int{1})
	for _, want := range []string{"found no libcublas.so.1 ", "CUDA_HOME", "LD_LIBRARY_PATH"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q in it", err, want)
		}
	}
}
