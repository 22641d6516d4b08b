package rundir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
)

const (
	checkpointName = "step-%08d.safetensors"
	damagedSuffix  = ".damaged"
)

// CheckpointPath returns the file for the checkpoint of a step.
func (d Dir) CheckpointPath(step int) string {
	return filepath.Join(d.Join(checkpointsDir), fmt.Sprintf(checkpointName, step))
}

// Steps returns the steps that have a checkpoint, in ascending order.
func (d Dir) Steps() ([]int, error) {
	entries, err := os.ReadDir(d.Join(checkpointsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var steps []int
	for _, e := range entries {
		var step int
		_, err := fmt.Sscanf(e.Name(), "step-%d", &step)
		if err == nil && e.Name() == fmt.Sprintf(checkpointName, step) {
			steps = append(steps, step)
		}
	}
	slices.Sort(steps)
	return steps, nil
}

// Newest opens the newest sound checkpoint, or returns nil if there is none. It tells
// damaged about each one that it has to pass over.
func (d Dir) Newest(damaged func(error)) (*checkpoint.File, error) {
	steps, err := d.Steps()
	if err != nil {
		return nil, err
	}
	for _, step := range slices.Backward(steps) {
		switch c, err := d.Sound(step); {
		case errors.Is(err, checkpoint.ErrDamaged):
			damaged(err)
		case err != nil && vanished(d.CheckpointPath(step)): // a trainer pruned it, so there is a newer one
			return d.Newest(damaged)
		default:
			return c, err
		}
	}
	return nil, nil
}

// Sound opens the checkpoint of a step. If its content is at fault, the error is [checkpoint.ErrDamaged].
func (d Dir) Sound(step int) (*checkpoint.File, error) {
	path := d.CheckpointPath(step)
	switch c, err := openStep(path, step); {
	case err == nil:
		return d.withAssets(c)
	case errors.Is(err, checkpoint.ErrDamaged):
		return nil, fmt.Errorf("%s is %w", path, err)
	default:
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
}

func vanished(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// Checkpoint opens the checkpoint of a step.
func (d Dir) Checkpoint(step int) (*checkpoint.File, error) {
	return OpenCheckpoint(d.CheckpointPath(step))
}

// Peek returns the state in the checkpoint of a step, without checking that file.
func (d Dir) Peek(step int) (checkpoint.State, error) {
	f, err := os.Open(d.CheckpointPath(step))
	if err != nil {
		return checkpoint.State{}, err
	}
	defer func() { _ = f.Close() }() // it was only read
	stat, err := f.Stat()
	if err != nil {
		return checkpoint.State{}, err
	}
	return checkpoint.Peek(f, stat.Size())
}

// OpenCheckpoint opens a checkpoint file of any name. One that lies in a run is checked against that run's files.
func OpenCheckpoint(path string) (*checkpoint.File, error) {
	c, err := openFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	if d := Holding(path); d != "" {
		return d.withAssets(c)
	}
	return c, nil
}

// withAssets returns c, or closes it if d lacks a file that it needs.
func (d Dir) withAssets(c *checkpoint.File) (*checkpoint.File, error) {
	if err := d.checkAssets(c); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Holding returns the run that a checkpoint file lies in, or "".
func Holding(path string) Dir {
	if d := Dir(filepath.Join(filepath.Dir(path), "..")); filepath.Base(filepath.Dir(path)) == checkpointsDir && d.started() {
		return d
	}
	return ""
}

func openStep(path string, step int) (*checkpoint.File, error) {
	c, err := openFile(path)
	if err == nil && c.Step != step {
		c.Close()
		return nil, fmt.Errorf("%w (it holds step %d)", checkpoint.ErrDamaged, c.Step)
	}
	return c, err
}

func openFile(path string) (*checkpoint.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the file
	}
	var c *checkpoint.File
	stat, err := f.Stat()
	if err == nil {
		c, err = checkpoint.Open(f, stat.Size())
	}
	if err != nil {
		_ = f.Close() // it was only read
	}
	return c, err
}

// SetAsideAfter renames the checkpoints past step, which [Dir.Newest] found
// damaged. Left in place, they would push sound ones out of those that are kept.
func (w *Writer) SetAsideAfter(step int) error {
	steps, err := w.Steps()
	if err != nil {
		return err
	}
	for _, s := range steps {
		if s > step {
			if err := w.SetAside(s); err != nil {
				return err
			}
		}
	}
	return nil
}

// SetAside renames the damaged checkpoint of a step.
func (w *Writer) SetAside(step int) error {
	return os.Rename(w.CheckpointPath(step), w.CheckpointPath(step)+damagedSuffix)
}

// Save writes c, and then prunes.
func (w *Writer) Save(c *checkpoint.Checkpoint, keep int, spared ...int) error {
	if err := w.closeMetrics(); err != nil {
		return err
	}
	if err := os.MkdirAll(w.Join(checkpointsDir), 0o777); err != nil {
		return writeError(w.Join(checkpointsDir), err)
	}
	c.Files = w.assets
	err := w.replace(w.CheckpointPath(c.Step), func(f io.Writer) error { return checkpoint.Write(f, c) })
	if err != nil {
		return err
	}
	return w.Prune(keep, spared...)
}

// Amend gives the checkpoint of a step other results.
func (w *Writer) Amend(step int, results checkpoint.Results) error {
	if err := w.closeMetrics(); err != nil {
		return err
	}
	path := w.CheckpointPath(step)
	return w.replace(path, func(to io.Writer) error {
		old, err := openFile(path)
		if err != nil {
			return err
		}
		defer old.Close()
		c := old.Copy()
		c.Results = results
		return checkpoint.Write(to, c)
	})
}

// Prune removes the checkpoints that are neither among the newest keep nor of a
// spared step. A keep of 0 removes none.
func (w *Writer) Prune(keep int, spared ...int) error {
	if keep == 0 {
		return nil
	}
	steps, err := w.Steps()
	for _, step := range steps[:max(0, len(steps)-keep)] {
		if !slices.Contains(spared, step) {
			_ = os.Remove(w.CheckpointPath(step)) // Windows refuses while it is being read; the next Save tries again
		}
	}
	return err
}
