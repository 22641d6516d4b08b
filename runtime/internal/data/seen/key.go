package seen

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// Run folders store keys, so how they are computed never changes.

// Key returns the key of a sample, or of a cell, by its content.
func Key(content []byte) uint64 { return xxhash.Sum64(content) }

// TextKey is [Key] for a string.
func TextKey(content string) uint64 { return xxhash.Sum64String(content) }

// Cell returns what a cell adds to the key of its row, given a key for its column and its content.
func Cell(column, content uint64) uint64 {
	var both [16]byte
	binary.LittleEndian.PutUint64(both[:], column)
	binary.LittleEndian.PutUint64(both[8:], content)
	return Key(both[:])
}

// A passage is the last 64 bytes of a text that are not white space. Its own hash
// chooses one in 64, so every copy of a text has the same, wherever it was cut.
const (
	passageBytes = 64
	choiceBits   = 6
)

// gear is the table of the rolling hash of Xia et al. (2014).
var gear = func() (table [256]uint64) {
	for b := range table {
		table[b] = Key([]byte{byte(b)})
	}
	return table
}()

// Passages finds keys in a text that has no samples of its own.
type Passages struct {
	hash uint64 // each byte leaves it after 64 shifts
	read int
}

// Add continues the text, and calls visit with the key of each passage that this ends.
func (p *Passages) Add(text string, visit func(key uint64)) {
	for _, b := range []byte(text) {
		if b <= ' ' {
			continue
		}
		p.hash, p.read = p.hash<<1+gear[b], p.read+1
		if p.read >= passageBytes && p.hash>>(64-choiceBits) == 0 {
			visit(p.hash)
		}
	}
}
