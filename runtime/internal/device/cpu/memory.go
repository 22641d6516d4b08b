package cpu

import (
	"unsafe"

	"github.com/lingo/lingo/runtime/internal/device"
)

const (
	cacheLine  = 64
	lineFloats = cacheLine / 4
)

type buffer struct {
	data    []float32
	release func() // nil where the garbage collector does it
}

func (b *buffer) Slice(from, to int) device.Buffer { return &buffer{data: b.data[from:to:to]} }
func (b *buffer) Write(values []float32)           { copy(b.data, values[:len(b.data)]) }
func (b *buffer) Read() []float32                  { return b.data }

func (b *buffer) Free() {
	if b.release != nil {
		b.release()
	}
	*b = buffer{}
}

// Alloc implements device.Device.
func (*Device) Alloc(n int) (device.Buffer, error) { return allocate(n) }

// Available implements device.Device.
func (*Device) Available() int64 { return availableMemory() }

// alignedFloats returns n zeros that start on a cache line.
func alignedFloats(n int) []float32 {
	data := make([]float32, n+lineFloats)
	skip := int(-uintptr(unsafe.Pointer(&data[0]))%cacheLine) / 4
	return data[skip : skip+n : skip+n]
}
