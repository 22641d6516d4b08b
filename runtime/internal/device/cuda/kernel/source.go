package kernel

import (
	"embed"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

//go:embed cu
var files embed.FS

// Headers returns the files that a Source may include, by the name that includes them.
func Headers() []Source { return embedded("*.cuh") }

// Sources returns every source that is not generated.
func Sources() []Source { return embedded("*.cu") }

func embedded(pattern string) []Source {
	paths, err := fs.Glob(files, "cu/"+pattern)
	if err != nil {
		panic(err)
	}
	sources := make([]Source, len(paths))
	for i, p := range paths {
		text, err := files.ReadFile(p)
		if err != nil {
			panic(err)
		}
		sources[i] = Source{Name: path.Base(p), Text: string(text)}
	}
	return sources
}

// sourcesByName lets all calls into a file share one copy of its text.
var sourcesByName = sync.OnceValue(func() map[string]Source {
	byName := map[string]Source{}
	for _, s := range Sources() {
		byName[s.Name] = s
	}
	return byName
})

func sourceNamed(file string) Source {
	source, ok := sourcesByName()[file]
	if !ok {
		panic("kernel: no source " + file)
	}
	return source
}

// variant returns the file of that name in cu with macros defined, each as "NAME value".
func variant(file string, macros ...string) Source {
	return Source{Name: file, Text: "#define " + strings.Join(macros, "\n#define ") + "\n#line 1\n" + sourceNamed(file).Text}
}

// elementType returns the name of a type in cu/element.cuh.
func elementType(t ir.DType) string { return [...]string{ir.F32: "float", ir.BF16: "bfloat16"}[t] }
