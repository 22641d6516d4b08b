package lsp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.lsp.dev/protocol"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark/format"
)

// deadline leaves an evaluation time to report its own limit, with a position.
const deadline = 10 * time.Second

// A Checker returns the warnings about the file at path, and its errors, which
// may be [params.Errors]. It must read .star files through readFile.
type Checker func(path string, readFile func(name string) ([]byte, error)) (warnings params.Errors, err error)

// A job is what a worker is asked to do: to check a file, or to format it.
type job struct {
	Format bool
	Path   string
	Files  *workspace
}

type outcome struct {
	Diagnostics []protocol.Diagnostic
	Reads       []string
	Formatted   []byte
	Failure     string
}

// run does the job in a new process.
func (j job) run(ctx context.Context, command []string) (outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	stdin, err := cmd.StdinPipe() // held open, so that its end tells of ours
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return outcome{}, fmt.Errorf("cannot start a worker: %w", err)
	}
	if err := errors.Join(json.NewEncoder(stdin).Encode(j), cmd.Wait()); ctx.Err() != nil {
		return outcome{}, fmt.Errorf("the file took more than the limit of %v", deadline)
	} else if err != nil {
		reason, _, _ := cutLine(stderr.String())
		return outcome{}, fmt.Errorf("the worker failed (%w): %s", err, reason)
	}
	var done outcome
	if err := protocol.Unmarshal(stdout.Bytes(), &done); err != nil {
		return outcome{}, fmt.Errorf("the worker's answer is damaged: %w", err)
	}
	if done.Failure != "" {
		return outcome{}, errors.New(done.Failure)
	}
	return done, nil
}

// Work does one job for the server that started this process. It returns early
// if the server dies. The process must then exit, since that alone is sure to
// stop an evaluation.
func Work(in io.Reader, out io.Writer, check Checker) error {
	var j job
	if err := json.NewDecoder(in).Decode(&j); err != nil {
		return fmt.Errorf("reading the job: %w", err)
	}
	if j.Files == nil {
		return errors.New("the job has no files")
	}
	ended := make(chan error, 2)
	go func() { ended <- json.NewEncoder(out).Encode(message{j.do(check)}) }()
	go func() {
		_, _ = io.Copy(io.Discard, in) // any end is the server's
		ended <- errors.New("the server has gone")
	}()
	return <-ended
}

func (j job) do(check Checker) outcome {
	if j.Format {
		formatted, err := format.Source(filepath.Base(j.Path), []byte(j.Files.Buffers[j.Path].Text))
		if err != nil {
			headline, _, _ := cutLine(err.Error())
			return outcome{Failure: headline}
		}
		return outcome{Formatted: formatted}
	}
	var mu sync.Mutex // an evaluation that was given up on may still be reading
	var reads []string
	warnings, err := check(j.Path, func(name string) ([]byte, error) {
		mu.Lock()
		reads = append(reads, filepath.Clean(name))
		mu.Unlock()
		return j.Files.read(name)
	})
	mu.Lock()
	defer mu.Unlock()
	return outcome{Diagnostics: j.Files.diagnose(j.Path, slices.Concat(flatten(err), warnings)), Reads: slices.Clone(reads)}
}
