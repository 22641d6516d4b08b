package gitrev

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// maxSize cuts short a file that is far too large to be a config.
const maxSize = 16 << 20

// ReadDisk is like [os.ReadFile], with the limit on size that a Revision has.
func ReadDisk(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(f, maxSize))
	return data, errors.Join(err, f.Close())
}

// blobs is a running `git cat-file --batch`.
type blobs struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
}

func startBlobs(root string) (*blobs, error) {
	cmd := Command(root, "cat-file", "--batch")
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &blobs{cmd, requests, bufio.NewReader(replies)}, cmd.Start()
}

func (b *blobs) read(id string) ([]byte, error) {
	if _, err := fmt.Fprintln(b.requests, id); err != nil {
		return nil, fmt.Errorf("git cat-file: %w", err)
	}
	header, err := b.replies.ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("git cat-file: %w", err)
	}
	var size int
	if _, err := fmt.Sscanf(header, id+" blob %d", &size); err != nil {
		return nil, fmt.Errorf("the repository lacks the object %s", id)
	}
	data := make([]byte, min(size, maxSize))
	if _, err := io.ReadFull(b.replies, data); err != nil {
		return nil, fmt.Errorf("git cat-file: %w", err)
	}
	_, err = b.replies.Discard(size - len(data) + len("\n"))
	return data, err
}

func (b *blobs) close() error { return errors.Join(b.requests.Close(), b.cmd.Wait()) }
