// Package device defines what a processor must offer to run plans, and the
// session that holds a model's memory on one.
package device

import "github.com/lingo/lingo/runtime/internal/ir"

// A Device allocates memory and binds ops to launches.
type Device interface {
	// Name describes the device to users.
	Name() string
	// Available returns how many more bytes can be allocated.
	Available() int64
	// Alloc returns n zeros.
	Alloc(n int) (Buffer, error)
	// Bind prepares launches to be run in order, many times. Running them
	// allocates nothing.
	Bind(launches []Launch) (run func() error, err error)
	// Close stops the device's threads.
	Close()
}

// A Buffer is float32 memory on a device.
type Buffer interface {
	// Slice returns a view of the elements [from, to).
	Slice(from, to int) Buffer
	// Write replaces the whole content.
	Write(values []float32)
	// Read returns the content, which is valid until the buffer changes or is freed.
	Read() []float32
	// Free releases a buffer that Alloc returned, and its views.
	Free()
}

// A Launch is an op and the memory that it works on.
type Launch struct {
	Op      ir.Op
	In, Out []Tensor
}

// A Tensor is a buffer with a shape.
type Tensor struct {
	Shape  ir.Shape
	Buffer Buffer
}
