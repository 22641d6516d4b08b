package download

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lingo/lingo/internal/catalog"
)

type tally struct {
	received         int64
	retries, written int
}

func (w *tally) Received(_ string, bytes, _ int64) { w.received = bytes }
func (w *tally) Retrying(error, time.Duration)     { w.retries++ }
func (w *tally) Ready(_ string, written bool) {
	if written {
		w.written++
	}
}

// serve returns a client whose mirror gives the answers in turn, and then repeats the last.
func serve(t *testing.T, answers ...http.HandlerFunc) (*Client, *tally) {
	t.Helper()
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answers[min(int(asked.Add(1)), len(answers))-1](w, r)
	}))
	t.Cleanup(server.Close)
	seen := new(tally)
	c, err := NewClient(server.URL, seen)
	if err != nil {
		t.Fatal(err)
	}
	c.pause = time.Millisecond
	return c, seen
}

func send(content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) }
}

func busy(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }

func cutShort(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Length", "3")
	send("a")(w, r)
}

func hang(w http.ResponseWriter, r *http.Request) {
	cutShort(w, r)
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}

// abc has the checksum that RFC 1321 gives.
var abc = catalog.Set{Name: "abc", Downloads: []catalog.Download{{Name: "file", Sums: []string{"md5:900150983cd24fb0d6963f7d28e17f72"}}}}

func TestGetOutlastsFaultsAndKeepsWhatIsRight(t *testing.T) {
	c, seen := serve(t, busy, cutShort, send("abd"), send("abc"), http.NotFound)
	root := t.TempDir()
	for range 2 {
		if err := c.Get(t.Context(), abc, root); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(filepath.Join(root, "abc", "file")); string(got) != "abc" || *seen != (tally{3, 3, 1}) {
		t.Errorf("got %q, %v and %+v", got, err, *seen)
	}
}

func TestAFailedGetLeavesNothing(t *testing.T) {
	for _, test := range []struct {
		answer   http.HandlerFunc
		patience time.Duration
		want     string
		retries  int
	}{
		{http.NotFound, time.Minute, "/abc/file answers 404", 0},
		{busy, time.Minute, "503 Service Unavailable, at the last of 4 attempts", 3},
		{cutShort, time.Minute, "unexpected EOF", 3},
		{send("<html>"), time.Minute, "want md5:9001", 3},
		{hang, 20 * time.Millisecond, "sent nothing for 20ms", 3},
	} {
		c, seen := serve(t, test.answer)
		c.patience = test.patience
		root := t.TempDir()
		err := c.Get(t.Context(), abc, root)
		left, _ := os.ReadDir(filepath.Join(root, "abc"))
		if !strings.Contains(fmt.Sprint(err), test.want) || seen.retries != test.retries || len(left) > 0 {
			t.Errorf("got %v after %d retries, leaving %v; want %q after %d", err, seen.retries, left, test.want, test.retries)
		}
	}
}

func TestGetCanBeInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c, seen := serve(t, func(http.ResponseWriter, *http.Request) { cancel() })
	if err := c.Get(ctx, abc, t.TempDir()); !errors.Is(err, context.Canceled) || seen.retries > 0 {
		t.Errorf("got %v after %d retries", err, seen.retries)
	}
}

// cifarArchive has one image in each batch, out of order. That of class n has the colour (n, 100, 200).
func cifarArchive(t *testing.T) []byte {
	t.Helper()
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	w := tar.NewWriter(zipped)
	for _, n := range []byte{2, 5, 0, 1, 4, 3} {
		name, record := fmt.Sprintf("data_batch_%d.bin", n), []byte{n}
		if n == 0 {
			name = "test_batch.bin"
		}
		for _, value := range []byte{n, 100, 200} {
			record = append(record, bytes.Repeat([]byte{value}, 1024)...)
		}
		err := w.WriteHeader(&tar.Header{Name: "cifar-10-batches-bin/" + name, Size: int64(len(record))})
		if _, failed := w.Write(record); err != nil || failed != nil {
			t.Fatal(err, failed)
		}
	}
	if err := errors.Join(w.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

func TestCIFARBecomesIDX(t *testing.T) {
	archive, root := cifarArchive(t), t.TempDir()
	t.Setenv("LINGO_DATA", root)
	set, _ := catalog.Find("cifar-10")
	set.Downloads[0].Sums = sumOf(archive)
	c, _ := serve(t, send(string(archive)))
	if err := c.Get(t.Context(), set, root); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"train-labels-idx1-ubyte": "\x00\x00\x08\x01\x00\x00\x00\x05\x01\x02\x03\x04\x05",
		"test-images-idx4-ubyte":  "\x00\x00\x08\x04\x00\x00\x00\x01\x00\x00\x00\x20\x00\x00\x00\x20\x00\x00\x00\x03" + strings.Repeat("\x00\x64\xc8", 1024),
	} {
		if got, err := os.ReadFile(set.Locate(name)); string(got) != want {
			t.Errorf("%s: got %.30q, %v", name, got, err)
		}
	}

	const damaged = "test-labels-idx1-ubyte"
	if err := os.WriteFile(set.Locate(damaged), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	for _, f := range Verify(set) {
		if (f.Err != nil) != (f.File == damaged) {
			t.Errorf("%s: got %v", f.File, f.Err)
		}
	}
}

func TestTheChecksumsAreThoseOfRealFiles(t *testing.T) {
	for _, name := range []string{"fashion-mnist", "ptb", "tinyshakespeare"} {
		t.Run(name, func(t *testing.T) {
			set, _ := catalog.Find(name)
			for _, f := range Verify(set) {
				if f.Path == "" {
					t.Skipf("needs data://%s/%s", name, f.File)
				}
				if f.Err != nil {
					t.Errorf("%s: %v", f.Path, f.Err)
				}
			}
		})
	}
}
