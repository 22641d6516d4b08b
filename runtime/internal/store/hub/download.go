package hub

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/lingo/lingo/internal/atomicfile"
)

const attempts = 4

// download puts a file among the cache's blobs, unless it is there, and links path to it.
func (m *Model) download(ctx context.Context, file string, e entry, path string) error {
	if !e.hasHash() {
		return refusalError{http.StatusForbidden, "GatedRepo"}
	}
	blob := m.cached("blobs", e.hash())
	lock := flock.New(filepath.Join(m.client.cache, ".locks", m.cacheName(), e.hash()+".lock"), flock.SetPermissions(0o664))
	for _, name := range []string{blob, lock.Path(), path} {
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
	}
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	if exists(path) { // Another process was first.
		return nil
	}
	if !exists(blob) {
		if err := m.fetch(ctx, file, e, blob); err != nil {
			return err
		}
	}
	target, err := filepath.Rel(filepath.Dir(path), blob)
	if err != nil {
		return err
	}
	if err := os.Symlink(target, path); err == nil || errors.Is(err, fs.ErrExist) && exists(path) {
		return nil
	}
	return os.Rename(blob, path) // as Hugging Face's client does where there are no links
}

// fetch continues from what an earlier attempt left. The blob gets its name once it is whole and checked.
func (m *Model) fetch(ctx context.Context, file string, e entry, blob string) error {
	partial, err := os.OpenFile(blob+".incomplete", os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer func() { _ = partial.Close() }()
	address := m.client.endpoint.JoinPath(m.repository, "resolve", m.Commit).String() + (&url.URL{Path: "/" + file}).EscapedPath()
	bar := newProgress(m.client.progress, m.repository+"/"+file, e.Size)
	defer bar.end()
	for attempt, pause := 1, m.client.pause; ; attempt, pause = attempt+1, 2*pause {
		if err = m.client.resume(ctx, address, partial, e.Size, bar); err == nil {
			if err = verify(partial, e); err == nil {
				break
			}
			if err := partial.Truncate(0); err != nil {
				return err
			}
		} else if !isUnreachable(err) || m.client.offline {
			return err
		}
		if attempt == attempts {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := errors.Join(atomicfile.Sync(partial), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), blob)
}

// resume appends to f what it lacks of size bytes.
func (c *client) resume(ctx context.Context, address string, f *os.File, size int64, bar *progress) error {
	offset, err := f.Seek(0, io.SeekEnd)
	if err != nil || offset >= size {
		return err
	}
	return c.get(ctx, address, offset, func(response *http.Response, body io.Reader) error {
		if response.StatusCode != http.StatusPartialContent { // It sends the whole file.
			offset = 0
		}
		bar.done = offset
		_, err := io.Copy(io.MultiWriter(io.NewOffsetWriter(f, offset), bar), io.LimitReader(body, size-offset))
		return err
	})
}

func verify(f *os.File, e entry) error {
	digest := sha256.New()
	if e.LFSSHA256 == "" {
		digest = sha1.New()
		_, _ = fmt.Fprintf(digest, "blob %d\x00", e.Size) // as git does
	}
	if _, err := io.Copy(digest, io.NewSectionReader(f, 0, e.Size+1)); err != nil {
		return err
	}
	if got := fmt.Sprintf("%x", digest.Sum(nil)); got != e.hash() {
		return fmt.Errorf("it arrives damaged: got the checksum %s, want %s", got, e.hash())
	}
	return nil
}
