package lsp

import (
	"errors"
	"os"
	"path/filepath"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/lingo/lingo/library"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark/internal/outline"
	"github.com/lingo/lingo/starlark/internal/source"
)

// A buffer is a file as the editor has it.
type buffer struct{ URI, Text string }

// A workspace is the files at one moment: the editor's buffers, over the disk.
type workspace struct {
	Buffers  map[string]buffer // by path
	outlines map[string]*file
}

// A file is an outline that knows where it is.
type file struct {
	*outline.File
	path string
	in   *workspace

	evaluated bool
	classes   []*params.Class // see declared
}

func (w *workspace) read(path string) ([]byte, error) {
	if name, ok := libraryName(path); ok {
		return library.Read(name)
	}
	if b, ok := w.Buffers[filepath.Clean(path)]; ok {
		return []byte(b.Text), nil
	}
	if stat, err := os.Stat(path); err == nil && !stat.Mode().IsRegular() {
		return nil, errors.New("not a regular file") // a pipe could block for good
	}
	return source.Read(path)
}

func (w *workspace) uri(path string) uri.URI {
	if b, ok := w.Buffers[path]; ok {
		return uri.URI(b.URI)
	}
	if name, ok := libraryName(path); ok {
		path, _ = libraryCopy(name) // Without a cache folder, the editor says that it cannot open the file.
	}
	return uri.URI(uriOf(path))
}

// open returns nil for a file that cannot be read.
func (w *workspace) open(path string) *file {
	if f, ok := w.outlines[path]; ok {
		return f
	}
	data, err := w.read(path)
	if err != nil {
		return nil
	}
	decoded, err := source.Decode(path, data)
	if err != nil {
		return nil
	}
	text := decoded.Text
	if b, ok := w.Buffers[path]; ok {
		text = b.Text // positions count a byte order mark, if the editor keeps it
	}
	if w.outlines == nil {
		w.outlines = map[string]*file{}
	}
	w.outlines[path] = &file{File: outline.Parse(text), path: path, in: w}
	return w.outlines[path]
}

// resolve returns the path that a name in a load statement stands for.
func (f *file) resolve(module string) string {
	path, _ := source.Resolve(f.path, module) // What cannot be resolved cannot be opened either.
	return filepath.Clean(path)
}

func (f *file) load(module string) *file { return f.in.open(f.resolve(module)) }

// reaches reports whether f loads the file at path, directly or not.
func (f *file) reaches(path string, seen map[*file]bool) bool {
	seen[f] = true
	for _, l := range f.Loads {
		if f.leadsTo(l, path, seen) {
			return true
		}
	}
	return false
}

func (f *file) leadsTo(l outline.Load, path string, seen map[*file]bool) bool {
	next := f.load(l.Module)
	return f.resolve(l.Module) == path || next != nil && !seen[next] && next.reaches(path, seen)
}

func (f *file) rangeOf(token int) protocol.Range {
	return rangeOf(f.Text, f.At(token).Start, f.At(token).End())
}
