package evaler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/lingo/lingo/runtime/internal/store/summary"
)

// A Job is the trainer's end of the link. It takes one request at a time.
type Job struct {
	requests io.WriteCloser
	kill     context.CancelFunc
	results  chan []summary.Record
	ended    chan struct{}
	err      error // why, once it has ended
}

// Start runs a program that calls [Serve] on its standard input and output.
// onEnd is told when the job ends, and why.
func Start(command []string, onEnd func(error)) (*Job, error) {
	ctx, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	var said strings.Builder
	cmd.Stderr = &said
	requests, inErr := cmd.StdinPipe()
	replies, outErr := cmd.StdoutPipe()
	err := errors.Join(inErr, outErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		return nil, fmt.Errorf("cannot start the evaler: %w", err)
	}
	return link(requests, replies, kill, onEnd, func() error {
		_ = cmd.Wait() // its state says the same
		return errors.New(strings.TrimSpace(fmt.Sprintf("%v\n%s", cmd.ProcessState, &said)))
	}), nil
}

// Go is [Start] for a job within this process.
func Go(evaluate EvalFunc, onEnd func(error)) *Job {
	ctx, kill := context.WithCancel(context.Background())
	in, requests := io.Pipe()
	replies, out := io.Pipe()
	served := make(chan error, 1)
	go func() {
		served <- errors.Join(Serve(ctx, in, out, evaluate), in.Close(), out.Close())
	}()
	return link(requests, replies, kill, onEnd, func() error { return <-served })
}

// link follows a job that has started. wait returns how it ended.
func link(requests io.WriteCloser, replies io.Reader, kill context.CancelFunc, onEnd func(error), wait func() error) *Job {
	j := &Job{requests: requests, kill: kill, results: make(chan []summary.Record, 1), ended: make(chan struct{})}
	go func() {
		failure := j.receive(replies)
		if failure != nil {
			kill()
		}
		if end := wait(); failure == nil {
			j.err = fmt.Errorf("the evaler ended: %w", end)
		} else {
			j.err = fmt.Errorf("the evaler failed: %w", failure)
		}
		onEnd(j.err)
		close(j.ended)
	}()
	return j
}

// receive passes on results until they end, or one is a failure.
func (j *Job) receive(replies io.Reader) error {
	for dec := json.NewDecoder(replies); ; {
		var r reply
		switch err := dec.Decode(&r); {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return nil
		case err != nil:
			return fmt.Errorf("its standard output holds more than results: %w", err)
		case r.Failure != "":
			return errors.New(r.Failure)
		}
		select {
		case j.results <- r.Records:
		default:
			return errors.New("it answered a request twice")
		}
	}
}

// Request starts the evaluation of a step's checkpoint.
func (j *Job) Request(step int) {
	_, _ = fmt.Fprintln(j.requests, step) // only a job that has ended refuses, and Await says why
}

// Await returns the records that were last requested.
func (j *Job) Await(ctx context.Context) ([]summary.Record, error) {
	select {
	case records := <-j.results:
		return records, nil
	case <-j.ended:
		return nil, j.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close ends the job, and waits for that.
func (j *Job) Close() {
	j.kill()
	_ = j.requests.Close() // nothing that was written matters now
	<-j.ended
}
