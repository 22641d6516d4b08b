package starlark

import (
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/library"
)

// An export is a class or a function that a file of the library offers. Digests and listings
// have its name in place of its code, as for a built-in class, so that mending the code stops no run.
type export struct{ file, name string }

func (e export) String() string { return e.file + ":" + e.name }

// load returns the statement that binds e to a global.
func (e export) load(global string) string {
	if global == e.name {
		return fmt.Sprintf("load(%q, %q)", e.file, e.name)
	}
	return fmt.Sprintf("load(%q, %s = %q)", e.file, global, e.name)
}

// exportOf reports whether v is what a file of the library has under a public name.
func (ev *evaluator) exportOf(file, name string, v starlark.Value) (export, bool) {
	return export{file, name}, library.Holds(file) && !strings.HasPrefix(name, "_") && ev.modules[file].globals[name] == v
}

func (d *declaration) export() (export, bool) {
	return d.ev.exportOf(d.named.Pos.File, d.class.Name, class{d.class})
}

func (ev *evaluator) functionExport(fn *starlark.Function) (export, bool) {
	return ev.exportOf(fn.Position().Filename(), fn.Name(), fn)
}
