package starlark

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
)

// folders resolves relative file names.
//
// A name is relative to the file that wrote it, which need not be the one that
// stores it: it may have been passed to a loaded function. A Starlark string has
// no room for its writer, so that is noted under the address of its bytes.
type folders struct {
	cwd, base string
	writers   map[*byte]string // to the writer's folder
}

func newFolders(path, baseDir string) (folders, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return folders{}, fmt.Errorf("cannot find the working directory: %w", err)
	}
	f := folders{cwd: cwd, writers: map[*byte]string{}}
	f.base = f.absolute(cmp.Or(baseDir, filepath.Dir(path)))
	return f, nil
}

func (f *folders) absolute(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(f.cwd, name)
}

// writtenIn returns a copy of text that, as a file name, is relative to dir.
func (f *folders) writtenIn(dir, text string) string {
	text = strings.Clone(text)
	f.setWriter(text, dir)
	return text
}

func (f *folders) setWriter(text, dir string) {
	if text != "" && dir != "" {
		f.writers[unsafe.StringData(text)] = dir
	}
}

// writer returns the folder of the file that wrote text, or "".
func (f *folders) writer(text string) string {
	if text == "" {
		return ""
	}
	return f.writers[unsafe.StringData(text)]
}

// deriveWriter gives a computed string the writer of the part that it starts
// with, or else that of the first operand.
func (f *folders) deriveWriter(result starlark.String, operands []starlark.Value) {
	if len(operands) == 0 {
		return
	}
	first, _ := operands[0].(starlark.String)
	dir, longest := f.writer(string(first)), 0
	consider := func(v starlark.Value) {
		if part, ok := v.(starlark.String); ok && len(part) > longest && strings.HasPrefix(string(result), string(part)) {
			dir, longest = cmp.Or(f.writer(string(part)), dir), len(part)
		}
	}
	for _, operand := range operands {
		switch operand.(type) {
		case starlark.Tuple, *starlark.List:
			if parts := operand.(starlark.Indexable); parts.Len() > 0 {
				consider(parts.Index(0))
			}
		default:
			consider(operand)
		}
	}
	if f.writer(string(result)) == "" {
		f.setWriter(string(result), dir)
	}
}

// file returns a name as a param stores it: relative to the base folder.
func (ev *evaluator) file(name string) params.File {
	file := params.File{Name: name, Dir: ev.base}
	if !file.IsRelative() {
		return file
	}
	dir := ev.cwd // no module is running when a flag is applied
	if m, _ := ev.running(); m != nil {
		dir = m.dir
	}
	file.Name = filepath.Join(cmp.Or(ev.writer(name), dir), filepath.FromSlash(name))
	// Rel fails across Windows drives, where the name has to stay absolute.
	if relative, err := filepath.Rel(ev.base, file.Name); err == nil {
		file.Name = relative
	}
	file.Name = filepath.ToSlash(file.Name)
	return file
}
