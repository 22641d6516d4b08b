//go:build gpu

package cuda

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

// depth is enough runs that the pause at a Collect costs little beside them.
const depth = 256

// A journal is where the card leaves the reports of runs.
type journal struct {
	pinned
	used int
	// arrived holds the reports that have been moved out, in Go's memory, which
	// stays valid when the journal grows or is freed.
	arrived []float32
}

// grow makes room for depth reports of n floats. The journal must be empty.
func (j *journal) grow(n int) error {
	j.arrived = slices.Grow(j.arrived, depth*n)
	return j.pinned.grow(depth * n)
}

// Depth implements device.Device.
func (*Device) Depth() int { return depth }

// Collect implements device.Device.
func (d *Device) Collect() ([]float32, error) {
	err := d.do(func() error {
		if err := d.zero(d.halted, 1); err != nil {
			return err
		}
		return d.drain()
	})
	if err != nil {
		return nil, err
	}
	reports := d.journal.arrived
	d.journal.arrived = reports[:0]
	return reports, nil
}

// record has n floats copied into the journal, after the work that is on the stream.
func (d *Device) record(at kernel.Pointer, n int) error {
	if n == 0 {
		return nil
	}
	j := &d.journal
	if j.used+n > len(j.floats) { // only beyond Depth
		if err := d.drain(); err != nil {
			return err
		}
	}
	j.used += n
	return d.download(at, j.floats[j.used-n:j.used])
}

// drain waits for all work, and empties the journal.
func (d *Device) drain() error {
	if err := d.wait(); err != nil {
		return err
	}
	j := &d.journal
	j.arrived, j.used = append(j.arrived, j.floats[:j.used]...), 0
	return nil
}
