package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/catalog"
)

func TestDataIsFetchedListedAndVerified(t *testing.T) {
	set, _ := catalog.Find("tinyshakespeare")
	original := set.Locate("input.txt")
	if original == "" {
		t.Skip("needs data://tinyshakespeare/input.txt")
	}
	mirror := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(filepath.Dir(original)))))
	defer mirror.Close()
	for _, name := range []string{"LINGO_DATA", "HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("LINGO_DATA_MIRROR", mirror.URL)
	expect := func(command string, status int, want string) {
		t.Helper()
		var out strings.Builder
		root := New()
		root.SetOut(&out)
		root.SetErr(&out)
		root.SetArgs(strings.Fields(command))
		if got := Run(root); got != status || !strings.Contains(out.String(), want) {
			t.Fatalf("%s: got status %d and\n%s\nwant %d and %q", command, got, &out, status, want)
		}
	}
	get := "data get tinyshakespeare --mirror " + mirror.URL
	expect("data fetch", exitUsage, "unknown command")
	expect("data verify plays", exitUsage, "want one of mnist, ")
	expect("data verify tinyshakespeare", exitFailed, "input.txt: missing")
	expect(get+"/elsewhere", exitFailed, "404")
	expect(get, 0, "wrote ")
	expect(get, 0, "kept ")
	fetched := set.Locate("input.txt")
	expect("data list", 0, filepath.Dir(fetched))
	if err := os.Truncate(fetched, 10); err != nil {
		t.Fatal(err)
	}
	expect("data verify tinyshakespeare", exitFailed, "wrong checksum")
	expect(get, 0, "wrote ")
	expect("data verify tinyshakespeare", 0, fetched+": ok")
}

func TestDownloadBar(t *testing.T) {
	for total, want := range map[int64]string{3000: "file  █████░░░░░░░░░░  1 kB of 3 kB", -1: "file  1 kB"} {
		if got := downloadBar("file", 1000, total, 79); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
