// Package cpu runs plans on the processor's cores.
//
// Results do not depend on the number of threads: wherever pieces of work add
// into one sum, the pieces are fixed by the shapes and combined in order.
package cpu

import (
	"fmt"
	"math"
	"os"
	"time"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
	"github.com/lingo/lingo/runtime/internal/device/world"
)

// Device is the CPU. It runs one program at a time.
type Device struct {
	kernels  *kernel.Set
	threads  *threadPool
	shared   []float32   // carries values between the jobs of one launch
	partials []float32   // likewise for a fused op, which may be the epilogue of such a launch
	report   []float32   // of the run that is yet to be collected
	stamps   []time.Time // of the last run; nil unless it is profiled
	saved    []int64     // the FLOPs that were left out before each stamp

	words    *Device // multiplies bfloat16s, with the same threads
	unpaired *Device // does so with one in each word
	inWords  bool    // this is such a device, whose operands can only be moved and multiplied
	wordRoom room    // holds the operands of one launch for it
	wideRoom room    // see bindTyped

	peers   device.Peers[world.Group]
	flights []flight // in the order of their starts
	err     error    // the first failure of a collective
}

// Kernels returns the kernels that LINGO_CPU names, or else the fastest.
func Kernels() (*kernel.Set, error) {
	set, err := kernel.Choose(os.Getenv("LINGO_CPU"))
	if err != nil {
		return nil, fmt.Errorf("LINGO_CPU: %w", err)
	}
	return set, nil
}

// New starts a device with that many threads; 0 means one for each usable core.
func New(kernels *kernel.Set, threads int) *Device {
	return &Device{kernels: kernels, threads: newThreadPool(threads)}
}

// Name implements device.Device.
func (d *Device) Name() string {
	if d.threads.size() == 1 {
		return fmt.Sprintf("cpu (%s, 1 thread)", d.kernels.Name())
	}
	return fmt.Sprintf("cpu (%s, %d threads)", d.kernels.Name(), d.threads.size())
}

// Threads returns how many the device computes with.
func (d *Device) Threads() int { return d.threads.size() }

// Close implements device.Device.
func (d *Device) Close() { d.threads.stop() }

// A job is work in independent pieces. A piece may use its thread's scratch.
type job struct {
	pieces  int
	scratch int // elements
	do      func(piece int, scratch []float32)
}

// pieceSize is about how many elements a piece of memory-bound work should
// touch, so that handing it to a thread costs little beside doing it.
const pieceSize = 1 << 14

// overItems returns a job that calls do on ranges of [0, n), where each item
// touches the given number of elements.
func overItems(n, elements, scratch int, do func(from, to int, scratch []float32)) job {
	per := max(pieceSize/elements, 1)
	return job{ceilDiv(n, per), scratch, func(piece int, scratch []float32) {
		do(piece*per, min((piece+1)*per, n), scratch)
	}}
}

// A tensor is a device.Tensor in host memory.
type tensor struct {
	shape ir.Shape
	data  []float32 // words, which are the elements if dtype is ir.F32
	dtype ir.DType
}

// at returns the rows of a tensor [B T D] at one time.
func (t tensor) at(time int) kernel.Rows {
	return kernel.Rows{Data: t.data[time*t.shape[2]:], Stride: t.shape[1] * t.shape[2]}
}

// matrix returns the rows of a tensor along its last axis.
func (t tensor) matrix() kernel.Rows { return kernel.Rows{Data: t.data, Stride: t.shape.Last()} }

func hostTensors(ts []device.Tensor) []tensor {
	host := make([]tensor, len(ts))
	for i, t := range ts {
		host[i] = tensor{t.Shape, t.Buffer.Read(), t.DType}
	}
	return host
}

