//go:build gpu

package nvrtc

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// A cache is a folder of images, each behind its checksum. It only saves time, so
// whatever goes wrong with it counts as a miss. The zero cache keeps nothing.
type cache struct{ folder string }

func userCache() cache {
	root, err := os.UserCacheDir()
	if err != nil {
		return cache{}
	}
	return cache{filepath.Join(root, "lingo", "kernels")}
}

// keyOf hashes strings that hold no NUL.
func keyOf(parts []string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}

func (c cache) get(key string) (image []byte, ok bool) {
	if c.folder == "" {
		return nil, false
	}
	data, err := os.ReadFile(filepath.Join(c.folder, key))
	if err != nil || len(data) < sha256.Size {
		return nil, false
	}
	image = data[sha256.Size:]
	sum := sha256.Sum256(image)
	return image, bytes.HasPrefix(data, sum[:])
}

// put writes by renaming, since other processes may be reading.
func (c cache) put(key string, image []byte) {
	if c.folder == "" || os.MkdirAll(c.folder, 0o700) != nil {
		return
	}
	temp, err := os.CreateTemp(c.folder, "*.tmp")
	if err != nil {
		return
	}
	sum := sha256.Sum256(image)
	_, err = temp.Write(append(sum[:], image...))
	if errors.Join(err, temp.Close()) != nil || os.Rename(temp.Name(), filepath.Join(c.folder, key)) != nil {
		_ = os.Remove(temp.Name())
	}
}
