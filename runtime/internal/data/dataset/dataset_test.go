package dataset

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// isolate points every search folder that can be moved into a new one.
func isolate(t *testing.T) (folders []string) {
	t.Helper()
	root := t.TempDir()
	in := func(names ...string) string {
		for i, name := range names {
			names[i] = filepath.Join(root, name)
		}
		return strings.Join(names, string(filepath.ListSeparator))
	}
	t.Setenv("LINGO_DATA", in("a", "b"))
	t.Setenv("XDG_DATA_DIRS", in("c", "d"))
	for _, variable := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(variable, in("home"))
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	return []string{in("a"), in("b"), filepath.Join(cache, "lingo"), in("c/datasets"), in("d/datasets")}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

func content(t *testing.T, name string) string {
	t.Helper()
	f, err := Open(name)
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(f)
	if err != nil {
		t.Fatal(err)
	}
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestLookupOrder(t *testing.T) {
	const relative = "fashion-mnist-sample/LICENSE"
	folders := isolate(t)
	for _, folder := range folders {
		write(t, filepath.Join(folder, relative), folder)
	}
	for _, folder := range folders {
		if got := content(t, scheme+relative); got != folder {
			t.Errorf("got the file in %s, want the one in %s", got, folder)
		}
		if err := os.Remove(filepath.Join(folder, relative)); err != nil {
			t.Fatal(err)
		}
	}
	if got := content(t, scheme+relative); !strings.Contains(got, "Zalando") {
		t.Errorf("got %q, want the built-in licence", got)
	}
}

func TestAFileInPlaceOfASetIsPassedOver(t *testing.T) {
	folders := isolate(t)
	write(t, filepath.Join(folders[0], "set"), "")
	write(t, filepath.Join(folders[1], "set", "file"), "found")
	if got := content(t, "data://set/file"); got != "found" {
		t.Errorf("got %q", got)
	}
}

func TestErrors(t *testing.T) {
	folders := isolate(t)
	write(t, filepath.Join(folders[0], "set", "folder", "file"), "")
	missing := filepath.Join(folders[0], "missing")
	for name, want := range map[string]string{
		"data://set/file":                  "$LINGO_DATA:\n  " + strings.Join(folders, "\n  "),
		"data://fashion-mnist/absent":      "apt install dataset-fashion-mnist",
		"data://fashion-mnist/LICENSE":     "built in: data://fashion-mnist-sample/LICENSE",
		"data://fashion-mnist-sample/typo": "\n  train-images-idx3-ubyte.gz",
		"data://mnist/absent":              "`lingo data get mnist` fetches train-images",
		"data://set/folder":                "is a folder",
		"data://set":                       "want data://NAME/FILE",
		"data://set/":                      "want data://NAME/FILE",
		"data:///set/file":                 "want data://NAME/FILE",
		"data://set/../file":               "want data://NAME/FILE",
		"s3://bucket/file":                 "download the file first",
		missing:                            "cannot open " + missing + ": ",
		folders[0]:                         "is a folder",
	} {
		if _, err := Open(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open(%q): got %v, want %q", name, err, want)
		}
	}
}

func TestBuiltinFilesAreSmall(t *testing.T) {
	total := 0
	err := fs.WalkDir(builtin, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := builtin.ReadFile(path)
		total += len(data)
		return err
	})
	if err != nil || total > 3e6 {
		t.Errorf("got %d bytes and error %v, want at most 3 MB", total, err)
	}
}
