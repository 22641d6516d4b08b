package cluster

import "slices"

// A Placer gives each variable to the rank that has the fewest bytes so far.
type Placer struct{ loads []int64 }

// NewPlacer returns a Placer for that many ranks.
func NewPlacer(size int) *Placer { return &Placer{make([]int64, size)} }

// Place returns the owner of the next variable. A tie goes to the lowest rank.
func (p *Placer) Place(bytes int64) (rank int) {
	rank = slices.Index(p.loads, slices.Min(p.loads))
	p.loads[rank] += bytes
	return rank
}
