// Package sibling hands a command over to another build of the same program:
// one that links libraries without which it cannot even start. The sibling of
// kind "gpu" of a program named lingo is lingo-gpu.
package sibling

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// startLimit is generous, since a driver may first have to wake its hardware.
const startLimit = time.Minute

// kinds lists the siblings, each of which can find the others.
var kinds = []string{"gpu", "mpi"}

// A StartError reports a sibling that is there, but does not run.
type StartError struct {
	Path string
	Said string // what it or the system's loader printed, or else how it ended
}

func (e *StartError) Error() string { return fmt.Sprintf("%s cannot start: %s", e.Path, e.Said) }

// A Program is a sibling that is known to start.
type Program struct {
	Path    string
	Version string // the last word that its --version prints
	kind    string
}

// Find looks for the sibling of that kind beside this program and then on the
// path, and tries it, since after Exec nobody is left to explain a failure.
func Find(ctx context.Context, kind string) (*Program, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if os.Getenv(marker(kind)) != "" {
		return nil, fmt.Errorf("%s was built without the tag %s", self, kind)
	}
	name := strings.TrimSuffix(filepath.Base(self), ".exe")
	for _, other := range kinds {
		if other != kind {
			name = strings.TrimSuffix(name, "-"+other)
		}
	}
	name += "-" + kind
	path, err := exec.LookPath(filepath.Join(filepath.Dir(self), name))
	if err != nil {
		if path, err = exec.LookPath(name); err != nil {
			return nil, fmt.Errorf("there is no %s in %s or on the path", name, filepath.Dir(self))
		}
	}
	p := &Program{Path: path, kind: kind}
	if err := p.askVersion(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Program) askVersion(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, p.Path, "--version")
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	err := cmd.Run()
	words, said := strings.Fields(stdout.String()), strings.TrimSpace(stdout.String()+stderr.String())
	switch {
	case ctx.Err() != nil:
		said = fmt.Sprintf("it did not answer within %v", startLimit)
	case err == nil && len(words) > 0:
		p.Version = words[len(words)-1]
		return nil
	case err == nil:
		said = "it printed no version"
	case said == "":
		said = err.Error()
	}
	return &StartError{p.Path, said}
}

// Exec replaces this process with p, on the same arguments. Its id, terminal and
// ignored signals therefore stay, and its exit status is p's. It returns only if it fails.
func (p *Program) Exec() error {
	err := syscall.Exec(p.Path, append([]string{p.Path}, os.Args[1:]...), append(os.Environ(), marker(p.kind)+"=1"))
	return &StartError{p.Path, err.Error()}
}

// marker names the variable that keeps a wrongly built sibling from handing over again.
func marker(kind string) string { return "LINGO_HANDED_TO_" + strings.ToUpper(kind) }
