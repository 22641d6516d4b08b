package input

import (
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/internal/data/shuffle"
)

// PortionBase holds the params of inputs that can keep to a part of their data.
type PortionBase struct {
	Base
	Portion     []float64 `param:"portion" minlen:"2" maxlen:"2" min:"0" max:"1" doc:"The part of the samples to use, from and to, after a seeded shuffle: [0, 0.8] and [0.8, 1] share none. None means all."`
	PortionSeed int       `param:"portion_seed" min:"0" doc:"Seeds the shuffle from which portion takes its part. Splits of the same data need the same seed."`
}

// InputPortion returns p, so that embedding a PortionBase provides the method.
func (p *PortionBase) InputPortion() *PortionBase { return p }

// Validate checks the portion. A class that declares its own Validate should call this one.
func (p *PortionBase) Validate() error {
	if len(p.Portion) == 2 && p.Portion[0] >= p.Portion[1] {
		return p.Errorf("portion", "got [%v, %v], want the first below the second, as in [0, 0.8]", p.Portion[0], p.Portion[1])
	}
	return nil
}

// Select returns which of n samples are in the portion, in ascending order.
func (p *PortionBase) Select(n int) ([]int, error) {
	chosen := make([]int, n)
	for i := range chosen {
		chosen[i] = i
	}
	if len(p.Portion) == 0 {
		return chosen, nil
	}
	const noEpoch = -1 // so that the order is not one that training draws
	shuffle.Slice(chosen, uint64(p.PortionSeed), noEpoch)
	at := func(fraction float64) int { return int(math.Round(fraction * float64(n))) }
	if chosen = chosen[at(p.Portion[0]):at(p.Portion[1])]; len(chosen) == 0 {
		return nil, p.Errorf("portion", "leaves none of the %d samples; widen it", n)
	}
	slices.Sort(chosen)
	return chosen, nil
}

// Holds reports whether a sample is in the portion, by a hash of its content. Unlike
// with [PortionBase.Select], equal samples stay together, and none moves as others are added.
func (p *PortionBase) Holds(content []byte) bool {
	if len(p.Portion) == 0 {
		return true
	}
	at := shuffle.Fraction(content, uint64(p.PortionSeed))
	return p.Portion[0] <= at && at < p.Portion[1]
}
