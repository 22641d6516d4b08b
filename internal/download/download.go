// Package download fetches and verifies the data sets of the catalog.
package download

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/lingo/lingo/internal/catalog"
)

const attempts = 4

// A Watcher is told how a download goes.
type Watcher interface {
	// Received gives the bytes of a file so far. An unknown total is -1.
	Received(file string, bytes, total int64)
	// Retrying gives the failure that is about to be tried again.
	Retrying(err error, after time.Duration)
	// Ready names a file that is in place, and says whether it was written just now.
	Ready(path string, written bool)
}

// A Client fetches sets, through the proxy that the environment names.
type Client struct {
	mirror   string
	watcher  Watcher
	pause    time.Duration // before the first retry; it doubles
	patience time.Duration // with a server that sends nothing
}

// NewClient returns a client of each set's home or, if mirror is not empty, of MIRROR/NAME/FILE.
func NewClient(mirror string, w Watcher) (*Client, error) {
	if u, err := url.Parse(mirror); mirror != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return nil, fmt.Errorf("got the mirror %q, want an address that begins with https:// or http://", mirror)
	}
	return &Client{mirror: mirror, watcher: w, pause: time.Second, patience: 30 * time.Second}, nil
}

// Get puts the set in its own folder under root. It keeps the files that are
// already right, and a file gets its name only once it is whole and checked.
func (c *Client) Get(ctx context.Context, set catalog.Set, root string) error {
	folder := filepath.Join(root, set.Name)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	home := set.Home
	if c.mirror != "" {
		home = strings.TrimSuffix(c.mirror, "/") + "/" + set.Name + "/"
	}
	for _, d := range set.Downloads {
		path := filepath.Join(folder, d.Name)
		wanted := checkFile(path, d.Sums) != nil
		if wanted {
			if err := c.retry(ctx, func() error { return c.fetch(ctx, home+d.Name, path, d.Sums) }); err != nil {
				return fmt.Errorf("cannot get %s/%s: %w", set.Name, d.Name, err)
			}
		}
		c.watcher.Ready(path, wanted)
	}
	if set.Converted == nil {
		return nil
	}
	return c.convert(set, folder)
}

func (c *Client) convert(set catalog.Set, folder string) error {
	contents, err := convertCIFAR(filepath.Join(folder, set.Downloads[0].Name))
	if err != nil {
		return err
	}
	for i, name := range set.Converted {
		path := filepath.Join(folder, name)
		wanted := checkFile(path, sumOf(contents[i])) != nil
		if wanted {
			if err := save(path, bytes.NewReader(contents[i]), sumOf(contents[i])); err != nil {
				return err
			}
		}
		c.watcher.Ready(path, wanted)
	}
	return nil
}

// A refusal is an answer that asking again will not change.
type refusal struct{ error }

func (c *Client) retry(ctx context.Context, try func() error) error {
	for attempt, pause := 1, c.pause; ; attempt, pause = attempt+1, 2*pause {
		err := try()
		_, local := errors.AsType[*fs.PathError](err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case local || errors.As(err, new(refusal)):
			return err
		case attempt == attempts:
			return fmt.Errorf("%w, at the last of %d attempts", err, attempts)
		}
		c.watcher.Retrying(err, pause)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Client) fetch(ctx context.Context, address, path string, sums []string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(c.patience, func() { cancel(fmt.Errorf("the server sent nothing for %v", c.patience)) })
	defer stall.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return refusal{err}
	}
	request.Header.Set("Accept-Encoding", "identity") // or a .gz file might arrive unpacked
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if status := response.StatusCode; status != http.StatusOK {
		err := fmt.Errorf("%s answers %s", request.URL.Redacted(), response.Status)
		if status < http.StatusInternalServerError && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout {
			return refusal{err}
		}
		return err
	}
	body := &meter{report: func(received int64) {
		stall.Reset(c.patience)
		c.watcher.Received(filepath.Base(path), received, response.ContentLength)
	}}
	if err := save(path, io.TeeReader(response.Body, body), sums); err != nil {
		return fmt.Errorf("%s: %w", request.URL.Redacted(), err)
	}
	return nil
}

// A meter counts what is written to it.
type meter struct {
	count  int64
	report func(count int64)
}

func (m *meter) Write(p []byte) (int, error) {
	m.count += int64(len(p))
	m.report(m.count)
	return len(p), nil
}

// save replaces path with content if that matches a sum, and else leaves no trace.
func save(path string, content io.Reader, sums []string) error {
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	if err := errors.Join(check(io.TeeReader(content, f), sums), f.Chmod(0o644), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
