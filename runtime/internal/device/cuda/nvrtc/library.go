//go:build gpu

package nvrtc

/*
#include <nvrtc.h>

// The header gives each pointer its type, so the compiler checks every call.
typedef struct {
	__typeof__(nvrtcVersion) *version;
	__typeof__(nvrtcGetErrorString) *describe;
	__typeof__(nvrtcGetNumSupportedArchs) *count_archs;
	__typeof__(nvrtcGetSupportedArchs) *list_archs;
	__typeof__(nvrtcCreateProgram) *create;
	__typeof__(nvrtcCompileProgram) *compile;
	__typeof__(nvrtcDestroyProgram) *destroy;
} api;

// A program's log, cubin and PTX are all fetched alike.
typedef struct {
	__typeof__(nvrtcGetCUBINSize) *size;
	__typeof__(nvrtcGetCUBIN) *get;
} output;

static nvrtcResult version(api f, int *major, int *minor) { return f.version(major, minor); }
static const char *describe(api f, nvrtcResult result) { return f.describe(result); }
static nvrtcResult count_archs(api f, int *n) { return f.count_archs(n); }
static nvrtcResult list_archs(api f, int *archs) { return f.list_archs(archs); }
static nvrtcResult compile(api f, nvrtcProgram p, int n, const char **options) { return f.compile(p, n, options); }
static nvrtcResult destroy(api f, nvrtcProgram p) { return f.destroy(&p); }
static nvrtcResult output_size(output f, nvrtcProgram p, size_t *n) { return f.size(p, n); }
static nvrtcResult output_get(output f, nvrtcProgram p, void *to) { return f.get(p, to); }

// create takes a source and then its headers.
static nvrtcResult create(api f, nvrtcProgram *p, int n, const char **texts, const char **names) {
	return f.create(p, texts[0], names[0], n - 1, texts + 1, names + 1);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"github.com/lingo/lingo/runtime/internal/device/cuda/dl"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

// A library is a loaded NVRTC. It is safe for concurrent use.
type library struct {
	api             C.api
	log, cubin, ptx C.output

	version string
	build   string // tells apart the releases of one version
	archs   []int  // compute capabilities, as in 90
}

func loadLibrary(folder string, major int) (*library, error) {
	so, err := dl.Open(folder, dl.File("nvrtc", major))
	if err != nil {
		return nil, err
	}
	l := &library{
		api: C.api{
			version:     so.Function("nvrtcVersion"),
			describe:    so.Function("nvrtcGetErrorString"),
			count_archs: so.Function("nvrtcGetNumSupportedArchs"),
			list_archs:  so.Function("nvrtcGetSupportedArchs"),
			create:      so.Function("nvrtcCreateProgram"),
			compile:     so.Function("nvrtcCompileProgram"),
			destroy:     so.Function("nvrtcDestroyProgram"),
		},
		log:   C.output{size: so.Function("nvrtcGetProgramLogSize"), get: so.Function("nvrtcGetProgramLog")},
		cubin: C.output{size: so.Function("nvrtcGetCUBINSize"), get: so.Function("nvrtcGetCUBIN")},
		ptx:   C.output{size: so.Function("nvrtcGetPTXSize"), get: so.Function("nvrtcGetPTX")},
	}
	if err := so.Err(); err != nil {
		return nil, err
	}
	if err := errors.Join(l.identify(so.Path()), l.listArchs()); err != nil {
		return nil, err
	}
	// NVRTC loads this by name when it first compiles, and may not look beside itself.
	// If it is needed and missing, the compiler's log says so.
	_, _ = dl.Open(filepath.Dir(so.Path()), "libnvrtc-builtins.so."+l.version)
	return l, nil
}

func (l *library) identify(path string) error {
	var major, minor C.int
	if err := l.check("nvrtcVersion", C.version(l.api, &major, &minor)); err != nil {
		return err
	}
	file, err := os.Stat(path)
	if err != nil {
		return err
	}
	l.version, l.build = fmt.Sprintf("%d.%d", major, minor), fmt.Sprint(file.Size(), file.ModTime().Unix())
	return nil
}

func (l *library) listArchs() error {
	var n C.int
	if err := l.check("nvrtcGetNumSupportedArchs", C.count_archs(l.api, &n)); err != nil {
		return err
	}
	archs := make([]C.int, n)
	err := l.check("nvrtcGetSupportedArchs", C.list_archs(l.api, unsafe.SliceData(archs)))
	for _, arch := range archs {
		l.archs = append(l.archs, int(arch))
	}
	return err
}

func (l *library) check(call string, result C.nvrtcResult) error {
	if result == C.NVRTC_SUCCESS {
		return nil
	}
	return fmt.Errorf("%s: %s", call, C.GoString(C.describe(l.api, result)))
}

// compile compiles the first of the files, which may include the others. The log
// holds the compiler's errors and warnings.
func (l *library) compile(files []kernel.Source, options []string, ptx bool) (image []byte, log string, err error) {
	var texts, names, flags cStrings
	defer func() { texts.free(); names.free(); flags.free() }()
	for _, f := range files {
		texts.add(f.Text)
		names.add(f.Name)
	}
	flags.add(options...)

	var program C.nvrtcProgram
	if err := l.check("nvrtcCreateProgram", C.create(l.api, &program, C.int(len(files)), &texts[0], &names[0])); err != nil { //nolint:gocritic // it flags what cgo generates
		return nil, "", err
	}
	defer C.destroy(l.api, program)
	err = l.check("nvrtcCompileProgram", C.compile(l.api, program, C.int(len(flags)), &flags[0]))
	said, logErr := l.fetch(l.log, program)
	log = strings.Trim(string(said), "\x00\n ")
	if err := errors.Join(err, logErr); err != nil {
		return nil, log, err
	}
	output := l.cubin
	if ptx {
		output = l.ptx
	}
	image, err = l.fetch(output, program)
	return image, log, err
}

func (l *library) fetch(output C.output, program C.nvrtcProgram) ([]byte, error) {
	const call = "fetching NVRTC's output"
	var size C.size_t
	if err := l.check(call, C.output_size(output, program, &size)); err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size)
	return data, l.check(call, C.output_get(output, program, unsafe.Pointer(&data[0])))
}

// cStrings is an array of strings in C's memory.
type cStrings []*C.char

func (c *cStrings) add(texts ...string) {
	for _, text := range texts {
		*c = append(*c, C.CString(text))
	}
}

func (c *cStrings) free() {
	for _, text := range *c {
		C.free(unsafe.Pointer(text))
	}
}
