package rundir

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/lingo/lingo/internal/atomicfile"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
)

// writeBuffer gathers a checkpoint's small tensors, since each write to a network file system is slow.
const writeBuffer = 64 << 10

// A Writer has the sole right to change a run folder. The system takes that
// right back when the process ends, however it ends.
type Writer struct {
	Dir
	// Unlocked is why the folder could not be locked, on a file system without locks.
	Unlocked error

	lock    *flock.Flock
	assets  checkpoint.Named[string]  // their hashes, by name
	metrics *os.File                  // opened by the first Append
	events  eventsFile                // known after the first Retain or Append
	wrap    func(io.Writer) io.Writer // lets tests fill the disk
}

// Acquire makes d if it must, and becomes its Writer.
func (d Dir) Acquire() (*Writer, error) {
	if _, err := d.HasRun(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(string(d), 0o777); err != nil {
		return nil, writeError(string(d), err)
	}
	w := &Writer{Dir: d, wrap: func(w io.Writer) io.Writer { return w }}
	if err := w.takeLock(); err != nil {
		return nil, err
	}
	removeTemps(string(d))
	removeTemps(d.Join(checkpointsDir))
	return w, nil
}

// AcquireFresh acquires the first of d, d-2, d-3 and so on that is free for a new run.
func (d Dir) AcquireFresh() (*Writer, error) {
	for n := 1; ; n++ {
		sibling, err := d.sibling(n)
		if err != nil {
			return nil, err
		}
		if sibling.started() {
			continue
		}
		w, err := sibling.Acquire()
		switch {
		case errors.Is(err, ErrBusy), errors.Is(err, ErrForeign):
		case err != nil:
			return nil, err
		case !sibling.started(): // still, now that nobody else can start it
			return w, nil
		default:
			if err := w.Close(); err != nil {
				return nil, err
			}
		}
	}
}

func (d Dir) started() bool {
	_, err := os.Lstat(d.Join(InfoFile))
	return err == nil
}

// Close gives the folder up.
func (w *Writer) Close() error {
	return errors.Join(w.closeMetrics(), w.lock.Close())
}

// update gives the named file that content, unless it has it already.
func (w *Writer) update(name string, content []byte) error {
	if old, err := os.ReadFile(w.Join(name)); err == nil && bytes.Equal(old, content) {
		return nil
	}
	return w.replace(w.Join(name), func(f io.Writer) error {
		_, err := f.Write(content)
		return err
	})
}

// replace gives path the content that fill writes: all of it and durably, or none.
func (w *Writer) replace(path string, fill func(io.Writer) error) error {
	dir := filepath.Dir(path)
	temp := filepath.Join(dir, tempPrefix+strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	f, err := os.Create(temp)
	if err != nil {
		return writeError(path, err)
	}
	buffered := bufio.NewWriterSize(w.wrap(f), writeBuffer)
	if err = fill(buffered); err == nil {
		err = cmp.Or(buffered.Flush(), atomicfile.Sync(f))
	}
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp) // or the next Writer will
		return writeError(path, err)
	}
	syncDir(dir)
	return nil
}

// syncDir makes a rename survive a power cut, where the system can: Windows and
// some network file systems cannot.
func syncDir(dir string) {
	if f, err := os.Open(dir); err == nil {
		_ = f.Sync()
		_ = f.Close()
	}
}

// removeTemps tidies up after a kill. A file that stays does no harm.
func removeTemps(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), tempPrefix) {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
}

// writeError names the file that the user knows, rather than a temporary one.
func writeError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if diskFull(err) {
		return fmt.Errorf("cannot write %s: %w; free some space and run the same command to go on from the last checkpoint", path, err)
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
