//go:build gpu

package cuda

import (
	"errors"
	"time"

	"gorgonia.org/cu"

	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

// A stopwatch times launches by the card's own clock. Its timers are part of the
// graphs, so the time that the host takes to launch does not count.
type stopwatch struct {
	on       bool
	timers   []timer // by kernel.Mark
	stamps   []time.Time
	bfloat16 bool // some matmul has such operands
}

// StartStamping implements device.Profiler, for the routines that are bound from now on.
func (d *Device) StartStamping() { d.stopwatch.on = true }

// Stamps implements device.Profiler.
func (d *Device) Stamps() []time.Time { return d.stopwatch.stamps }

// keepTimers makes sure of n timers, which last until Close.
func (d *Device) keepTimers(n int) error {
	for w := &d.stopwatch; len(w.timers) < n; {
		t, err := newTimer()
		if err != nil {
			return err
		}
		w.timers, d.undo = append(w.timers, t), append(d.undo, t.destroy)
	}
	return nil
}

// stamp waits for a run that has that many marks, and reads their times.
func (d *Device) stamp(began time.Time, marks int) error {
	if err := d.wait(); err != nil {
		return err
	}
	w := &d.stopwatch
	w.stamps = append(w.stamps[:0], began)
	for i := 1; i < marks; i++ {
		took, err := w.timers[i].since(w.timers[i-1])
		if err != nil {
			return err
		}
		w.stamps = append(w.stamps, w.stamps[i-1].Add(took))
	}
	return nil
}

// Peak implements device.Profiler. It is the best speed of cuBLAS on square matrices, in
// bfloat16 if any timed matmul was. It tries larger ones until they take long, or do not fit.
func (d *Device) Peak() (flopsPerSecond float64) {
	const smallest, largest, long = 128, 8192, 2 * time.Millisecond
	_ = d.do(func() error {
		for side := smallest; side <= largest; side *= 2 {
			took, err := d.timeMatMul(side)
			if err != nil {
				break
			}
			flopsPerSecond = max(flopsPerSecond, 2*float64(side)*float64(side*side)/took.Seconds())
			if took > long {
				break
			}
		}
		return nil
	})
	return flopsPerSecond
}

// timeMatMul returns the least time of a few.
func (d *Device) timeMatMul(side int) (best time.Duration, err error) {
	const tries = 4
	if err := d.keepTimers(2); err != nil {
		return 0, err
	}
	zeros, err := d.allocZeros(2 * side * side)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, cu.MemFree(cu.DevicePtr(zeros))) }()
	g := squareMatMul(zeros, side)
	g.Bfloat16 = d.stopwatch.bfloat16
	start, end := d.stopwatch.timers[0], d.stopwatch.timers[1]
	for try := range tries {
		// The first matmul keeps the card busy while the host launches the one that counts.
		if err := errors.Join(d.blas.Gemm(g), start.record(d.stream), d.blas.Gemm(g), end.record(d.stream), d.wait()); err != nil {
			return 0, err
		}
		took, err := end.since(start)
		if err != nil {
			return 0, err
		}
		if try == 0 || took < best {
			best = max(took, time.Nanosecond)
		}
	}
	return best, nil
}

// squareMatMul multiplies the first of two matrices by itself, into the second.
func squareMatMul(at kernel.Pointer, side int) kernel.Gemm {
	return kernel.Gemm{M: side, N: side, K: side, A: at, B: at, C: at.Plus(side * side), LDA: side, LDB: side, LDC: side}
}
