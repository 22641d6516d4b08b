package checkpoint

import (
	"errors"
	"io"
	"os"
)

// A Spool is a temporary file with the encoded data of a checkpoint's tensors.
type Spool struct {
	file  *os.File
	sizes []int64 // of each tensor, in bytes
	total int64
}

// Spool appends t, but keeps its data in a temporary file, so that c can be
// larger than memory. Such a checkpoint has no other tensors, is only fit for
// [Write], and must be closed.
func (c *Checkpoint) Spool(t Tensor) error {
	if c.Spooled == nil {
		file, err := os.CreateTemp("", "lingo-checkpoint-")
		if err != nil {
			return err
		}
		_ = os.Remove(file.Name()) // so that a killed run leaves nothing; only Unix has ranks, and it allows this
		c.Spooled = &Spool{file: file}
	}
	if err := writeAll(c.Spooled.file, nil, &Checkpoint{Tensors: []Tensor{t}, BFloat16: c.BFloat16}); err != nil {
		return errors.Join(err, errors.New("set TMPDIR to a folder with room for a checkpoint"))
	}
	size := int64(c.dtype(t).size() * len(t.Data))
	c.Spooled.sizes, c.Spooled.total = append(c.Spooled.sizes, size), c.Spooled.total+size
	c.Tensors = append(c.Tensors, Tensor{Name: t.Name, Shape: t.Shape})
	return nil
}

// Close frees what Spool took.
func (c *Checkpoint) Close() {
	if c.Spooled != nil {
		_ = c.Spooled.file.Close() // its content is no longer needed
	}
}

func (s *Spool) writeTo(w io.Writer) error {
	_, err := io.Copy(w, io.NewSectionReader(s.file, 0, s.total))
	return err
}
