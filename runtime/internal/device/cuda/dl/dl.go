//go:build gpu

// Package dl loads CUDA's libraries at run time, so that one binary serves
// machines with any of its versions. A library is never unloaded.
package dl

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

static const char *path_of(void *handle) {
	struct link_map *map;
	return dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unsafe"
)

// Default stands for the dynamic linker's own search path among folders.
const Default = ""

// Folders returns where to look for CUDA's libraries, in order: Default, and then
// the installations that gpu/env knows.
func Folders() []string {
	folders := []string{Default}
	for _, root := range []string{os.Getenv("CUDA_HOME"), os.Getenv("CONDA_PREFIX"), "/usr/local/cuda"} {
		if root != "" {
			folders = append(folders, filepath.Join(root, "lib64"), filepath.Join(root, "lib"))
		}
	}
	return folders
}

// Find returns what load makes of the first lib<name>.so.<major> in the folders
// that it accepts. It hands load the folder and the major version of each in turn.
func Find[T any](name string, folders []string, majors []int, load func(folder string, major int) (T, error)) (T, error) {
	var files, reasons []string
	for _, major := range majors {
		files = append(files, File(name, major))
	}
	for _, folder := range folders {
		for i, major := range majors {
			if _, err := os.Stat(filepath.Join(folder, files[i])); folder != Default && err != nil {
				continue
			}
			found, err := load(folder, major)
			if err == nil {
				return found, nil
			}
			reasons = append(reasons, err.Error())
		}
	}
	var none T
	return none, fmt.Errorf("found no %s that suits this driver and card (%s); install CUDA's toolkit and set CUDA_HOME to it, "+
		"or add the library's folder to LD_LIBRARY_PATH", strings.Join(files, " or "), cmp.Or(strings.Join(reasons, "; "), "there is no such file"))
}

// File returns the name of a library's file.
func File(name string, major int) string { return fmt.Sprintf("lib%s.so.%d", name, major) }

// A Library is a loaded shared object.
type Library struct {
	handle  unsafe.Pointer
	missing []string
}

// Open loads a file from a folder. From then on, other libraries that need it by
// name find it too, wherever it lies.
func Open(folder, file string) (*Library, error) {
	path := C.CString(filepath.Join(folder, file))
	defer C.free(unsafe.Pointer(path))
	runtime.LockOSThread() // dlerror answers for its own thread
	defer runtime.UnlockOSThread()
	handle := C.dlopen(path, C.RTLD_LAZY|C.RTLD_LOCAL)
	if handle == nil {
		return nil, errors.New(C.GoString(C.dlerror()))
	}
	return &Library{handle: handle}, nil
}

// Path returns the file that was loaded.
func (l *Library) Path() string { return C.GoString(C.path_of(l.handle)) }

// Function returns a function's address, in the type that cgo gives it. If there
// is no such function, Err says so.
func (l *Library) Function(name string) *[0]byte {
	symbol := C.CString(name)
	defer C.free(unsafe.Pointer(symbol))
	address := C.dlsym(l.handle, symbol)
	if address == nil {
		l.missing = append(l.missing, name)
	}
	return (*[0]byte)(address)
}

// Err reports the functions that were asked for in vain.
func (l *Library) Err() error {
	if len(l.missing) > 0 {
		return fmt.Errorf("%s lacks %s", l.Path(), strings.Join(l.missing, ", "))
	}
	return nil
}
