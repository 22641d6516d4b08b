package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// drawsPerThread spreads the cost of deriving a sample's key.
const drawsPerThread = 4

func uniform(op ir.Uniform, stepLow, stepHigh, y Tensor) Work {
	samples := y.Shape.Padded(max(len(y.Shape), 1))[0]
	n := y.Shape.Size() / samples
	pieces := ceilDiv(n, drawsPerThread*blockSize)
	return work(call("uniform.cu", "uniform", blocks(samples*pieces), y, stepLow, stepHigh, u64(op.Key), i64(op.First), i64(n), i32(pieces)))
}
