package inputs

import (
	"fmt"
	"strings"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/data/dataset"
	"github.com/lingo/lingo/runtime/internal/data/idx"
)

// idxFile is an open IDX file, whose errors point at the param that names it.
type idxFile struct {
	*idx.Reader
	file  *dataset.File
	node  *registry.Node
	field string
}

func openIdx(node *registry.Node, field string, name registry.File) (*idxFile, error) {
	file, err := dataset.Open(name.Path())
	if err != nil {
		return nil, node.Errorf(field, "%v", err)
	}
	f := &idxFile{file: file, node: node, field: field}
	if f.Reader, err = idx.NewReader(file); err != nil {
		f.close()
		return nil, f.errorf("%v", err)
	}
	return f, nil
}

func (f *idxFile) readAll() (*idx.Records, error) {
	records, err := f.ReadAll()
	if err != nil {
		return nil, f.errorf("%v", err)
	}
	return records, nil
}

// errorf's message follows the name of the file.
func (f *idxFile) errorf(format string, args ...any) error {
	return f.node.Errorf(f.field, "%s %s", f.file.Name, fmt.Sprintf(format, args...))
}

// close drops the error: nothing is lost with a file that was only read.
func (f *idxFile) close() { _ = f.file.Close() }

// list spells dims as a config does.
func list(dims []int) string { return strings.ReplaceAll(fmt.Sprint(dims), " ", ", ") }
