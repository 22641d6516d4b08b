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

// interruptible returns a context that Ctrl-C or SIGTERM ends. A later signal
// kills the process.
func interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() { time.AfterFunc(echoWindow, stop) })
	return ctx, stop
}

// interruption words the error of an interrupted command.
func interruption(err error) string {
	if stopped, ok := errors.AsType[*runtime.StoppedError](err); ok && stopped.Step > 0 {
		return fmt.Sprintf("interrupted; the run is saved at step %d, and training it again resumes there", stopped.Step)
	}
	return "interrupted"
}
