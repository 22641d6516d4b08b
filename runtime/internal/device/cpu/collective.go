package cpu

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/world"
)

// Join lets the device run collectives with the other ranks of w.
func (d *Device) Join(w world.World) { d.peers.World = w }

// A flight is a collective under way.
type flight struct {
	op      *ir.Collective
	request world.Request
	arrived bool
}

// A job of one piece runs on the caller's goroutine, so a World has one caller.
func alone(do func()) []job { return []job{{pieces: 1, do: func(int, []float32) { do() }}} }

func (d *Device) start(op *ir.Collective, in []tensor, out tensor) []job {
	group, root := d.peers.Link(op.Group), op.Group.Place(op.Root)
	var x []float32
	y := out.data
	if len(in) > 0 {
		x = in[0].data
	}
	begin := [ir.NumExchanges]func() world.Request{
		ir.AllReduce:         func() world.Request { return group.AllReduce(y, y) },
		ir.ReduceToRoot:      func() world.Request { return group.Reduce(y, y, root) },
		ir.BroadcastFromRoot: func() world.Request { return group.Broadcast(y, root) },
		ir.AllGather:         func() world.Request { return group.AllGather(y, x) },
		ir.ReduceScatter:     func() world.Request { return group.ReduceScatter(y, x) },
	}[op.Exchange]
	return alone(func() {
		if op.Exchange.InPlace() && x != nil && &x[0] != &y[0] {
			copy(y, x)
		}
		d.flights = append(d.flights, flight{op: op, request: begin()})
	})
}

func (d *Device) wait(op ir.Wait) []job {
	return alone(func() { d.land(slices.IndexFunc(d.flights, func(f flight) bool { return f.op == op.For })) })
}

// land waits for the i-th flight, and removes it.
func (d *Device) land(i int) {
	f := d.flights[i]
	if err := f.request.Wait(); err != nil {
		d.err = cmp.Or(d.err, fmt.Errorf("%s: %w", f.op.Name(), err))
	}
	d.flights = slices.Delete(d.flights, i, i+1)
}

// poll lets the flights advance, which they do only within calls of the World.
func (d *Device) poll() {
	for i := range d.flights {
		f := &d.flights[i]
		if f.arrived = f.arrived || f.request.Poll(); !f.arrived {
			return
		}
	}
}
