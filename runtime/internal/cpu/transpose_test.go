package cpu

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/ir"
)

func TestTranspose(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, shape := range []ir.Shape{{}, {5}, {131, 70}, {3, 1, 9}, {9, 67, 17}, {2, 70, 3, 8}, {2, 3, 1, 4, 2, 3}} {
		for range 1 + len(shape)*len(shape)/2 {
			order := random.Perm(len(shape))
			t.Run(fmt.Sprint(shape, order), func(t *testing.T) {
				r := newRig(1)
				x := r.input(shape...)
				y := ir.Apply(&ir.Transpose{Order: order}, x)
				want := zerosLike(y)
				for at := range want[0] {
					source, rest := 0, at
					for _, axis := range slices.Backward(order) {
						source, rest = source+rest%shape[axis]*shape[axis+1:].Size(), rest/shape[axis]
					}
					want[0][at] = float64(r.values[x][source])
				}
				expectEverywhere(t, r, []*ir.Node{y}, want, 0)
			})
		}
	}
}
