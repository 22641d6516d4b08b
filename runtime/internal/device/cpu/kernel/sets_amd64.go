package kernel

import (
	"golang.org/x/sys/cpu"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func assemblySets() (sets []*Set) {
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL && cpu.X86.HasBMI2 {
		if cpu.X86.HasAVX512BW && cpu.X86.HasAVX512BF16 {
			sets = append(sets, avx512().pairing("avx512bf16"))
		}
		sets = append(sets, avx512())
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, newAVX2())
	}
	return sets
}

// avx512 returns the set with the kernels for bytes that the processor can run.
func avx512() *Set {
	s := newAVX512()
	if !cpu.X86.HasAVX512VNNI || !cpu.X86.HasAVX512BW {
		narrower := newAVX2().packed
		s.packed.tiles[ir.PackedInt8], s.packed.quantize = narrower.tiles[ir.PackedInt8], narrower.quantize
	}
	return s
}

// FloatMode is a thread's floating-point control word.
type FloatMode uint32

// FlushDenormals makes this thread treat denormals as zero, since each would
// cost a hundred cycles, and returns the mode to restore. The goroutine must be
// locked to its thread.
func FlushDenormals() FloatMode {
	const flushToZero, denormalsAreZero = 1 << 15, 1 << 6
	old := loadMXCSR()
	storeMXCSR(old | flushToZero | denormalsAreZero)
	return old
}

// Restore puts this thread back in mode m.
func (m FloatMode) Restore() { storeMXCSR(m) }

func loadMXCSR() (mode FloatMode)
func storeMXCSR(mode FloatMode)
