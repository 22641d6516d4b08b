package inputs

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/table"
)

// newTableSource serves some of the rows of a table.
func newTableSource(layout []input.Feature, features *table.Rows, labels []float64, rows []int) input.Source {
	fill := func(_ input.Pass, sample int, inputs []float32) float32 {
		features.Fill(inputs, rows[sample])
		return float32(labels[rows[sample]])
	}
	// The fingerprint covers what the model sees, so that saving a file another way changes nothing.
	crc, values := crc32.NewIEEE(), make([]float32, 1+rowSize(&layout[0]))
	for sample := range rows {
		values[0] = fill(input.Pass{}, sample, values[1:])
		_ = binary.Write(crc, binary.LittleEndian, values) // a hash never fails
	}
	const neverFlush, threads = 0, 1
	return newMemorySource(layout, len(rows), spellCRC(crc.Sum32()), neverFlush, threads, fill)
}
