package task

import "github.com/lingo/lingo/runtime/graph"

// Within calls f in a scope of the given name that has the settings of b as a
// layer, and those of its Train.
func (b *Base) Within(s *graph.Scope, name string, f func(*graph.Scope)) {
	if b.Pretrained != nil {
		s.Freeze(b.Pretrained.frozen)
	}
	settings := s.Settings()
	if t := b.Train; t != nil {
		settings.Averaging = graph.Averaging{Trainable: t.averages(), Statistics: t.EMADecayMovingVars}
		if t.VNStd > 0 {
			if b.VN != nil && b.VN.Scale != nil {
				s.Fail(b.VN.Errorf("scale", "cannot be used with train.vn_std, which sets the task's scale; keep one of them"))
			}
			settings.Noise.Scale = t.VNStd
		}
		if t.VNStartStep > 0 {
			if b.VN != nil && b.VN.StartStep != nil {
				s.Fail(b.VN.Errorf("start_step", "cannot be used with train.vn_start_step, which sets the task's start; keep one of them"))
			}
			settings.Noise.StartStep = t.VNStartStep
		}
	}
	s.Within("", settings, func(s *graph.Scope) { b.Base.Within(s, name, f) })
}
