// Package atomicfile replaces a user's file so that no failure leaves half of it.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Replace gives an existing file new contents. It keeps the file's mode, writes
// through symbolic links, and refuses a file that is not writable.
func Replace(name string, data []byte) error {
	if _, err := os.Stat(name); err != nil {
		return err
	}
	return Write(name, data)
}

// Write is Replace for a file that need not exist.
func Write(name string, data []byte) error {
	return Stream(name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Stream is Write for contents of any size, which fill writes. If that fails, the file stays as it was.
func Stream(name string, fill func(io.Writer) error) error {
	temp, target, err := begin(name)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(temp)
	if err = fill(buffered); err == nil {
		err = errors.Join(buffered.Flush(), Sync(temp))
	}
	if err = errors.Join(err, temp.Close()); err == nil {
		err = os.Rename(temp.Name(), target)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}

// Sync makes f durable, where its file system can.
func Sync(f *os.File) error {
	if err := f.Sync(); !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}

// Check returns why Write would refuse name, and changes nothing.
func Check(name string) error {
	temp, _, err := begin(name)
	if err != nil {
		return err
	}
	return discard(temp)
}

// begin returns an empty file that can be renamed to target, which is what name leads to.
func begin(name string) (temp *os.File, target string, err error) {
	target, err = filepath.EvalSymlinks(name)
	if errors.Is(err, fs.ErrNotExist) {
		temp, err = createBeside(name, 0o666)
		return temp, name, err
	} else if err != nil {
		return nil, "", err
	}
	stat, err := os.Stat(target)
	if err != nil {
		return nil, "", err
	}
	if !stat.Mode().IsRegular() {
		return nil, "", errors.New(name + " is not a regular file")
	}
	// A rename asks only the folder's permission, so ask the file's first.
	old, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err != nil {
		return nil, "", err
	}
	if err := old.Close(); err != nil {
		return nil, "", err
	}
	if temp, err = createBeside(target, 0o600); err != nil {
		return nil, "", err
	}
	if err := temp.Chmod(stat.Mode()); err != nil {
		return nil, "", errors.Join(err, discard(temp))
	}
	return temp, target, nil
}

// createBeside is os.CreateTemp with a mode. Its error names the folder, which users know.
func createBeside(name string, mode fs.FileMode) (*os.File, error) {
	dir := filepath.Dir(name)
	temp, err := os.OpenFile(filepath.Join(dir, ".lingo-"+rand.Text()+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Op, failure.Path = "create a file in", dir
	}
	return temp, err
}

func discard(temp *os.File) error { return errors.Join(temp.Close(), os.Remove(temp.Name())) }
