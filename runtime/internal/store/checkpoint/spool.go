package checkpoint

import (
	"fmt"
	"io"
	"os"

	"github.com/lingo/lingo/runtime/internal/store/safetensors"
)

// A Spool keeps tensors in a temporary file, so that a checkpoint can have
// more than memory holds. It must be closed.
type Spool struct {
	file  *os.File
	end   int64
	spans map[string][2]int64
}

// Add stores a tensor.
func (s *Spool) Add(t Tensor) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "lingo-checkpoint-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // so that a killed run leaves nothing, where the system allows it
		s.spans = map[string][2]int64{}
	}
	if err := safetensors.Float32.Write(s.file, t.Data); err != nil {
		return fmt.Errorf("%w\nset TMPDIR to a folder with room for a checkpoint", err)
	}
	start := s.end
	s.end += int64(safetensors.Float32.Size() * len(t.Data))
	s.spans[t.Name] = [2]int64{start, s.end - start}
	return nil
}

// Open returns a tensor as a file spells it in float32, or nil unless it was added.
func (s *Spool) Open(name string) io.Reader {
	span, ok := s.spans[name]
	if !ok {
		return nil
	}
	return io.NewSectionReader(s.file, span[0], span[1])
}

// Values returns those of a tensor that was added.
func (s *Spool) Values(name string) ([]float32, error) {
	values := make([]float32, s.spans[name][1]/int64(safetensors.Float32.Size()))
	return values, safetensors.Float32.Read(s.Open(name), values)
}

// Close deletes the file.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // its content is no longer needed
		_ = os.Remove(s.file.Name())
	}
}
