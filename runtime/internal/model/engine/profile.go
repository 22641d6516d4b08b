package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/model/engine/profile"
)

// StartProfile has the training steps timed from now on, unless the device cannot do that.
func (e *Engine) StartProfile() (ok bool) {
	if e.profiler, ok = e.device.(device.Profiler); ok {
		e.profile.Device = e.Device()
		e.profiler.StartStamping()
	}
	return ok
}

// Profile measures the device's peak, and returns it with the timings since StartProfile.
func (e *Engine) Profile() *profile.Profile {
	e.profile.Peak = e.profiler.Peak()
	return &e.profile
}

// executed describes the last run of s to a profile.
func (e *Engine) executed(s loadedStep) []profile.Launch {
	launches := s.launches()
	if saver, ok := e.profiler.(device.FLOPSaver); ok {
		launches = slices.Clone(launches)
		for i, saved := range saver.SavedFLOPs() {
			launches[i].SavedFLOPs = saved
			if s.plan.Launches[i].Epilogue { // Its time is in that of the matmul before it.
				launches[i-1].FLOPs, launches[i].FLOPs = launches[i-1].FLOPs+launches[i].FLOPs, 0
			}
		}
	}
	return launches
}

// launches describes the plan to a profile.
func (s *step) launches() []profile.Launch {
	if s.described != nil {
		return s.described
	}
	paths := map[string]string{}
	for _, c := range s.graph.Calls {
		paths[c.Owner] = c.Path
	}
	for _, l := range s.plan.Launches {
		op := profile.Op{Name: l.Op.Name(), Scope: l.Owner, Shapes: shapesOf(l)}
		for owner := l.Owner; owner != "" && op.Path == ""; owner = enclosing(owner) {
			op.Path = paths[owner]
		}
		s.described = append(s.described, profile.Launch{Op: op, FLOPs: l.FLOPs})
	}
	return s.described
}

// enclosing returns the scope that a scope is directly within.
func enclosing(scope string) string { return scope[:max(strings.LastIndexByte(scope, '/'), 0)] }

func shapesOf(l plan.Launch) string {
	const maxListed = 6
	var words []string
	result := l.Out[0].Shape
	op, fused := l.Op.(*plan.Fused)
	if fused {
		result = op.Shape
	}
	if fused || len(l.In) > maxListed {
		words = []string{fmt.Sprint(len(l.In), " in")}
	} else {
		for _, in := range l.In {
			words = append(words, fmt.Sprint(in.Shape))
		}
	}
	return strings.Join(append(words, "→", fmt.Sprint(result)), " ")
}
