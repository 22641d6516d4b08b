package review

import (
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime"
)

// Published is what changes do to the published weights that a model starts from.
type Published struct {
	Tensors int `json:"tensors"` // that the rules describe
	Loading int `json:"loading"`
	// Unused lists the tensors that no longer load, and Fresh the variables that the change leaves to start afresh.
	Unused []string `json:"unused"`
	Fresh  []string `json:"fresh"`
}

// publishedEffect returns nil unless the new side has published weights.
func publishedEffect(before, after *runtime.Description) *Published {
	old, current := before.Published, after.Published
	if current.Tensors == 0 {
		return nil
	}
	gained := func(old, current []string) []string {
		return slices.DeleteFunc(append([]string{}, current...), func(name string) bool { return slices.Contains(old, name) })
	}
	return &Published{current.Tensors, current.Tensors - len(current.Unused), gained(old.Unused, current.Unused), gained(old.Fresh, current.Fresh)}
}

// lines words the effect. p may be nil.
func (p *Published) lines() []string {
	if p == nil {
		return nil
	}
	lines := []string{fmt.Sprintf("%d of %d tensors load", p.Loading, p.Tensors)}
	if len(p.Unused) > 0 {
		lines = append(lines, "no longer loaded: "+printable(runtime.ListNames(p.Unused)))
	}
	if len(p.Fresh) > 0 {
		lines = append(lines, "newly initialised: "+printable(runtime.ListNames(p.Fresh)))
	}
	return lines
}
