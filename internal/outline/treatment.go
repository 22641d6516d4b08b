package outline

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime"
)

// treatments lists the variables of each learner, unless one trains all, and
// those that are frozen, averaged or noisy. It is empty for a plain model.
func treatments(variables []runtime.Variable) string {
	groups, learners := map[string][]string{}, map[string][]string{}
	for _, v := range variables {
		for label, applies := range map[string]bool{"frozen": v.Frozen, "averaged": v.Averaged, "with noise": v.Noisy} {
			if applies {
				groups[label] = append(groups[label], v.Name)
			}
		}
		for _, name := range v.Learners {
			label := "trained by " + name
			learners[label] = append(learners[label], v.Name)
		}
	}
	if len(learners) > 1 {
		maps.Copy(groups, learners)
	}
	var b strings.Builder
	for _, label := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(&b, "\n%s: %s", label, strings.Join(groups[label], ", "))
	}
	if b.Len() > 0 {
		b.WriteByte('\n')
	}
	return b.String()
}
