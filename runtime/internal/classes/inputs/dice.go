package inputs

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"

	"github.com/lingo/lingo/runtime/input"
)

// dice draws the order of text and of mixes. Checkpoints rely on that order, so
// it uses only ChaCha8's raw output, which a specification fixes.
type dice struct{ source rand.ChaCha8 }

// seed makes the draws that follow depend on the pass and the batch alone.
func (d *dice) seed(pass input.Pass, batch int) { d.seedStream(pass, batch, 0) }

// seedStream is seed for one of a batch's many independent streams.
func (d *dice) seedStream(pass input.Pass, batch int, stream uint64) {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[0:], pass.Seed)
	binary.LittleEndian.PutUint64(key[8:], uint64(pass.Epoch))
	binary.LittleEndian.PutUint64(key[16:], uint64(batch))
	binary.LittleEndian.PutUint64(key[24:], stream)
	d.source.Seed(key)
}

// below returns a number that is uniform on [0, n) to within n/2^64.
func (d *dice) below(n int) int {
	high, _ := bits.Mul64(d.source.Uint64(), uint64(n))
	return int(high)
}

// uniform returns a number in [0, 1).
func (d *dice) uniform() float64 { return float64(d.source.Uint64()>>11) / (1 << 53) }
