package device

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/world"
)

// Peers holds a device's link, of type L, to each group of ranks that its routines name.
type Peers[L any] struct {
	World world.World // nil in one process

	groups []ir.Group
	links  []L
}

// Connect makes the links that a routine needs and that are new. That blocks
// until all ranks do it, so wherever one rank has a collective in a part of the
// world, each other rank must have one in its own part.
func (p *Peers[L]) Connect(r Routine, link func(world.Group) (L, error)) error {
	for _, l := range r.Launches {
		op, ok := l.Op.(*ir.Collective)
		if !ok || p.index(op.Group) >= 0 {
			continue
		}
		group, err := p.split(op.Group)
		if err != nil {
			return fmt.Errorf("cannot run %s: %w", op.Name(), err)
		}
		made, err := link(group)
		if err != nil {
			return err
		}
		p.groups, p.links = append(p.groups, op.Group), append(p.links, made)
	}
	return nil
}

// Link returns the link to a group of a routine that has been connected.
func (p *Peers[L]) Link(gr ir.Group) L { return p.links[p.index(gr)] }

func (p *Peers[L]) index(gr ir.Group) int {
	return slices.IndexFunc(p.groups, func(known ir.Group) bool { return slices.Equal(known.Ranks, gr.Ranks) })
}

func (p *Peers[L]) split(gr ir.Group) (group world.Group, err error) {
	if p.World == nil {
		return nil, errors.New("the device has joined no other ranks")
	}
	if group = p.World; len(gr.Ranks) < group.Size() {
		if group, err = p.World.Split(gr.Ranks[0]); err != nil {
			return nil, err
		}
	}
	if p.World.Rank() != gr.Self || group.Size() != len(gr.Ranks) || group.Rank() != gr.Place(gr.Self) {
		return nil, fmt.Errorf("it was planned for rank %d of the ranks %v, but this is rank %d, in a group of %d",
			gr.Self, gr.Ranks, p.World.Rank(), group.Size())
	}
	return group, nil
}
