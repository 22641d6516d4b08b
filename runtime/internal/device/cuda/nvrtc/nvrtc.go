//go:build gpu

// Package nvrtc compiles kernels for a card with an NVRTC that it loads at run
// time, and keeps the results on disk. It needs no driver.
package nvrtc

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/lingo/lingo/runtime/internal/device/cuda/cache"
	"github.com/lingo/lingo/runtime/internal/device/cuda/dl"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

// A Compiler compiles for one kind of card.
type Compiler struct {
	library *library
	headers []kernel.Source
	options []string
	ptx     bool // the card is unknown to NVRTC, so the driver must finish the job
	cache   cache.Cache
}

// Load loads an NVRTC that has one of the major versions, and can compile for a
// compute capability, such as 90 for 9.0.
func Load(folders []string, majors []int, capability int) (*Compiler, error) {
	return dl.Find("nvrtc", folders, majors, func(folder string, major int) (*Compiler, error) {
		l, err := loadLibrary(folder, major)
		if err != nil {
			return nil, err
		}
		return newCompiler(l, capability)
	})
}

func newCompiler(l *library, capability int) (*Compiler, error) {
	runnable := slices.DeleteFunc(slices.Clone(l.archs), func(arch int) bool { return arch > capability })
	if len(runnable) == 0 {
		return nil, fmt.Errorf("NVRTC %s is too new for compute capability %d.%d", l.version, capability/10, capability%10)
	}
	arch, kind := slices.Max(runnable), "sm"
	if arch != capability {
		kind = "compute"
	}
	// Without a default execution space, NVRTC takes a generic lambda for a function of the host.
	options := []string{"--std=c++17", "--ftz=true", "--device-as-default-execution-space", fmt.Sprintf("--gpu-architecture=%s_%d", kind, arch)}
	return &Compiler{library: l, headers: kernel.Headers(), options: options, ptx: arch != capability, cache: cache.User("kernels")}, nil
}

// Version returns NVRTC's version.
func (c *Compiler) Version() string { return c.library.version }

// Compile returns an image that the driver can load for each of the sources.
func (c *Compiler) Compile(sources []kernel.Source) ([][]byte, error) {
	images := make([][]byte, len(sources))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, source := range sources {
		group.Go(func() (err error) {
			images[i], err = c.image(source)
			return err
		})
	}
	return images, group.Wait()
}

func (c *Compiler) image(source kernel.Source) ([]byte, error) {
	key := c.key(source)
	if image, ok := c.cache.Get(key); ok {
		return image, nil
	}
	image, log, err := c.library.compile(c.files(source), c.options, c.ptx)
	if err != nil {
		return nil, fmt.Errorf("compiling %s with NVRTC %s: %w\n%s", source.Name, c.Version(), err, log)
	}
	c.cache.Put(key, image)
	return image, nil
}

func (c *Compiler) files(source kernel.Source) []kernel.Source {
	return append([]kernel.Source{source}, c.headers...)
}

// key covers all that an image depends on.
func (c *Compiler) key(source kernel.Source) string {
	parts := append([]string{c.library.version, c.library.build}, c.options...)
	for _, f := range c.files(source) {
		parts = append(parts, f.Name, f.Text)
	}
	return cache.Key(parts...)
}

// Join returns sources as one, under the name of the first.
func Join(sources []kernel.Source) kernel.Source {
	texts := make([]string, len(sources))
	for i, source := range sources {
		texts[i] = source.Text
	}
	return kernel.Source{Name: sources[0].Name, Text: strings.Join(texts, "\n")}
}
