package device

import "time"

// A Profiler is a device that can say where its time goes. Its runs have ended
// when Start returns.
type Profiler interface {
	// Peak measures how many float32 FLOPs a second the device can do at best.
	Peak() float64
	// StartStamping has every later run note the time around its launches.
	StartStamping()
	// Stamps returns when the last run began, and then when each launch that it
	// made ended. They are valid until the next run.
	Stamps() []time.Time
}
