package format

import (
	"io/fs"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestShippedFilesAreFormatted(t *testing.T) {
	root := os.DirFS("../..")
	for _, pattern := range []string{"experiments/*.star", "internal/tinyrun/*.star", "testdata/runs/*/experiment.star"} {
		names, err := fs.Glob(root, pattern)
		if len(names) == 0 {
			t.Errorf("nothing matches %s (%v)", pattern, err)
		}
		for _, name := range names {
			src, err := fs.ReadFile(root, name)
			if err != nil {
				t.Fatal(err)
			}
			out, err := Source(name, src)
			if diff := cmp.Diff(string(src), string(out)); err != nil || diff != "" {
				t.Errorf("%s is not formatted (%v):\n%s", name, err, diff)
			}
		}
	}
}
