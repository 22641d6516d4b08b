package hub

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lingo/lingo/internal/testenv"
)

const (
	commit      = "0123456789abcdef0123456789abcdef01234567"
	weightsFile = "model.safetensors"
	config      = `{"model_type": "tiny"}`
)

var weights = bytes.Repeat([]byte("weights "), 1<<14)

// A fakeHub serves the model org/tiny. As the real one does, it redirects to a second host for a large file.
type fakeHub struct {
	*httptest.Server
	token string // that the model is gated by
	// serve may answer a request for the weights in the place of the second host.
	serve func(w http.ResponseWriter, request int) bool

	mutex  sync.Mutex
	ranges []string // of the requests for the weights
	log    bytes.Buffer
}

func (h *fakeHub) Write(p []byte) (int, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.log.Write(p)
}

func gitHash(content string) string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)))
}

func newFakeHub(t *testing.T) *fakeHub {
	h, sum := &fakeHub{}, fmt.Sprintf("%x", sha256.Sum256(weights))
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token reached another host")
		}
		w.Header().Set("X-Repo-Commit", commit)
		w.Header().Set("Etag", `"`+sum+`"`)
		h.mutex.Lock()
		if r.Method == http.MethodGet {
			h.ranges = append(h.ranges, r.Header.Get("Range"))
		}
		request := len(h.ranges)
		h.mutex.Unlock()
		if h.serve == nil || !h.serve(w, request) {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(weights))
		}
	}))
	t.Cleanup(store.Close)
	refuse := func(w http.ResponseWriter, status int, code string) {
		w.Header().Set("X-Error-Code", code)
		w.WriteHeader(status)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusUnauthorized, "") })
	mux.HandleFunc("/api/models/org/tiny/revision/{name}", func(w http.ResponseWriter, r *http.Request) {
		if name := r.PathValue("name"); name != "main" && name != "refs/pr/1" {
			refuse(w, http.StatusNotFound, "RevisionNotFound")
			return
		}
		_, _ = fmt.Fprintf(w, `{"sha": %q}`, commit)
	})
	mux.HandleFunc("/api/models/org/tiny/tree/"+commit, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("cursor") {
			_, _ = fmt.Fprintf(w, `[{"type": "file", "path": %q, "oid": %q, "size": %d, "lfs": {"oid": %q, "size": %[3]d}}]`, weightsFile, gitHash("pointer"), len(weights), sum)
			return
		}
		w.Header().Set("Link", "<"+h.URL+r.URL.Path+`?cursor=1>; rel="next"`)
		_, _ = fmt.Fprintf(w, `[{"type": "directory", "path": "a b"}, {"type": "file", "path": "a b/config#1.json", "oid": %q, "size": %d}]`, gitHash(config), len(config))
	})
	mux.HandleFunc("/org/tiny/resolve/{revision}/{file...}", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case h.token != "" && r.Header.Get("Authorization") != "Bearer "+h.token:
			refuse(w, http.StatusUnauthorized, "GatedRepo")
		case r.PathValue("file") == weightsFile:
			http.Redirect(w, r, store.URL, http.StatusFound)
		case r.PathValue("file") == "a b/config#1.json":
			_, _ = fmt.Fprint(w, config)
		}
	})
	h.Server = httptest.NewServer(mux)
	t.Cleanup(h.Close)
	for _, variable := range []string{"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_OFFLINE"} {
		t.Setenv(variable, "") // which restores it afterwards
		_ = os.Unsetenv(variable)
	}
	t.Setenv("HF_HOME", t.TempDir())
	t.Setenv("HF_ENDPOINT", h.URL+"/")
	return h
}

// read reads a file as a new process would.
func (h *fakeHub) read(t *testing.T, name, file string) ([]byte, error) {
	c, err := newClient()
	if err != nil {
		return nil, err
	}
	c.progress, c.pause = h, time.Millisecond
	m, err := c.open(t.Context(), name)
	if err != nil {
		return nil, err
	}
	if want := "hf://org/tiny@" + commit; m.Pinned() != want {
		t.Errorf("pinned as %s, want %s", m.Pinned(), want)
	}
	return m.Read(t.Context(), file)
}

