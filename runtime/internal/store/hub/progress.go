package hub

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/lingo/lingo/internal/units"
)

// progress counts the bytes that are written to it. It keeps one line up to date on a
// terminal, and adds a line now and then to a log.
type progress struct {
	out         io.Writer
	name        string
	done, total int64
	terminal    bool
	shown       time.Time
}

func newProgress(out io.Writer, name string, total int64) *progress {
	f, isFile := out.(*os.File)
	return &progress{out: out, name: name, total: total, terminal: isFile && term.IsTerminal(int(f.Fd()))}
}

func (p *progress) Write(b []byte) (int, error) {
	p.done += int64(len(b))
	format, interval := "downloading %s: %s of %s\n", 10*time.Second
	if p.terminal {
		format, interval = "\rdownloading %s: %s of %s\x1b[K", 100*time.Millisecond
	}
	if time.Since(p.shown) >= interval || p.done == p.total {
		p.shown = time.Now()
		_, _ = fmt.Fprintf(p.out, format, p.name, units.Scaled(p.done, "B"), units.Scaled(p.total, "B"))
	}
	return len(b), nil
}

func (p *progress) end() {
	if p.terminal && !p.shown.IsZero() {
		_, _ = fmt.Fprintln(p.out)
	}
}
