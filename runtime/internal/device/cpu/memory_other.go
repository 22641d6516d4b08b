//go:build !linux

package cpu

import (
	"math"

	"github.com/pbnjay/memory"
)

func allocate(n int) (*buffer, error) { return &buffer{data: alignedFloats(n)}, nil }

// availableMemory returns all of physical memory, since these systems report
// as used much that they would give up.
func availableMemory() int64 {
	if total := memory.TotalMemory(); total > 0 {
		return int64(total)
	}
	return math.MaxInt64
}

// AddressLimit returns 0, since only Linux holds a process to ulimit -v.
func AddressLimit() int64 { return 0 }
