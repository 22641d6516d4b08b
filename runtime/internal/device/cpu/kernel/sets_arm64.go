package kernel

// Every processor that Go's arm64 port runs on has NEON.
func assemblySets() []*Set { return []*Set{newNEON()} }

// FloatMode is a thread's floating-point control word.
type FloatMode uint64

// FlushDenormals makes this thread treat denormals as zero, as on x86, and
// returns the mode to restore. The goroutine must be locked to its thread.
func FlushDenormals() FloatMode {
	const flushToZero = 1 << 24 // of operands and results alike
	old := loadFPCR()
	storeFPCR(old | flushToZero)
	return old
}

// Restore puts this thread back in mode m.
func (m FloatMode) Restore() { storeFPCR(m) }

func loadFPCR() (mode FloatMode)
func storeFPCR(mode FloatMode)
