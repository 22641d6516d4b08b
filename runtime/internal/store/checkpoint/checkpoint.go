// Package checkpoint reads and writes the state of a run as a safetensors file.
//
// A checkpoint holds no clock reading, so equal states are equal files.
package checkpoint

import (
	"fmt"
	"io"

	"github.com/lingo/lingo/runtime/internal/store/safetensors"
)

// FormatVersion is the version that Write produces, and the newest that Open accepts.
const FormatVersion = 1

// ErrDamaged is wrapped by every error that blames a file's content.
var ErrDamaged = safetensors.ErrDamaged

// A Checkpoint is all that a run needs in order to go on.
type Checkpoint struct {
	State
	Tensors []Tensor
	// BFloat16 names the tensors that the file holds rounded to that precision.
	BFloat16 map[string]bool

	// Fetch, unless nil, gives the values of a tensor in place of its Data, so that
	// they need not all be in memory. They must stay valid until its next call.
	Fetch func(name string) ([]float32, error)
	// Spooled, unless nil, is asked before Fetch. A tensor for which it has a reader is never whole in memory. See [Spool.Open].
	Spooled func(name string) io.Reader
}

// A Tensor is a named array in row-major order.
type Tensor struct {
	Name  string
	Shape []int
	Data  []float32
}

func (c *Checkpoint) dtype(t Tensor) safetensors.DType {
	if c.BFloat16[t.Name] {
		return safetensors.BFloat16
	}
	return safetensors.Float32
}

// A VersionError reports a file from a later release of lingo.
type VersionError struct{ Version int }

func (e *VersionError) Error() string {
	return fmt.Sprintf("format version %d is newer than this lingo reads (%d); upgrade lingo", e.Version, FormatVersion)
}

type metadata struct {
	Checksum      string `json:"checksum"`
	FormatVersion int    `json:"format_version,string"`
	State
}

// checksum spells a CRC-32 as the metadata does. It is that of the whole file
// with checksum(0) in its place, and so covers the header as well as the data.
func checksum(crc uint32) string { return fmt.Sprintf("crc32:%08x", crc) }
