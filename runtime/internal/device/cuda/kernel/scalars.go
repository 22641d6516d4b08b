package kernel

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// scalarsPerCall is how many scalars a kernel of cu/scalars.cu takes.
const scalarsPerCall = 8

// Report returns the commands that copy scalars to consecutive floats.
func Report(scalars []Pointer, to Pointer) []Command {
	var commands []Command
	for some := range slices.Chunk(scalars, scalarsPerCall) {
		commands = append(commands, overScalars("report", some, to))
		to = to.Plus(len(some))
	}
	return commands
}

func requireFinite(in []Tensor, verdict Tensor, halted Pointer) Work {
	scalars := make([]Pointer, len(in))
	for i, t := range in {
		scalars[i] = t.At
	}
	var w Work
	for from := 0; from == 0 || from < len(scalars); from += scalarsPerCall {
		some := scalars[from:min(from+scalarsPerCall, len(scalars))]
		w.Commands = append(w.Commands, overScalars("require_finite", some, verdict, halted, flag(from == 0)))
	}
	return w
}

// overScalars calls a kernel whose parameters end with the scalars.
func overScalars(kernel string, scalars []Pointer, args ...arg) Call {
	var padded [scalarsPerCall]Pointer
	args = append(args, i32(copy(padded[:], scalars)))
	for _, p := range padded {
		args = append(args, p)
	}
	return call("scalars.cu", kernel, geometry{block: [3]int{warpSize}}, args...)
}

// drawsPerThread spreads the cost of deriving a sample's key.
const drawsPerThread = 4

func uniform(op ir.Uniform, stepLow, stepHigh, y Tensor) Work {
	samples := y.Shape.Padded(max(len(y.Shape), 1))[0]
	n := y.Shape.Size() / samples
	pieces := ceilDiv(n, drawsPerThread*blockSize)
	return work(call("uniform.cu", "uniform", blocks(samples*pieces), y, stepLow, stepHigh, u64(op.Key), i64(op.First), i64(n), i32(pieces), i32(samples/stepLow.Shape.Size())))
}
