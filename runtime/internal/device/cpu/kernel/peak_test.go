package kernel

import "testing"

func TestPeakDoesTheWorkThatItCounts(t *testing.T) {
	const rounds = 37
	eachSet(t, func(t *testing.T, s *Set) {
		sums := make([]float32, s.tileSize())
		s.peak(sums, rounds)
		var multiplyAdds int64 // each added 1
		for _, sum := range sums {
			multiplyAdds += int64(sum)
		}
		if got := s.Peak(rounds); got != 2*multiplyAdds {
			t.Errorf("%s counts %d FLOPs, but did %d multiply-adds", s.name, got, multiplyAdds)
		}
	})
}
