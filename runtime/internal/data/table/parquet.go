package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
)

func parseParquet(name string, content []byte) (f *file, err error) {
	defer func() {
		// The library panics on some damage.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			f, err = nil, fmt.Errorf("%s is damaged, or not Parquet: %w", name, err)
		}
	}()
	source, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	f = &file{name: name, decimal: '.'}
	for _, field := range source.Root().Columns() {
		c, err := readParquetColumn(field)
		if err != nil {
			return nil, err
		}
		if c.unreadable == "" {
			if int64(len(c.cells)) != source.NumRows() {
				return nil, fmt.Errorf("the column %q has %d of %d rows", c.name, len(c.cells), source.NumRows())
			}
			for len(f.rows) < len(c.cells) {
				f.rows = append(f.rows, len(f.rows)+1)
			}
		}
		f.columns = append(f.columns, c)
	}
	return f, nil
}

func readParquetColumn(field *parquet.Column) (column, error) {
	c := column{name: tidy(field.Name())}
	if !field.Leaf() || field.Repeated() {
		c.unreadable = "holds lists or records"
		return c, nil
	}
	spell := speller(field.Type())
	if spell == nil {
		c.unreadable = fmt.Sprintf("has the type %v", field.Type())
		return c, nil
	}
	pages := field.Pages()
	defer func() { _ = pages.Close() }() // they were only read
	values := make([]parquet.Value, 1024)
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return c, nil
		}
		if err != nil {
			return c, err
		}
		for r := page.Values(); err == nil; {
			var n int
			n, err = r.ReadValues(values)
			for _, v := range values[:n] {
				cell := ""
				if !v.IsNull() {
					cell = spell(v)
				}
				c.cells = append(c.cells, cell)
			}
		}
		parquet.Release(page)
		if !errors.Is(err, io.EOF) {
			return c, err
		}
	}
}

// speller returns what writes a value of a type as a CSV file would have it, or
// nil for a type that is neither a number nor text, such as a time.
func speller(t parquet.Type) func(parquet.Value) string {
	logical := ""
	if t.LogicalType() != nil {
		logical = t.LogicalType().String()
	}
	var precision, scale int
	if _, err := fmt.Sscanf(logical, "DECIMAL(%d,%d)", &precision, &scale); err == nil {
		return func(v parquet.Value) string { return fmt.Sprintf("%ve%d", unscaled(v), -scale) }
	}
	unsigned := strings.HasPrefix(logical, "INT(") && strings.HasSuffix(logical, "false)")
	switch kind := t.Kind(); {
	case logical != "" && logical != "STRING" && logical != "ENUM" && !strings.HasPrefix(logical, "INT("):
		return nil
	case kind == parquet.Boolean:
		return func(v parquet.Value) string { return strconv.FormatBool(v.Boolean()) }
	case kind == parquet.Int32 && unsigned:
		return func(v parquet.Value) string { return strconv.FormatUint(uint64(v.Uint32()), 10) }
	case kind == parquet.Int64 && unsigned:
		return func(v parquet.Value) string { return strconv.FormatUint(v.Uint64(), 10) }
	case kind == parquet.Int32, kind == parquet.Int64:
		return func(v parquet.Value) string { return unscaled(v).String() }
	case kind == parquet.Float:
		return func(v parquet.Value) string { return strconv.FormatFloat(float64(v.Float()), 'f', -1, 32) }
	case kind == parquet.Double:
		return func(v parquet.Value) string { return strconv.FormatFloat(v.Double(), 'f', -1, 64) }
	case kind == parquet.ByteArray:
		return func(v parquet.Value) string { return tidy(strings.ToValidUTF8(string(v.ByteArray()), "\ufffd")) }
	}
	return nil
}

// unscaled returns a signed integer, which may be stored as big-endian bytes.
func unscaled(v parquet.Value) *big.Int {
	switch v.Kind() {
	case parquet.Int32:
		return big.NewInt(int64(v.Int32()))
	case parquet.Int64:
		return big.NewInt(v.Int64())
	}
	digits := v.ByteArray()
	n := new(big.Int).SetBytes(digits)
	if len(digits) > 0 && digits[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	return n
}
