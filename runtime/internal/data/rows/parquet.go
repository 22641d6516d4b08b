package rows

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lingo/lingo/runtime/internal/data/dataset"
)

func endsAsParquet(f *dataset.File) bool {
	info, err := f.Stat()
	if err != nil {
		return false
	}
	var magic [4]byte
	_, _ = f.File.(io.ReaderAt).ReadAt(magic[:], info.Size()-4) // a failure matches nothing
	return string(magic[:]) == "PAR1"
}

func eachParquet(f *dataset.File, file *File, partition Value, opts Options, visit func(Row) error) error {
	r := parquetReader{file: file}
	defer r.close()
	if err := r.guard(func() error { return r.open(f, opts.Only) }); err != nil {
		return err
	}
	var constants []Value
	for i, key := range partition.Keys {
		if IndexOf(r.names, key) < 0 {
			r.names, constants = append(r.names, key), append(constants, partition.Items[i])
		}
	}
	for number := 1; int64(number) <= r.rows; number++ {
		row := Row{Value{Kind: Dict, Keys: r.names, Items: make([]Value, len(r.fields), len(r.names))}, file, number}
		err := r.guard(func() (err error) {
			for i := 0; i < len(r.fields) && err == nil; i++ {
				if r.fields[i] != nil {
					row.Items[i], err = r.fields[i].read()
				}
			}
			return err
		})
		if err != nil {
			return err
		}
		row.Items = append(row.Items, constants...)
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

// A parquetReader holds one page of each column at a time.
type parquetReader struct {
	file   *File
	rows   int64
	names  []string
	fields []*field // nil for those that are left unread
	leaves []*leaf

	widened *parquet.File // see [openWidened]
}

// guard blames the file for work's failure. The library panics on some damage.
func (r *parquetReader) guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("%s is damaged, or not Parquet: %w", r.file.Name, err)
		}
	}()
	return work()
}

func (r *parquetReader) open(f *dataset.File, only []string) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	source, err := openParquet(f.File.(io.ReaderAt), info.Size())
	if err != nil {
		return err
	}
	r.rows, r.file.Typed, r.file.Index = source.NumRows(), true, pandasIndex(source)
	wanted := map[string]bool{}
	for _, name := range only {
		wanted[NameKey(name)] = true
	}
	elements := []format.SchemaElement(source.Metadata().Schema[1:])
	for _, column := range source.Root().Columns() {
		field := newField(column, &elements)
		if only != nil && !wanted[NameKey(column.Name())] {
			field = nil
		} else {
			r.leaves = append(r.leaves, field.leaves...)
		}
		r.names, r.fields = append(r.names, Tidy(column.Name())), append(r.fields, field)
	}
	if len(r.leaves) == 0 && only == nil {
		return errors.New("it has no columns")
	}
	for _, l := range r.leaves {
		if l.chunks, err = r.chunksOf(source, l.column.Index()); err != nil {
			return err
		}
	}
	return nil
}

// pandasIndex returns the columns in which pandas has stored a frame's index.
func pandasIndex(source *parquet.File) (names []string) {
	var metadata struct {
		Index []json.RawMessage `json:"index_columns"`
	}
	content, _ := source.Lookup("pandas")
	_ = json.Unmarshal([]byte(content), &metadata) // without it, no column is an index
	for _, entry := range metadata.Index {
		var name string
		if json.Unmarshal(entry, &name) == nil { // a range is an object, and has no column
			names = append(names, Tidy(name))
		}
	}
	return names
}

func (r *parquetReader) close() {
	for _, l := range r.leaves {
		l.close()
	}
}

// A field is a node of a file's schema. It assembles its values from the levels of
// its leaves, as in Dremel (Melnik et al., 2010).
type field struct {
	*parquet.Column
	isList   bool
	names    []string
	children []*field
	leaves   []*leaf
}

