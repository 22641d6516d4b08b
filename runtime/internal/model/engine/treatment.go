package engine

import (
	"path"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A Treatment is what training does with a variable.
type Treatment struct {
	Learners []string // that train it; with several tasks, as task/learner
	Frozen   bool     // it is a parameter, but has no learner
	Averaged bool
	Noisy    bool
	Groups   []ir.Grouping // one for each of the learners that has parameter groups
}

// treatments returns the treatment of each variable that a training step has.
func treatments(steps []*step) map[string]Treatment {
	all := make(map[string]Treatment, len(steps[0].plan.Variables))
	for _, s := range steps {
		if s.mode != training {
			continue
		}
		averaged := map[string]bool{}
		for v := range s.graph.Averages() {
			averaged[v.Path] = true
		}
		for _, v := range s.plan.Variables {
			t := all[v.Path]
			for _, name := range v.Learners {
				if name = path.Join(s.member.Name, name); !slices.Contains(t.Learners, name) {
					t.Learners = append(t.Learners, name)
				}
			}
			for _, g := range v.Groups {
				if g.Learner = path.Join(s.member.Name, g.Learner); !slices.Contains(t.Groups, g) {
					t.Groups = append(t.Groups, g)
				}
			}
			t.Frozen = v.Role == ir.RoleWeight && len(t.Learners) == 0
			t.Averaged, t.Noisy = averaged[v.Path], t.Noisy || v.Noisy
			all[v.Path] = t
		}
	}
	return all
}
