package rundir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// ErrBusy is wrapped by the error for a folder that has a Writer already.
var ErrBusy = errors.New("in use by another trainer")

// lockPatience outlasts the moment for which [Dir.Unattended] holds the lock.
const lockPatience = 250 * time.Millisecond

func (w *Writer) takeLock() error {
	err := w.tryLock(os.O_RDWR) // NFS locks only a file that is open for writing
	if cannotOpen(err) && exists(w.lock.Path()) {
		err = w.tryLock(os.O_RDONLY) // a finished run still gives its results in a read-only folder
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s is %w; wait for it, stop it, or start another run with --fresh", w.Dir, ErrBusy)
	case cannotOpen(err):
		return writeError(w.lock.Path(), err)
	}
	w.Unlocked = err // file systems have no one code for having no locks
	return nil
}

func (w *Writer) tryLock(access int) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	w.lock = flock.New(w.Join(lockFile), flock.SetFlag(os.O_CREATE|access), flock.SetPermissions(0o666))
	_, err := w.lock.TryLockContext(ctx, lockPatience/10)
	return err
}

func cannotOpen(err error) bool {
	_, ok := errors.AsType[*fs.PathError](err)
	return ok
}

// Unattended reports whether d has a run, and surely no Writer. It changes no file.
func (d Dir) Unattended() bool {
	if !d.started() {
		return false
	}
	lock := flock.New(d.Join(lockFile), flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Close() }() // it was only read
	free, err := lock.TryRLock()
	return free || errors.Is(err, fs.ErrNotExist)
}
