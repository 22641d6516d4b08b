package cpu

import "time"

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

// StartStamping implements device.Profiler.
func (d *Device) StartStamping() { d.stamps = []time.Time{} }

// Stamps implements device.Profiler.
func (d *Device) Stamps() []time.Time { return d.stamps }

func (d *Device) stamp() {
	if d.stamps != nil {
		d.stamps = append(d.stamps, time.Now())
	}
}
