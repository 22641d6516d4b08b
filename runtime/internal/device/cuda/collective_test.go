//go:build gpu && nccl

package cuda

import (
	"fmt"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/exchangetest"
	"github.com/lingo/lingo/runtime/internal/device/world"
	"github.com/lingo/lingo/runtime/internal/device/world/worldtest"
)

var asRank exchangetest.Opener = func(w world.World) (device.Device, error) { return Open(Options{World: w}) }

func TestCollectives(t *testing.T) {
	pretend(t, "CARDS", fmt.Sprint(exchangetest.Ranks))
	exchangetest.Check(t, asRank)
}

func TestRanksThatCannotConnect(t *testing.T) {
	for _, c := range []struct{ cards, fail, want string }{
		{"1", "", "each rank needs a GPU of its own"},
		{"2", "", "this machine has 3 ranks and 2 GPUs"},
		{"3", "ncclGetUniqueId", "ncclGetUniqueId"},
		{"3", "ncclCommInitRank", "ncclCommInitRank"},
		{"3", "ncclAllReduce", "ncclAllReduce"},
	} {
		pretend(t, "CARDS", c.cards)
		pretend(t, "FAIL", c.fail)
		errs := make([]error, 3)
		must(t, worldtest.Run(len(errs), func(w world.World) error {
			var g ir.Graph
			ir.Group{Ranks: []int{0, 1, 2}, Self: w.Rank()}.AllReduce(g.Add(ir.Input{Shape: ir.Shape{}}))
			_, errs[w.Rank()] = asRank.Run(w, &g, nil, []float32{1})
			return nil
		}))
		wantError(t, errs[0], c.want)
		if errs[1] == nil || errs[2] == nil {
			t.Errorf("got the errors %v, want one on every rank", errs)
		}
	}
}
