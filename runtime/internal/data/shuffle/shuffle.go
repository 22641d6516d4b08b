// Package shuffle draws the order of training data. A checkpoint stores only a
// position in that order, so the algorithm is part of the run folder's format:
// it is spelled out here, where no release of Go can change it.
package shuffle

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
)

// Slice permutes s by Fisher-Yates, in a way that only its length, the seed and
// the epoch decide.
func Slice[T any](s []T, seed uint64, epoch int) {
	rng := seeded(seed, epoch)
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

// Permutation returns a function that permutes the numbers below n, in a way that
// only n, the seed and the epoch decide. Unlike [Slice], it takes no memory for them.
// It is a Feistel network, applied until the result is in range (Black and Rogaway, 2002).
func Permutation(n int, seed uint64, epoch int) func(i int) int {
	rng := seeded(seed, epoch)
	var keys [8]uint64
	for i := range keys {
		keys[i] = rng.next()
	}
	const narrowest = 4 // halves of fewer bits mix badly
	half := max((bits.Len(uint(n-1))+1)/2, narrowest)
	mask := uint64(1)<<half - 1
	return func(i int) int {
		for x := uint64(i); ; {
			left, right := x>>half, x&mask
			for _, key := range keys {
				round := splitMix(key ^ right)
				left, right = right, left^round.next()&mask
			}
			if x = left<<half | right; x < uint64(n) {
				return int(x)
			}
		}
	}
}

// Fraction returns a number that is uniform on [0, 1), and that only the key and the seed decide.
func Fraction(key []byte, seed uint64) float64 {
	sum := sha256.Sum256(key)
	rng := seeded(seed^binary.LittleEndian.Uint64(sum[:]), 0)
	return float64(rng.next()>>11) / (1 << 53)
}

func seeded(seed uint64, epoch int) splitMix {
	// Mixing twice keeps (seed, epoch+1) unrelated to (seed+1, epoch).
	rng := splitMix(seed)
	rng = splitMix(rng.next() + uint64(epoch))
	return splitMix(rng.next())
}
