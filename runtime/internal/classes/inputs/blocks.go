package inputs

import (
	"cmp"
	"fmt"
	"io/fs"
	"sync"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/dataset"
	"github.com/lingo/lingo/runtime/internal/data/feed"
)

// heldBytes is the size up to which a file's samples are held in memory.
var heldBytes int64 = 256 << 20

// blocks gives random access to the samples of a file of any size, which are all of one length.
type blocks struct {
	file *dataset.File
	size int // of one, in bytes

	// They are in memory, or else in a copy, or else in the file from offset on.
	memory []byte
	copied *tempFile
	offset int64
	opened fs.FileInfo

	buffers sync.Pool
	mutex   sync.Mutex
	err     error // of the first read that failed
}

// readBlocks calls scan, which gives keep each sample of a file in turn. If the file does not
// store them one after another, or is nil, the offset is negative. Closing the blocks closes the file.
func readBlocks(file *dataset.File, offset int64, count, size int, scan func(keep func(block []byte)) error) (_ *blocks, err error) {
	b := &blocks{file: file, size: size, offset: offset, buffers: sync.Pool{New: func() any { return new(make([]byte, size)) }}}
	switch {
	case int64(count) <= heldBytes/int64(size):
		b.memory = make([]byte, 0, count*size)
		return b, scan(func(block []byte) { b.memory = append(b.memory, block...) })
	case offset >= 0:
		if b.opened, err = file.Stat(); err != nil {
			return nil, err
		}
		return b, scan(func([]byte) {})
	}
	if b.copied, err = newTempFile(); err != nil {
		return nil, err
	}
	err = scan(func(block []byte) { _ = b.copied.append(block) }) // flush reports a failure
	if err = cmp.Or(err, b.copied.flush()); err != nil {
		_ = b.copied.close()
	}
	return b, err
}

// use calls f with block i, unless it cannot be read. Several threads may call it at once.
func (b *blocks) use(i int, f func(block []byte)) {
	if b.memory != nil {
		f(b.memory[i*b.size:][:b.size])
		return
	}
	buffer := b.buffers.Get().(*[]byte)
	defer b.buffers.Put(buffer)
	var err error
	if at := int64(i) * int64(b.size); b.copied != nil {
		err = b.copied.read(*buffer, at)
	} else if _, err = b.file.ReadAt(*buffer, b.offset+at); err != nil {
		err = fmt.Errorf("cannot read %s: %w", b.file.Name, err)
	}
	if err == nil {
		f(*buffer)
		return
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.err = cmp.Or(b.err, err)
}

// check returns an error unless all that was used is what the file had when it was opened.
func (b *blocks) check() error {
	if b.opened == nil {
		return b.err
	}
	now, err := b.file.Stat()
	if err == nil && (now.Size() != b.opened.Size() || !now.ModTime().Equal(b.opened.ModTime())) {
		return fmt.Errorf("%s has changed since it was opened, and is too large for lingo to hold a copy; restore it, and run the command again", b.file.Name)
	}
	return cmp.Or(b.err, err)
}

func (b *blocks) close() (err error) {
	if b.copied != nil {
		err = b.copied.close()
	}
	if b.file != nil {
		err = cmp.Or(err, b.file.Close())
	}
	return err
}

// blockSource serves samples that are filled from blocks.
type blockSource struct {
	*memorySource
	blocks *blocks
	images *augmenter
}

func (s blockSource) Start(pass input.Pass) error {
	s.images.start(pass)
	return s.memorySource.Start(pass)
}

func (s blockSource) Read(b *input.Batch) error { return s.ReadShard(b, feed.Shard{}) }

// ReadShard implements [feed.ShardReader].
func (s blockSource) ReadShard(b *input.Batch, shard feed.Shard) error {
	if err := s.images.read(b, shard, s.memorySource.ReadShard); err != nil {
		return err
	}
	return s.blocks.check()
}

func (s blockSource) Close() error {
	s.images.close()
	return cmp.Or(s.memorySource.Close(), s.blocks.close())
}

// closeOnError closes a file that was only read, unless a source has taken it over.
func closeOnError(file *dataset.File, err *error) {
	if *err != nil {
		_ = file.Close()
	}
}
