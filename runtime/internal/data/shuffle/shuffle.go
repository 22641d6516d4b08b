// Package shuffle draws the order of training data. A checkpoint stores only a
// position in that order, so the algorithm is part of the run folder's format:
// it is spelled out here, where no release of Go can change it.
package shuffle

import "math/bits"

// Slice permutes s by Fisher-Yates, in a way that only its length, the seed and
// the epoch decide.
func Slice[T any](s []T, seed uint64, epoch int) {
	// Mixing twice keeps (seed, epoch+1) unrelated to (seed+1, epoch).
	rng := splitMix(seed)
	rng = splitMix(rng.next() + uint64(epoch))
	rng = splitMix(rng.next())
	for i := len(s) - 1; i > 0; i-- {
		// The high word is uniform on [0, i] to within i/2^64.
		j, _ := bits.Mul64(rng.next(), uint64(i+1))
		s[i], s[j] = s[j], s[i]
	}
}

// splitMix is the state of Steele, Lea and Flood's SplitMix64 generator.
type splitMix uint64

func (s *splitMix) next() uint64 {
	*s += 0x9e3779b97f4a7c15
	z := uint64(*s)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
