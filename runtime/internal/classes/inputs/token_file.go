package inputs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
)

const (
	idBytes = 4
	// spillBytes is how much of a tokenFile is gathered for one write.
	spillBytes = 64 << 10
)

// tokenFile is a temporary file of token ids: a text of any size, with random
// access. Append all the ids, flush, and then read.
type tokenFile struct {
	file     *os.File
	unlinked bool
	buffer   []byte

	count int
	crc   uint32
}

func newTokenFile() (*tokenFile, error) {
	file, err := os.CreateTemp("", "lingo-tokens-")
	if err != nil {
		return nil, cannotStore(err)
	}
	// Without a name, not even a killed process leaves the file behind.
	// Windows refuses while it is open, so there it is removed by close.
	return &tokenFile{file: file, unlinked: os.Remove(file.Name()) == nil}, nil
}

func cannotStore(err error) error {
	return fmt.Errorf("cannot store the tokens of a text: %w; set TMPDIR (on Windows, TMP) to a folder with room for %d bytes a token", err, idBytes)
}

func (f *tokenFile) append(ids []int32) error {
	for _, id := range ids {
		f.buffer = binary.LittleEndian.AppendUint32(f.buffer, uint32(id))
	}
	f.count += len(ids)
	if len(f.buffer) < spillBytes {
		return nil
	}
	return f.flush()
}

func (f *tokenFile) flush() error {
	f.crc = crc32.Update(f.crc, crc32.IEEETable, f.buffer)
	if _, err := f.file.Write(f.buffer); err != nil {
		return cannotStore(err)
	}
	f.buffer = f.buffer[:0]
	return nil
}

// read fills ids with the tokens from the offset on.
func (f *tokenFile) read(ids []int32, offset int) error {
	size := len(ids) * idBytes
	f.buffer = slices.Grow(f.buffer[:0], size)[:size]
	if _, err := f.file.ReadAt(f.buffer, int64(offset)*idBytes); err != nil {
		return fmt.Errorf("reading stored tokens: %w", err)
	}
	for i := range ids {
		ids[i] = int32(binary.LittleEndian.Uint32(f.buffer[i*idBytes:]))
	}
	return nil
}

func (f *tokenFile) close() error {
	err := f.file.Close()
	if !f.unlinked {
		err = errors.Join(err, os.Remove(f.file.Name()))
	}
	return err
}
