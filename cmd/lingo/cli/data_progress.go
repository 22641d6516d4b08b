package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/lingo/lingo/internal/units"
)

// downloadWatcher prints a line for each file and, on a terminal, a bar while it arrives.
type downloadWatcher struct {
	stdout, stderr io.Writer
	width          int // 0 if there is no terminal
	drawn          time.Time
}

func newDownloadWatcher(stdout, stderr io.Writer) *downloadWatcher {
	w := &downloadWatcher{stdout: stdout, stderr: stderr}
	if f, ok := stderr.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil {
			w.width = max(width-1, 0)
		}
	}
	return w
}

func (w *downloadWatcher) Received(file string, bytes, total int64) {
	if w.width > 0 && time.Since(w.drawn) >= redrawInterval {
		w.erase()
		fmt.Fprint(w.stderr, downloadBar(file, bytes, total, w.width))
		w.drawn = time.Now()
	}
}

func (w *downloadWatcher) Retrying(err error, after time.Duration) {
	w.erase()
	fmt.Fprintf(w.stderr, "warning: %v; trying again in %v\n", err, after)
}

func (w *downloadWatcher) Ready(path string, written bool) {
	w.erase()
	verb := "kept"
	if written {
		verb = "wrote"
	}
	fmt.Fprintln(w.stdout, verb, path)
}

func (w *downloadWatcher) erase() {
	if !w.drawn.IsZero() {
		fmt.Fprintf(w.stderr, "\r%s\r", strings.Repeat(" ", w.width))
		w.drawn = time.Time{}
	}
}

func downloadBar(file string, bytes, total int64, width int) string {
	fields := []string{file, units.Scaled(bytes, "B")}
	if total > 0 {
		fields = []string{file, gauge(float64(bytes)/float64(total), maxGauge/2), fields[1] + " of " + units.Scaled(total, "B")}
	}
	return fitFields(fields, width)
}
