package runtime

import "github.com/lingo/lingo/runtime/internal/model/engine/profile"

// A Profile is where the time of a run's training steps went.
type Profile = profile.Profile

// ProfileWarmupSteps is how many steps a [Profile] leaves out at its start.
const ProfileWarmupSteps = profile.WarmupSteps

// CPUPeak measures the most float32 FLOPs a second that the CPU can do with that
// many threads; 0 means one for each core.
func CPUPeak(threads int) (float64, error) {
	if err := (RunOptions{Threads: threads}).validate(); err != nil {
		return 0, err
	}
	d, err := openCPU(threads)
	if err != nil {
		return 0, err
	}
	defer d.Close()
	return d.Peak(), nil
}

func (s *session) startProfile() error {
	if s.opts.OnProfile != nil && !s.model.engine.StartProfile() {
		return usagef("--profile times only the CPU, and this run would be on %s; add --device cpu", s.model.engine.Device())
	}
	return nil
}
