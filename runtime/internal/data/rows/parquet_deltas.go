package rows

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// DuckDB writes the differences of INT32 values in up to 33 bits, which the library
// cuts short in silence. INT64 has the same encoding, and its low bits are right for
// any writer. So such chunks are read through a footer that calls them INT64.

func hasNarrowDeltas(chunk format.ColumnMetaData) bool {
	others := []format.Encoding{format.Plain, format.PlainDictionary, format.RLEDictionary, format.ByteStreamSplit} //nolint:staticcheck // files still have it
	return chunk.Type == format.Int32 && slices.Contains(chunk.Encoding, format.DeltaBinaryPacked) &&
		!slices.ContainsFunc(chunk.Encoding, func(e format.Encoding) bool { return slices.Contains(others, e) })
}

// openWidened opens a file again, with INT64 in the place of each INT32.
func openWidened(source *parquet.File) (*parquet.File, error) {
	metadata := *source.Metadata()
	metadata.Schema = slices.Clone(metadata.Schema)
	for i, element := range metadata.Schema {
		if element.Type.Valid && element.Type.V == format.Int32 {
			metadata.Schema[i] = format.SchemaElement{Name: element.Name, RepetitionType: element.RepetitionType, Type: thrift.New(format.Int64)}
		}
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &metadata)
	if err != nil {
		return nil, err
	}
	footer = append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), "PAR1"...)
	return openParquet(withFooter{source, footer}, source.Size()+int64(len(footer)))
}

// withFooter is a file, and after it another footer.
type withFooter struct {
	file   *parquet.File
	footer []byte
}

func (f withFooter) ReadAt(p []byte, offset int64) (int, error) {
	if offset < f.file.Size() {
		return f.file.ReadAt(p, offset)
	}
	return bytes.NewReader(f.footer).ReadAt(p, offset-f.file.Size())
}

func openParquet(r io.ReaderAt, size int64) (*parquet.File, error) {
	return parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
}

// chunksOf returns the chunk of a leaf in each row group.
func (r *parquetReader) chunksOf(source *parquet.File, column int) (chunks []parquet.ColumnChunk, err error) {
	for i, group := range source.RowGroups() {
		if hasNarrowDeltas(source.Metadata().RowGroups[i].Columns[column].MetaData) {
			if r.widened == nil {
				if r.widened, err = openWidened(source); err != nil {
					return nil, err
				}
			}
			group = r.widened.RowGroups()[i]
		}
		chunks = append(chunks, group.ColumnChunks()[column])
	}
	return chunks, nil
}