func (d *Device) bind(op ir.Op, in, out []tensor) []job {
	if p, ok := op.(ir.MatMulOp); ok && p.OperandPrecision() == ir.Bfloat16 {
		return d.inBfloat16(p, in, out, blockEpilogue{})
	}
	switch op := op.(type) {
	case *plan.Fused:
		return d.fused(op, in, out)
	case *plan.MultiTensor:
		return d.multiTensor(op, in, out)
	case ir.MatMul:
		return d.matMul(op, 1, in, out[0])
	case ir.PackedMatMul:
		return d.packedMatMul(op, in, out[0])
	case ir.PackedGather:
		return d.packedGather(op, in[0], in[1], out[0])
	case ir.BatchMatMul:
		return d.matMul(op.Each(), out[0].shape.Batch().Size(), in, out[0])
	case *ir.Transpose:
		return d.transpose(op, in[0], out[0])
	case ir.Conv:
		return d.conv(op, in, out[0])
	case ir.ConvInputGrad:
		return d.convInputGrad(op, in[0], in[1], out[0])
	case ir.ConvFilterGrad:
		return d.convFilterGrad(op.Window, in[0], in[1], out[0])
	case ir.Pool:
		return d.pool(op, in[0], out[0])
	case ir.PoolGrad:
		return d.poolGrad(op, in, out[0])
	case ir.Reduce:
		return d.reduce(op, in[0], out[0])
	case ir.SumSquares:
		return d.sumSquares(in[0], out[0])
	case ir.ArgMax:
		return d.argMax(in[0], out[0])
	case ir.CrossEntropy:
		return d.crossEntropy(op, in[0], in[1], out[0], out[1])
	case ir.CrossEntropyGrad:
		return d.crossEntropyGrad(op, in[0], in[1], in[2], in[3], out[0])
	case plan.CrossEntropyWithGrad:
		return d.crossEntropyWithGrad(op.CrossEntropyGrad, in, out)
	case ir.Iota:
		return count(out[0])
	case ir.Gather:
		return d.gather(in[0], in[1], out[0])
	case ir.ScatterAdd:
		return d.scatterAdd(in[0], in[1], out[0])
	case *ir.Literal:
		return literal(op, out[0])
	case ir.ArgSort:
		return argSort(op, in[0], out[0])
	case ir.Take:
		return take(in[0], in[1], out[0])
	case ir.Put:
		return put(in[0], in[1], out[0])
	case ir.Store:
		return store(in, out[0])
	case ir.AttendOne:
		return d.attendOne(op, in, out[0])
	case ir.CumSum:
		return cumSum(op, in[0], out[0])
	case ir.Slice:
		return d.slice(op, in[0], out[0])
	case *ir.Place:
		return d.place(op, in, out[0])
	case ir.Attention:
		return d.attention(op, in, out)
	case ir.AttentionGrad:
		return d.attentionGrad(op, in, out)
	case ir.Rotary:
		return d.rotary(op, in[0], in[1], out[0])
	case ir.GRU:
		return d.gru(in, out, recurrentFloats(out[1+ir.GRUPrevious]))
	case ir.GRUGrad:
		return d.gruGrad(in, out, recurrentFloats(out[1+ir.GRUGradProduct]))
	case ir.LSTM:
		return d.lstm(in, out, recurrentFloats(out[1+ir.LSTMPrevious]))
	case ir.LSTMGrad:
		return d.lstmGrad(in, out, recurrentFloats(out[0]))
	case ir.Uniform:
		return d.uniform(op, in[0], in[1], out[0])
	case ir.RequireFinite:
		return requireFinite(in, out[0])
	case *ir.Collective:
		return d.start(op, in, out[0])
	case ir.Wait:
		return d.wait(op)
	}
	return nil
}

func requireFinite(in []tensor, verdict tensor) []job {
	return []job{{pieces: 1, do: func(int, []float32) {
		verdict.data[0] = 1
		for _, t := range in {
			if v := float64(t.data[0]); math.IsNaN(v) || math.IsInf(v, 0) {
				verdict.data[0] = 0
			}
		}
	}}}
}

// share makes d.shared at least n long. Jobs must read the field as they run,
// since a later launch may replace it.
func (d *Device) share(n int) {
	if n > len(d.shared) {
		d.shared = alignedFloats(n)
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// roundUp returns the first multiple of unit that is at least n.
func roundUp(n, unit int) int { return ceilDiv(n, unit) * unit }

// part returns the i-th of the nearly equal ranges that [0, n) is split into.
func part(i, parts, n int) (from, to int) { return i * n / parts, (i + 1) * n / parts }
