package kernel

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

const (
	warpSize = 32
	// blockSize is the threads of a block, as in cu/common.cuh, unless a kernel has its own.
	blockSize = 256
	// fullGrid is enough blocks of blockSize to fill the largest cards. It is the
	// same for every card, so that the order of a sum is too.
	fullGrid = 1024
)

// The limits of a launch, on every card since compute capability 7.0.
const (
	maxGridX   = math.MaxInt32
	maxGridYZ  = 65535
	maxThreads = 1024
	// DefaultShared is the most shared memory that a kernel can have without asking.
	DefaultShared = 48 << 10
)

// maxShared is what a kernel can ask for on every card since compute capability 8.0.
const maxShared = 99 << 10

// An arg is the value of a kernel's parameter: a Pointer or a Tensor for a
// pointer, or one of the types below.
type arg interface{ slot() uint64 }

type (
	i32 int     // int; a value that does not fit fails the lowering
	i64 int     // long long
	u64 uint64  // unsigned long long
	f32 float32 // float
)

func (p Pointer) slot() uint64 { return uint64(p) }
func (t Tensor) slot() uint64  { return uint64(t.At) }
func (n i32) slot() uint64     { return uint64(uint32(fitInt32(int(n)))) }
func (n i64) slot() uint64     { return uint64(n) }
func (n u64) slot() uint64     { return uint64(n) }
func (x f32) slot() uint64     { return uint64(math.Float32bits(float32(x))) }

// flag returns the int that stands for a bool.
func flag(set bool) i32 {
	if set {
		return 1
	}
	return 0
}

func fitInt32(n int) int {
	if n > math.MaxInt32 || n < math.MinInt32 {
		ir.Failf("a size of %d is more than the %d that a GPU can take; make the tensor smaller", n, math.MaxInt32)
	}
	return n
}

// A geometry is the shape of a launch. A dimension left at 0 is 1.
type geometry struct {
	grid, block [3]int
	shared      int // bytes
}

// blocks returns a row of n blocks of blockSize.
func blocks(n int) geometry { return geometry{grid: [3]int{n}, block: [3]int{blockSize}} }

// threads returns a row of blocks with at least n threads in all.
func threads(n int) geometry { return blocks(ceilDiv(n, blockSize)) }

// call returns a call of a kernel in the file of that name in cu.
func call(file, kernel string, g geometry, args ...arg) Call {
	return sourceNamed(file).call(kernel, g, args...)
}

func (s Source) call(kernel string, g geometry, args ...arg) Call {
	c := Call{Source: s, Kernel: kernel, Shared: g.shared, Args: make([]uint64, len(args))}
	for i := range c.Grid {
		c.Grid[i], c.Block[i] = max(g.grid[i], 1), max(g.block[i], 1)
	}
	if c.Grid[0] > maxGridX || max(c.Grid[1], c.Grid[2]) > maxGridYZ ||
		c.Block[0]*c.Block[1]*c.Block[2] > maxThreads || c.Shared > maxShared {
		ir.Failf("%v blocks of %v threads with %d bytes of shared memory are more than a GPU can launch; make the tensor smaller",
			c.Grid, c.Block, c.Shared)
	}
	for i, a := range args {
		c.Args[i] = a.slot()
		c.touch(a)
	}
	return c
}

// work returns the work of commands that need no scratch.
func work(commands ...Command) Work { return Work{Commands: commands} }

// aligned reports whether all the tensors may be read as float4s.
func aligned(tensors ...Tensor) bool {
	for _, t := range tensors {
		if t.At%16 != 0 {
			return false
		}
	}
	return true
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
