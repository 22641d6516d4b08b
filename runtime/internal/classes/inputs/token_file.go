package inputs

import (
	"encoding/binary"
	"slices"
)

const idBytes = 4

// tokenFile is a [tempFile] of token ids.
type tokenFile struct {
	*tempFile
	buffer []byte
	count  int
}

func newTokenFile() (*tokenFile, error) {
	file, err := newTempFile()
	return &tokenFile{tempFile: file}, err
}

func (f *tokenFile) append(ids []int32) error {
	f.buffer = f.buffer[:0]
	for _, id := range ids {
		f.buffer = binary.LittleEndian.AppendUint32(f.buffer, uint32(id))
	}
	f.count += len(ids)
	return f.tempFile.append(f.buffer)
}

// read fills ids with the tokens from the offset on.
func (f *tokenFile) read(ids []int32, offset int) error {
	size := len(ids) * idBytes
	f.buffer = slices.Grow(f.buffer[:0], size)[:size]
	if err := f.tempFile.read(f.buffer, int64(offset)*idBytes); err != nil {
		return err
	}
	for i := range ids {
		ids[i] = int32(binary.LittleEndian.Uint32(f.buffer[i*idBytes:]))
	}
	return nil
}
