package inputs

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
)

// A tempFile gives random access to decoded data of any size. Append it all, flush, and then read.
type tempFile struct {
	file     *os.File
	unlinked bool
	writer   *bufio.Writer

	size int64
	crc  uint32
}

func newTempFile() (*tempFile, error) {
	file, err := os.CreateTemp("", "lingo-data-")
	if err != nil {
		return nil, cannotStore(err)
	}
	// Without a name, not even a killed process leaves the file behind.
	// Windows refuses while it is open, so there it is removed by close.
	return &tempFile{file: file, unlinked: os.Remove(file.Name()) == nil, writer: bufio.NewWriterSize(file, 64<<10)}, nil
}

func cannotStore(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot store the decoded data: %w; set TMPDIR (on Windows, TMP) to a folder with room for 4 bytes a token", err)
}

func (f *tempFile) append(data []byte) error {
	f.size, f.crc = f.size+int64(len(data)), crc32.Update(f.crc, crc32.IEEETable, data)
	_, err := f.writer.Write(data)
	return cannotStore(err)
}

func (f *tempFile) flush() error { return cannotStore(f.writer.Flush()) }

func (f *tempFile) read(data []byte, offset int64) error {
	if _, err := f.file.ReadAt(data, offset); err != nil {
		return fmt.Errorf("reading the decoded data: %w", err)
	}
	return nil
}

func (f *tempFile) close() error {
	err := f.file.Close()
	if !f.unlinked {
		err = errors.Join(err, os.Remove(f.file.Name()))
	}
	return err
}