// newField takes the column's own elements from a schema, which lists them depth first.
func newField(column *parquet.Column, elements *[]format.SchemaElement) *field {
	element := (*elements)[0]
	*elements = (*elements)[1:]
	f := &field{Column: column}
	if column.Leaf() {
		f.leaves = []*leaf{{column: column, convert: converter(column, element)}}
		return f
	}
	_, isList := element.LogicalType.Value.(*format.ListType)
	f.isList = (isList || element.ConvertedType.Valid && element.ConvertedType.V == deprecated.List) && len(column.Columns()) == 1
	for _, column := range column.Columns() {
		child := newField(column, elements)
		f.names, f.children, f.leaves = append(f.names, column.Name()), append(f.children, child), slices.Concat(f.leaves, child.leaves)
	}
	return f
}

func (f *field) read() (v Value, err error) {
	if len(f.leaves) == 0 {
		return v, nil
	}
	if f.Repeated() {
		v.Kind = List
	}
	first, err := f.leaves[0].peek()
	if err != nil {
		return v, err
	}
	if first.DefinitionLevel() < f.MaxDefinitionLevel() {
		for _, l := range f.leaves {
			if _, err := l.take(); err != nil {
				return v, err
			}
		}
		return v, nil
	}
	if !f.Repeated() {
		return f.readOne()
	}
	for {
		item, err := f.readOne()
		if err != nil {
			return v, err
		}
		v.Items = append(v.Items, item)
		next, err := f.leaves[0].peek()
		if errors.Is(err, errColumnEnds) || err == nil && next.RepetitionLevel() != f.MaxRepetitionLevel() {
			return v, nil
		}
	}
}

// readOne reads one occurrence of a field that is there.
func (f *field) readOne() (Value, error) {
	if f.Leaf() {
		stored, err := f.leaves[0].take()
		if err != nil {
			return Value{}, err
		}
		if stored.Kind() == parquet.Int64 && f.Type().Kind() == parquet.Int32 { // see openWidened
			stored = parquet.Int32Value(int32(stored.Int64()))
		}
		return f.leaves[0].convert(stored), nil
	}
	// A list is a group that repeats a group that holds the item.
	if f.isList || f.Repeated() && len(f.children) == 1 {
		return f.children[0].read()
	}
	dict := Value{Kind: Dict, Keys: f.names}
	for _, child := range f.children {
		item, err := child.read()
		if err != nil {
			return dict, err
		}
		dict.Items = append(dict.Items, item)
	}
	return dict, nil
}

var errColumnEnds = errors.New("a column has fewer values than the file has rows")

// A leaf reads the values of a column of scalars.
type leaf struct {
	column  *parquet.Column
	convert func(parquet.Value) Value

	chunks []parquet.ColumnChunk // those yet to be opened
	pages  parquet.Pages
	page   parquet.Page
	values parquet.ValueReader // of the page, or nil once that is used up
	buffer [64]parquet.Value
	unread []parquet.Value
}

func (l *leaf) peek() (parquet.Value, error) {
	for len(l.unread) == 0 {
		if l.values == nil {
			if err := l.nextPage(); err != nil {
				return parquet.Value{}, err
			}
		}
		n, err := l.values.ReadValues(l.buffer[:])
		if l.unread = l.buffer[:n]; errors.Is(err, io.EOF) {
			l.values = nil
		} else if err != nil {
			return parquet.Value{}, err
		}
	}
	return l.unread[0], nil
}

func (l *leaf) take() (parquet.Value, error) {
	v, err := l.peek()
	if err == nil {
		l.unread = l.unread[1:]
	}
	return v, err
}

func (l *leaf) nextPage() (err error) {
	parquet.Release(l.page)
	for l.page = nil; l.page == nil; {
		if l.pages == nil {
			if len(l.chunks) == 0 {
				return errColumnEnds
			}
			l.pages, l.chunks = l.chunks[0].Pages(), l.chunks[1:]
		}
		if l.page, err = l.pages.ReadPage(); errors.Is(err, io.EOF) {
			l.close()
		} else if err != nil {
			return err
		}
	}
	l.values = l.page.Values()
	return nil
}

func (l *leaf) close() {
	if parquet.Release(l.page); l.pages != nil {
		_ = l.pages.Close() // they were only read
	}
	l.page, l.pages = nil, nil
}
