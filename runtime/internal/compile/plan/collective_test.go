package plan

import (
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

var pair = ir.Group{Ranks: []int{0, 1}}

func wantLaunches(t *testing.T, p *Plan, want string) {
	t.Helper()
	var names []string
	for _, l := range p.Launches {
		names = append(names, l.Op.Name())
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("got the launches %q, want %q", got, want)
	}
}

func square(g *ir.Graph) *ir.Node { return g.Add(ir.Input{Shape: ir.Shape{8, 8}}) }

func TestCollectivesKeepTheirPlacesAndAllEnd(t *testing.T) {
	var g ir.Graph
	x := square(&g)
	a := ir.AB.Of(x, x)
	b := ir.AB.Of(a, x)
	sum := pair.AllReduce(ir.Mul.Of(b, g.Const(2)))
	pair.Reduce(a, 1) // Nothing waits for it.
	c := ir.AB.Of(b, x)
	p := Compile(&g, []*ir.Node{c, sum.Wait()})
	wantLaunches(t, p, "matmul matmul elementwise all_reduce reduce_to_root matmul wait wait")
	if start := p.Launches[3]; start.In[0].Offset != start.Out[0].Offset {
		t.Error("the sum is not made in place")
	}
	if want := int64(256 + 128); p.SentBytes != want {
		t.Errorf("got %d bytes sent, want %d", p.SentBytes, want)
	}
}

func TestMemoryInFlightIsNotReused(t *testing.T) {
	var g ir.Graph
	x, y := square(&g), square(&g)
	pair.AllGather(x)
	for range 4 {
		y = ir.AB.Of(y, y)
	}
	p := Compile(&g, []*ir.Node{y})
	start := p.Launches[0]
	for _, l := range p.Launches[1:5] {
		for _, busy := range []Operand{start.In[0], start.Out[0]} {
			if out := l.Out[0]; out.Offset < busy.Offset+busy.size && busy.Offset < out.Offset+out.size {
				t.Errorf("a matmul is written at %d, over what is in flight at %d", out.Offset, busy.Offset)
			}
		}
	}
}
