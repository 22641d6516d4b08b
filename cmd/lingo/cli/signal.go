package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/lingo/lingo/runtime"
)

// echoWindow is how long further signals are taken for echoes of the first.
// timeout(1), for one, signals both the process and its group.
const echoWindow = time.Second

// interruptible returns a context that Ctrl-C, SIGTERM or SIGHUP ends. A later
// signal kills the process.
func interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(parent, signals...)
	context.AfterFunc(ctx, func() { time.AfterFunc(echoWindow, stop) })
	return ctx, stop
}

// outliveReaders makes a write to a closed pipe fail rather than kill the
// process. In "lingo train | tee", Ctrl-C ends tee before the run is saved.
func outliveReaders() { signal.Ignore(syscall.SIGPIPE) }

// interruption words the error of an interrupted command.
func interruption(err error) string {
	if stopped, ok := errors.AsType[*runtime.StoppedError](err); ok && stopped.Step > 0 {
		return fmt.Sprintf("interrupted; the run is saved at step %d, and training it again resumes there", stopped.Step)
	}
	return "interrupted"
}