func (h *fakeHub) wantWeights(t *testing.T, name string, ranges ...string) {
	t.Helper()
	if got, err := h.read(t, name, weightsFile); err != nil || !bytes.Equal(got, weights) {
		t.Errorf("%s: got %d bytes and the error %v", name, len(got), err)
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if !slices.Equal(h.ranges, ranges) {
		t.Errorf("%s: the weights were asked for with the ranges %q, want %q", name, h.ranges, ranges)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestAFileIsFetchedOnce(t *testing.T) {
	h := newFakeHub(t)
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() { h.wantWeights(t, "hf://org/tiny", "") })
	}
	readers.Wait()
	h.wantWeights(t, "hf://org/tiny@refs/pr/1", "")
	if want := "downloading org/tiny/model.safetensors: 131 kB of 131 kB\n"; strings.Count(h.log.String(), want) != 1 {
		t.Errorf("got the progress %q, want %q once", &h.log, want)
	}
	if got, err := h.read(t, "hf://org/tiny", "a b/config#1.json"); string(got) != config {
		t.Errorf("got %q and the error %v", got, err)
	}
	h.Close()
	for _, name := range []string{"hf://org/tiny", "hf://org/tiny@refs/pr/1", "hf://org/tiny@" + commit} {
		h.wantWeights(t, name, "")
	}
	if _, err := h.read(t, "hf://org/tiny", "vocab.txt"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got the error %v for a file that the model lacks", err)
	}
}

func TestADownloadResumes(t *testing.T) {
	for _, honoursRanges := range []bool{true, false} {
		h := newFakeHub(t)
		h.serve = func(w http.ResponseWriter, request int) bool {
			switch {
			case request == 1:
				w.Header().Set("Content-Length", fmt.Sprint(len(weights)))
				_, _ = w.Write(weights[:5000])
			case request <= attempts:
				w.WriteHeader(http.StatusBadGateway)
			case honoursRanges:
				return false
			default:
				_, _ = w.Write(weights)
			}
			return true
		}
		_, err := h.read(t, "hf://org/tiny", weightsFile)
		wantError(t, err, "502 Bad Gateway")
		h.wantWeights(t, "hf://org/tiny", append([]string{""}, slices.Repeat([]string{"bytes=5000-"}, attempts)...)...)
	}
}

func TestADamagedFileIsNotKept(t *testing.T) {
	h := newFakeHub(t)
	h.serve = func(w http.ResponseWriter, request int) bool {
		if request <= attempts {
			_, _ = w.Write(bytes.ToUpper(weights))
		}
		return request <= attempts
	}
	_, err := h.read(t, "hf://org/tiny", weightsFile)
	wantError(t, err, "it arrives damaged")
	h.wantWeights(t, "hf://org/tiny", make([]string, attempts+1)...)
}

func TestAGatedModelNeedsItsToken(t *testing.T) {
	h := newFakeHub(t)
	h.token = "right"
	_, err := h.read(t, "hf://org/tiny", weightsFile)
	wantError(t, err, "is gated, and there is no token")
	if err := os.WriteFile(filepath.Join(os.Getenv("HF_HOME"), "token"), []byte("right\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HF_TOKEN", "wrong")
	_, err = h.read(t, "hf://org/tiny", weightsFile)
	wantError(t, err, "your token has no access")
	t.Setenv("HF_TOKEN", "")
	h.wantWeights(t, "hf://org/tiny", "")
}

func TestErrorsNameTheirCause(t *testing.T) {
	h := newFakeHub(t)
	for _, c := range []struct{ name, file, want string }{
		{"hf://org/other", "", "hf://org/other: there is no such model"},
		{"hf://org/tiny@v2", "", "no such revision"},
		{"hf://org/tiny/config.json", "", "want hf://ORG/NAME"},
		{"hf://org/tiny@../../x", "", "want hf://ORG/NAME"},
		{"hf://org/tiny", "../refs/main", "want one inside"},
		{"hf://org/tiny", "vocab.txt", "hf://org/tiny has no vocab.txt"},
	} {
		_, err := h.read(t, c.name, cmp.Or(c.file, weightsFile))
		wantError(t, err, c.want)
	}
	t.Setenv("HF_HUB_OFFLINE", "true")
	for _, name := range []string{"hf://org/tiny", "hf://org/other"} {
		_, err := h.read(t, name, weightsFile)
		if wantError(t, err, "and HF_HUB_OFFLINE is set"); errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: a file that is not cached passes for one that does not exist", name)
		}
	}
	t.Setenv("HF_HUB_OFFLINE", "0")
	h.Close()
	_, err := h.read(t, "hf://org/other", weightsFile)
	wantError(t, err, "cannot be reached")
}

func TestAFolderIsAModel(t *testing.T) {
	folder := t.TempDir()
	if IsModel(folder) {
		t.Error("an empty folder is a model")
	}
	if err := os.WriteFile(filepath.Join(folder, "config.json"), []byte(config), 0o666); err != nil || !IsModel(folder) {
		t.Fatalf("a folder with config.json is no model: %v", err)
	}
	m, err := Open(t.Context(), folder)
	if err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]bool{"config.json": true, weightsFile: false} {
		if got, err := m.Has(t.Context(), file); got != want || err != nil {
			t.Errorf("has %s: got %v and the error %v", file, got, err)
		}
	}
	_, err = Open(t.Context(), filepath.Join(folder, "gpt2"))
	wantError(t, err, "is not a folder")
}

func TestTheCacheIsSharedWithPython(t *testing.T) {
	python, h, theirs := testenv.Python(t, "huggingface_hub"), newFakeHub(t), t.TempDir()
	h.wantWeights(t, "hf://org/tiny", "")
	if _, err := h.read(t, "hf://org/tiny", "a b/config#1.json"); err != nil {
		t.Fatal(err)
	}
	const script = `import json, sys, huggingface_hub as hub
ours = hub.hf_hub_download("org/tiny", "model.safetensors")
assert ours.startswith(hub.snapshot_download("org/tiny", local_files_only=True))
cache = hub.scan_cache_dir()
hub.hf_hub_download("org/tiny", "model.safetensors", cache_dir=sys.argv[1])
print(json.dumps([len(open(ours).read()), cache.size_on_disk, len(cache.warnings)]))`
	command := exec.Command(python, "-c", script, theirs)
	command.Env, command.Stderr = append(os.Environ(), "HF_HUB_DISABLE_TELEMETRY=1"), t.Output()
	out, err := command.Output()
	var got []int
	if want := []int{len(weights), len(weights) + len(config), 0}; err != nil || json.Unmarshal(out, &got) != nil || !slices.Equal(got, want) {
		t.Errorf("Python found %s, want %v (%v)", out, want, err)
	}
	t.Setenv("HF_HUB_CACHE", theirs)
	h.wantWeights(t, "hf://org/tiny", "", "") // one download for each cache
}
