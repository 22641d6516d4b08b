//go:build gpu

package cuda

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/cu"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cuda/dl"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
	"github.com/lingo/lingo/runtime/internal/device/cuda/nccl"
	"github.com/lingo/lingo/runtime/internal/device/world"
)

// An exchanger runs collectives, in order, on a stream beside the device's own.
//
// They stay out of graphs. NCCL wants all ranks to launch graphs from one joint
// capture, but a short batch gives only some ranks a new shape to record.
type exchanger struct {
	library       *nccl.Library
	peers         device.Peers[*nccl.Communicator]
	communicators []*nccl.Communicator // those of peers
	stream        cu.Stream
	ready         cu.Event // marks the inputs of the latest collective
	flights       []flight
	spare         []cu.Event
}

// A flight is a collective that the device's stream has yet to wait for.
type flight struct {
	op    *ir.Collective
	ended cu.Event
}

// cardOfRank returns the rank's index on its machine, unless it sees one card
// only, as when a scheduler has given each rank its own. Only the UUIDs can tell if it has.
func cardOfRank(w world.World, cards int) (int, error) {
	rank, ranks := w.Local()
	switch {
	case cards == 1:
		return 0, nil
	case cards < ranks:
		return 0, fmt.Errorf("this machine has %d ranks and %d GPUs, and each rank needs its own; run fewer replicas on it", ranks, cards)
	}
	return rank, nil
}

func (d *Device) join(w world.World) (err error) {
	x := &d.exchanger
	x.peers.World = w
	if x.library, err = nccl.Load(dl.Folders()); err != nil {
		return err
	}
	if x.stream, err = d.keepStream(); err != nil {
		return err
	}
	x.ready, err = d.keepEvent()
	return err
}

// connect makes the communicators and the events that a routine needs.
func (d *Device) connect(routine device.Routine) error {
	x, flying := &d.exchanger, 0
	for _, l := range routine.Launches {
		switch l.Op.(type) {
		case *ir.Collective:
			flying++
		case ir.Wait:
			flying--
		}
		if flying > len(x.spare) {
			event, err := d.keepEvent()
			if err != nil {
				return err
			}
			x.spare = append(x.spare, event)
		}
	}
	return x.peers.Connect(routine, func(group world.Group) (*nccl.Communicator, error) {
		comm, err := x.library.Connect(group)
		if err == nil {
			x.communicators = append(x.communicators, comm)
		}
		return comm, err
	})
}

// start begins a collective after the work that is on main.
func (x *exchanger) start(s kernel.Start, main cu.Stream) error {
	if err := errors.Join(x.ready.Record(main), x.stream.Wait(x.ready, 0)); err != nil {
		return while("starting a collective", err)
	}
	if err := x.peers.Link(s.Op.Group).Start(s, streamHandle(x.stream)); err != nil {
		return err
	}
	ended := x.spare[len(x.spare)-1]
	x.spare, x.flights = x.spare[:len(x.spare)-1], append(x.flights, flight{s.Op, ended})
	return while("recording an event", ended.Record(x.stream))
}

// wait holds later work on main back until a collective has ended. A stream waits
// for what the event marked at the time of the call, so the event is free at once.
func (x *exchanger) wait(w kernel.Wait, main cu.Stream) error {
	i := slices.IndexFunc(x.flights, func(f flight) bool { return f.op == w.For })
	ended := x.flights[i].ended
	x.spare, x.flights = append(x.spare, ended), slices.Delete(x.flights, i, i+1)
	return while("waiting for a collective", main.Wait(ended, 0))
}
