package cli

import (
	"fmt"
	"io"
	"os"
	"path"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/lingo/lingo/runtime"
)

const redrawInterval = 100 * time.Millisecond

// progress shows a run as it trains: on a terminal as a live bar, below the
// lines that are written to it, and elsewhere as a line for each record.
type progress struct {
	mu     sync.Mutex
	w      io.Writer
	status runtime.Status
	live   bool // whether there is a bar
	width  int  // the columns that it may fill
	drawn  int  // the columns that it fills now
}

func newProgress(w io.Writer) *progress {
	p := &progress{w: w}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		p.live = true
		go func() { // so that no step pays for formatting
			for p.redraw(int(f.Fd())) {
				time.Sleep(redrawInterval)
			}
		}()
	}
	return p
}

// redraw fits the bar to the terminal, and reports whether it is still live.
func (p *progress) redraw(terminal int) bool {
	width, _, err := term.GetSize(terminal)
	if err != nil || width <= 0 {
		width = 80
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.width = width - 1 // writing to the last column wraps on some terminals
	p.draw()
	return p.live
}

func (p *progress) draw() {
	if p.live && (p.status.StepsTaken > 0 || p.status.Evaluating != "") {
		fmt.Fprintf(p.w, "\r%-*s", p.width, bar(p.status, p.width))
		p.drawn = p.width
	}
}

// erase removes the bar. It uses no escape sequence, so any terminal will do.
func (p *progress) erase() {
	if p.drawn > 0 {
		fmt.Fprintf(p.w, "\r%*s\r", p.drawn, "")
		p.drawn = 0
	}
}

// Write prints whole lines above the bar.
func (p *progress) Write(lines []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	defer p.draw()
	return p.w.Write(lines)
}

func (p *progress) update(s runtime.Status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status = s
}

// record is called from the goroutine that calls update and close.
func (p *progress) record(r runtime.Record) {
	switch {
	case r.Mode == runtime.ModeEval:
		at := p.status
		at.Step = r.Step // which an evaler's results lag behind
		fmt.Fprintf(p, "%s  %s: %s\n", stepOf(at), r.Source(), measures(r))
	case !p.live:
		fields := []string{stepOf(p.status)}
		if who := path.Join(r.Task, r.Learner); who != "" {
			fields = append(fields, who+":")
		}
		fmt.Fprintln(p, joinFields(append(fields, statusFields(p.status, r.Loss)...)))
	}
}

// close removes the bar for good.
func (p *progress) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	p.live = false
}
