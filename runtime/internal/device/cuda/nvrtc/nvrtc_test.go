//go:build gpu

package nvrtc

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime/internal/device/cuda/cache"
	"github.com/lingo/lingo/runtime/internal/device/cuda/dl"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

var (
	majors = []int{13, 12}
	tiny   = kernel.Source{Name: "tiny.cu", Text: `extern "C" __global__ void tiny(float *x) { *x = 1; }`}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// load returns the real NVRTC, with an empty cache.
func load(t *testing.T, capability int) *Compiler {
	t.Helper()
	if os.Getenv("LINGO_FAKE_DRIVER") != "" {
		t.Skip("tests the real NVRTC; run gpu/test --nvrtc")
	}
	// The one in CUDA_HOME is the one under test, whatever else is installed.
	c, err := Load(append(dl.Folders()[1:], dl.Default), majors, capability)
	if err != nil {
		testenv.Missing(t, "needs NVRTC: %v", err)
	}
	c.cache = cache.Cache{Folder: t.TempDir()}
	return c
}

func compile(t *testing.T, c *Compiler, source kernel.Source) []byte {
	t.Helper()
	images, err := c.Compile([]kernel.Source{source})
	must(t, err)
	return images[0]
}

func mustBeCubin(t *testing.T, image []byte) {
	t.Helper()
	if !bytes.HasPrefix(image, []byte("\x7fELF")) {
		t.Fatalf("got an image that begins %.16q, want a cubin", image)
	}
}

func TestANewerCardGetsPTX(t *testing.T) {
	image := compile(t, load(t, 990), tiny)
	if !bytes.Contains(image, []byte(".entry tiny")) || !bytes.HasSuffix(image, []byte{0}) {
		t.Errorf("got %q, want PTX that ends in a NUL", image)
	}
}

func TestErrors(t *testing.T) {
	_, broken := load(t, 80).Compile([]kernel.Source{tiny, {Name: "broken.cu", Text: "\nnonsense"}})
	_, tooOld := Load(dl.Folders(), majors, 30)
	_, missing := Load([]string{t.TempDir()}, majors, 80)
	for want, err := range map[string]error{
		"broken.cu(2): error":                       broken,
		"too new for compute capability 3.0":        tooOld,
		"found no libnvrtc.so.13 or libnvrtc.so.12": missing,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q in it", err, want)
		}
	}
}

func TestAnImageComesFromTheCache(t *testing.T) {
	c := load(t, 80)
	image := compile(t, c, tiny)
	if kept, ok := c.cache.Get(c.key(tiny)); !ok || !bytes.Equal(kept, image) {
		t.Error("the image was not kept")
	}
	c.cache.Put(c.key(tiny), []byte("planted"))
	if got := compile(t, c, tiny); string(got) != "planted" {
		t.Error("the source was compiled again")
	}
}

func TestTheKeyCoversAllThatMatters(t *testing.T) {
	c := load(t, 80)
	for name, change := range map[string]func(*Compiler, *kernel.Source){
		"source":  func(_ *Compiler, s *kernel.Source) { s.Text += " " },
		"header":  func(c *Compiler, _ *kernel.Source) { c.headers[0].Text += " " },
		"card":    func(c *Compiler, _ *kernel.Source) { *c = *load(t, 90) },
		"version": func(c *Compiler, _ *kernel.Source) { c.library.version += "1" },
		"build":   func(c *Compiler, _ *kernel.Source) { c.library.build += "1" },
	} {
		other, source := load(t, 80), tiny
		if other.key(source) != c.key(tiny) {
			t.Fatal("the key changes by itself")
		}
		if change(other, &source); other.key(source) == c.key(tiny) {
			t.Errorf("another %s has the same key", name)
		}
	}
}

func TestADamagedCacheIsMended(t *testing.T) {
	c := load(t, 80)
	image := compile(t, c, tiny)
	path := filepath.Join(c.cache.Folder, c.key(tiny))
	whole, err := os.ReadFile(path)
	must(t, err)
	flipped := slices.Clone(whole)
	flipped[len(flipped)/2] ^= 1
	for name, damaged := range map[string][]byte{"empty": nil, "cut": whole[:len(whole)-1], "flipped": flipped} {
		must(t, os.WriteFile(path, damaged, 0o600))
		if !bytes.Equal(compile(t, c, tiny), image) {
			t.Errorf("%s: got a damaged image", name)
		}
		if _, ok := c.cache.Get(c.key(tiny)); !ok {
			t.Errorf("%s: the file is still damaged", name)
		}
	}
}

func TestAnUnwritableCacheIsHarmless(t *testing.T) {
	c := load(t, 80)
	blocked := c.cache.Folder
	must(t, os.Mkdir(filepath.Join(blocked, c.key(tiny)), 0o700))
	for _, c.cache.Folder = range []string{"", filepath.Join(os.DevNull, "kernels"), blocked} {
		mustBeCubin(t, compile(t, c, tiny))
	}
	if left, err := os.ReadDir(blocked); err != nil || len(left) != 1 {
		t.Errorf("got %v in the folder (%v), want nothing new", left, err)
	}
}
