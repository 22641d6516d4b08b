//go:build gpu

package cuda

// This file has the driver's calls that gorgonia.org/cu lacks.

// #cgo LDFLAGS: -lcuda
// #include <cuda.h>
import "C"

import (
	"cmp"
	"fmt"
	"time"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

func check(call string, result C.CUresult) error {
	if result == C.CUDA_SUCCESS {
		return nil
	}
	var text *C.char                  // stays nil for a code that the driver does not know
	C.cuGetErrorString(result, &text) //nolint:gocritic // it flags what cgo generates
	return fmt.Errorf("%s: %s (error %d)", call, C.GoString(text), result)
}

// streamHandle returns a stream's CUstream, whose type cgo keeps private to each package.
func streamHandle(s cu.Stream) unsafe.Pointer { return unsafe.Pointer(s.C()) }

// allowShared lets a function be launched with that many bytes of dynamic shared memory.
func allowShared(f cu.Function, bytes int) error {
	if bytes <= kernel.DefaultShared {
		return nil
	}
	handle := *(*C.CUfunction)(unsafe.Pointer(&f)) // its only field, which has no accessor
	return check("cuFuncSetAttribute", C.cuFuncSetAttribute(handle, C.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, C.int(bytes)))
}

// allocPinned returns n > 0 zeros in page-locked host memory, which the card can
// copy to and from while the host goes on.
func allocPinned(n int) ([]float32, error) {
	var at unsafe.Pointer
	if err := check("cuMemAllocHost", C.cuMemAllocHost(&at, C.size_t(bytesOf(n)))); err != nil { //nolint:gocritic // it flags what cgo generates
		return nil, err
	}
	floats := unsafe.Slice((*float32)(at), n)
	clear(floats)
	return floats, nil
}

// A graph is recorded work, ready to be launched as a whole.
type graph struct{ exec C.CUgraphExec }

// capture records what enqueue puts on the stream, and runs none of it.
func capture(s cu.Stream, enqueue func() error) (graph, error) {
	stream := C.CUstream(streamHandle(s))
	// The stricter modes forbid allocating, which cuBLAS is free to do when it meets a new shape.
	if err := check("cuStreamBeginCapture", C.cuStreamBeginCapture(stream, C.CU_STREAM_CAPTURE_MODE_RELAXED)); err != nil {
		return graph{}, err
	}
	var recorded C.CUgraph
	err := enqueue()
	err = cmp.Or(err, check("cuStreamEndCapture", C.cuStreamEndCapture(stream, &recorded))) //nolint:gocritic // it flags what cgo generates
	if recorded != nil {
		defer C.cuGraphDestroy(recorded)
	}
	if err != nil {
		return graph{}, err
	}
	var exec C.CUgraphExec
	if err := check("cuGraphInstantiate", C.cuGraphInstantiateWithFlags(&exec, recorded, 0)); err != nil { //nolint:gocritic // it flags what cgo generates
		return graph{}, err
	}
	return graph{exec}, nil
}

func (g graph) launch(s cu.Stream) error {
	return check("cuGraphLaunch", C.cuGraphLaunch(g.exec, C.CUstream(streamHandle(s))))
}

func (g graph) destroy() error { return check("cuGraphExecDestroy", C.cuGraphExecDestroy(g.exec)) }

// A timer is an event that notes the card's time.
type timer struct{ event C.CUevent }

func newTimer() (timer, error) {
	var event C.CUevent
	err := check("cuEventCreate", C.cuEventCreate(&event, C.CU_EVENT_DEFAULT)) //nolint:gocritic // it flags what cgo generates
	return timer{event}, err
}

func (t timer) record(s cu.Stream) error {
	return check("cuEventRecord", C.cuEventRecord(t.event, C.CUstream(streamHandle(s))))
}

// capture is record for a stream that is being captured: each launch of the graph records t.
func (t timer) capture(s cu.Stream) error {
	return check("cuEventRecordWithFlags", C.cuEventRecordWithFlags(t.event, C.CUstream(streamHandle(s)), C.CU_EVENT_RECORD_EXTERNAL))
}

// since needs the card to have reached both timers.
func (t timer) since(start timer) (time.Duration, error) {
	var milliseconds C.float
	err := check("cuEventElapsedTime", C.cuEventElapsedTime(&milliseconds, start.event, t.event))
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
}

func (t timer) destroy() error { return check("cuEventDestroy", C.cuEventDestroy(t.event)) }

// uuidOf returns what tells a card, or an instance of MIG, from every other.
func uuidOf(card cu.Device) (string, error) {
	var id C.CUuuid
	err := check("cuDeviceGetUuid", C.cuDeviceGetUuid_v2(&id, C.CUdevice(card)))
	return fmt.Sprintf("%x", C.GoBytes(unsafe.Pointer(&id), C.sizeof_CUuuid)), err //nolint:gocritic // it flags what cgo generates
}
