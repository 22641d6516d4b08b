// Package cache keeps what is slow to find out about kernels, from one process to the next.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// A Cache is a folder of values, each behind its checksum. It only saves time, so
// whatever goes wrong with it counts as a miss. The zero Cache keeps nothing.
type Cache struct{ Folder string }

// User returns the cache of that name in the user's cache folder.
func User(name string) Cache {
	root, err := os.UserCacheDir()
	if err != nil {
		return Cache{}
	}
	return Cache{filepath.Join(root, "lingo", name)}
}

// Key hashes strings that hold no NUL.
func Key(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}

// Get returns the value of a key, if it is there and whole.
func (c Cache) Get(key string) (value []byte, ok bool) {
	if c.Folder == "" {
		return nil, false
	}
	data, err := os.ReadFile(filepath.Join(c.Folder, key))
	if err != nil || len(data) < sha256.Size {
		return nil, false
	}
	value = data[sha256.Size:]
	sum := sha256.Sum256(value)
	return value, bytes.HasPrefix(data, sum[:])
}

// Put writes by renaming, since other processes may be reading.
func (c Cache) Put(key string, value []byte) {
	if c.Folder == "" || os.MkdirAll(c.Folder, 0o700) != nil {
		return
	}
	temp, err := os.CreateTemp(c.Folder, "*.tmp")
	if err != nil {
		return
	}
	sum := sha256.Sum256(value)
	_, err = temp.Write(append(sum[:], value...))
	if errors.Join(err, temp.Close()) != nil || os.Rename(temp.Name(), filepath.Join(c.Folder, key)) != nil {
		_ = os.Remove(temp.Name())
	}
}
