// Package device defines what a processor must offer to run plans, and the
// session that holds a model's memory on one.
package device

import (
	"time"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A Device allocates memory and runs routines over it. Runs, reads and writes
// take effect in the order of their calls, though a run may still be going on
// when its call returns. It is not safe for concurrent use.
type Device interface {
	// Name describes the device to users.
	Name() string
	// Available returns how many more bytes can be allocated.
	Available() int64
	// Alloc returns n words of zeros.
	Alloc(n int) (Buffer, error)
	// Bind prepares a routine to be run many times.
	Bind(r Routine) (Runner, error)
	// Depth returns how many runs may be started between calls of Collect.
	Depth() int
	// Collect waits for the runs started since its last call, and returns their
	// reports, one after another. They are valid until the next run. Once a run,
	// a read or a write has failed, it always returns that error.
	Collect() ([]float32, error)
	// Close releases the device. Its buffers and runners must have been freed.
	Close()
}

// A Buffer is memory on a device, in 32-bit words. See [ir.DType].
type Buffer interface {
	// Slice returns a view of the words [from, to).
	Slice(from, to int) Buffer
	// Write replaces the whole content.
	Write(values []float32)
	// Read returns the content, which is valid until the buffer changes or is freed.
	Read() []float32
	// Free releases a buffer that Alloc returned, and its views.
	Free()
}

// A Routine is a plan with its memory.
//
// Once an ir.RequireFinite has failed, no launch that updates has any effect, in
// that run or in a later one, until Collect is called. Of that run's report only
// what was computed up to the failure holds, and of later reports nothing.
// Collectives still take place, so that the ranks stay in step.
type Routine struct {
	Feeds    []Tensor // written before the launches
	Launches []Launch
	Report   []Tensor // scalars that Collect returns for each run
}

// A Runner runs a routine.
type Runner interface {
	// Start begins a run with the values of the feeds, which it does not keep.
	// It allocates nothing.
	Start(feeds [][]float32) error
	// Free releases the runner, once its runs have ended.
	Free()
}

// A Launch is an op and the memory that it works on.
type Launch struct {
	Op       ir.Op
	In, Out  []Tensor
	Updates  bool // it writes to a variable, which only fused ops do where a guard may fail
	Epilogue bool // as in plan.Launch
}

// A Tensor is a buffer with a shape and a type.
type Tensor struct {
	Shape  ir.Shape
	Buffer Buffer
	DType  ir.DType
}

// Values returns the elements, which are valid until the buffer changes or is freed.
func (t Tensor) Values() []float32 { return t.DType.Decode(t.Shape, t.Buffer.Read()) }

// update has change rewrite the elements.
func (t Tensor) update(change func(values []float32) error) error {
	words := t.Buffer.Read() // on the CPU, the tensor's own memory
	values := t.DType.Decode(t.Shape, words)
	if err := change(values); err != nil {
		return err
	}
	if t.DType != ir.F32 {
		t.DType.Encode(t.Shape, words, values)
	}
	t.Buffer.Write(words)
	return nil
}

// A Card is a device that no two ranks can share.
type Card interface {
	// UUID tells it from every other, on any machine.
	UUID() string
}

// A Profiler is a device that can say where its time goes. Its runs have ended
// when Start returns.
type Profiler interface {
	// Peak measures how many FLOPs a second the device can do at best.
	Peak() float64
	// StartStamping has every later run note the time around its launches.
	StartStamping()
	// Stamps returns when the last run began, and then when each launch that it
	// made ended. They are valid until the next run.
	Stamps() []time.Time
}

// A FLOPSaver is a Profiler whose kernels may do less arithmetic than their ops count,
// by skipping zeros or with a faster algorithm.
type FLOPSaver interface {
	// SavedFLOPs returns how much less, for each launch that Stamps has.
	SavedFLOPs() []int64
}

// Kernels say how a device carries out the ops for which it has fast kernels. Under the name of
// each is a digest of its code, or PlainKernel. The entry OtherKernels, if any, is for all the rest.
type Kernels map[string]string

// The special value and the special name of Kernels.
const (
	PlainKernel  = "plain"
	OtherKernels = "*"
)

// A KernelChooser is a device that chooses between fast kernels and their plain twins, which round differently.
type KernelChooser interface {
	// KeepKernels has the device choose as an earlier one did, or say that it cannot.
	KeepKernels(Kernels)
	// Kernels returns what it was told to keep, and what it has chosen since.
	Kernels() Kernels
}
