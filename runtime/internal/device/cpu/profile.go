package cpu

import (
	"time"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// Peak implements device.Profiler. It takes the best of many short bursts, since
// whatever else the machine does can only slow one.
func (d *Device) Peak() (flopsPerSecond float64) {
	const (
		measureFor      = 200 * time.Millisecond
		piecesPerThread = 32
		rounds          = 1 << 15
	)
	burst := job{pieces: piecesPerThread * d.threads.size(), do: func(int, []float32) { d.kernels.Peak(rounds) }}
	flops := float64(burst.pieces) * float64(d.kernels.Peak(rounds))
	for began := time.Now(); time.Since(began) < measureFor; {
		start := time.Now()
		d.threads.run(&burst)
		flopsPerSecond = max(flopsPerSecond, flops/time.Since(start).Seconds())
	}
	return flopsPerSecond
}

// Bandwidth measures how many bytes a second the threads can read from memory at best.
func (d *Device) Bandwidth() (bytesPerSecond float64, _ error) {
	const (
		floats, perPiece = 1 << 26, 1 << 17 // more than the caches hold
		passes           = 12
	)
	memory, err := allocate(floats)
	if err != nil {
		return 0, err
	}
	defer memory.Free()
	over := func(do func([]float32)) *job {
		return &job{pieces: floats / perPiece, do: func(piece int, _ []float32) { do(memory.data[piece*perPiece:][:perPiece]) }}
	}
	d.threads.run(over(func(x []float32) { kernel.Fill(x, 1) })) // Untouched pages are all one page of zeros.
	read := over(func(x []float32) { d.kernels.Fold(ir.Add, x) })
	for range passes {
		start := time.Now()
		d.threads.run(read)
		bytesPerSecond = max(bytesPerSecond, 4*floats/time.Since(start).Seconds())
	}
	return bytesPerSecond, nil
}

// StartStamping implements device.Profiler.
func (d *Device) StartStamping() { d.stamps = []time.Time{} }

// Stamps implements device.Profiler.
func (d *Device) Stamps() []time.Time { return d.stamps }

// SavedFLOPs implements device.FLOPSaver.
func (d *Device) SavedFLOPs() []int64 { return d.saved[1:] }

func (d *Device) stamp() {
	if d.stamps != nil {
		d.stamps, d.saved = append(d.stamps, time.Now()), append(d.saved, d.threads.savedFLOPs.Swap(0))
	}
}

// noteSaved tells the profile that the running launch leaves out so many of its op's FLOPs.
func (d *Device) noteSaved(flops int) { d.threads.savedFLOPs.Add(int64(flops)) }

// saving returns a job that only calls noteSaved.
func (d *Device) saving(flops int) job {
	return job{pieces: 1, do: func(int, []float32) { d.noteSaved(flops) }}
}
