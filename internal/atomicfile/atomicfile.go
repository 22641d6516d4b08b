// Package atomicfile replaces a user's file so that no failure leaves half of it.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
)

// Replace gives an existing file new contents. It keeps the file's mode, writes
// through symbolic links, and refuses a file that is not writable.
func Replace(name string, data []byte) error {
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	// A rename asks only the folder's permission, so ask the file's first.
	old, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	stat, err := old.Stat()
	if err := errors.Join(err, old.Close()); err != nil {
		return err
	}
	if !stat.Mode().IsRegular() {
		return errors.New(name + " is not a regular file")
	}
	temp, err := os.CreateTemp(filepath.Dir(target), ".lingo-*.tmp")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Chmod(stat.Mode()), temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), target)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}
