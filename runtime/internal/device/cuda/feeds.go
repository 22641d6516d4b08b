//go:build gpu

package cuda

import (
	"errors"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

// staging is the double buffer that feeds pass through: the host fills one slot
// while the other waits for its turn. A batch crosses to the card on a stream of
// its own, beside the step before it. That step still uses the arena, so the batch
// waits in the slot's room on the card, from where the last copy is a fast one.
type staging struct {
	stream cu.Stream
	slots  [2]slot
	next   int
}

type slot struct {
	pinned
	room     kernel.Pointer // as large as pinned
	uploaded cu.Event       // marks the end of the copy into room
	emptied  cu.Event       // marks the end of the last copy out of the slot
}

// smallFeed is the most floats that skip the room. For so few, as in decoding, a second stream only adds delay.
const smallFeed = 1 << 10

func (d *Device) startStaging() (err error) {
	s := &d.staging
	if s.stream, err = d.keepStream(); err != nil {
		return err
	}
	for i := range s.slots {
		slot := &s.slots[i]
		d.undo = append(d.undo, slot.free)
		if slot.uploaded, err = d.keepEvent(); err != nil {
			return err
		}
		if slot.emptied, err = d.keepEvent(); err != nil {
			return err
		}
	}
	return nil
}

// growStaging makes room for n floats in each slot. No copy may be under way.
func (d *Device) growStaging(n int) error {
	for i := range d.staging.slots {
		slot := &d.staging.slots[i]
		if n <= len(slot.floats) {
			continue
		}
		room, err := d.alloc(n)
		if err != nil {
			return err
		}
		if err := slot.grow(n); err != nil {
			return errors.Join(err, cu.MemFree(cu.DevicePtr(room)))
		}
		if err, slot.room = slot.freeRoom(), room; err != nil {
			return err
		}
	}
	return nil
}

func (s *slot) free() error { return errors.Join(s.pinned.free(), s.freeRoom()) }

func (s *slot) freeRoom() error {
	if s.room == 0 {
		return nil
	}
	return cu.MemFree(cu.DevicePtr(s.room))
}

// A feedLayout places a routine's feeds in a slot.
type feedLayout struct {
	feeds  []span
	copies []span // each covers one feed or more
	size   int
}

// A span is the floats [from, to) of a slot, and where they go.
type span struct {
	from, to int
	at       kernel.Pointer
}

// arenaAlignment is the number of floats that plan pads each tensor to a multiple of.
const arenaAlignment = 16

// layOutFeeds gives one copy to feeds that only an arena's padding keeps apart.
func layOutFeeds(feeds []device.Tensor) feedLayout {
	var (
		l    feedLayout
		base kernel.Pointer // of the last copy's allocation
	)
	for _, feed := range feeds {
		b := feed.Buffer.(*buffer)
		from := (l.size + arenaAlignment - 1) / arenaAlignment * arenaAlignment
		s := span{from, from + b.size, b.at}
		l.feeds = append(l.feeds, s)
		if b.size == 0 {
			continue
		}
		if last := len(l.copies) - 1; b.base == base && l.copies[last].at.Plus(from-l.copies[last].from) == b.at {
			l.copies[last].to = s.to
		} else {
			l.copies = append(l.copies, s)
		}
		l.size, base = s.to, b.base
	}
	return l
}

// feed sends values on their way. Its wait for a free slot is all that holds the host back.
func (d *Device) feed(l *feedLayout, values [][]float32) error {
	if len(l.copies) == 0 {
		return nil
	}
	slot := &d.staging.slots[d.staging.next]
	d.staging.next = 1 - d.staging.next
	if err := d.await(&slot.emptied); err != nil {
		return while("waiting for an earlier step", err)
	}
	for i, s := range l.feeds {
		if s.to > s.from {
			copy(slot.floats[s.from:s.to], values[i][:s.to-s.from])
		}
	}
	if err := d.empty(slot, l); err != nil {
		return while("copying a batch to the card", err)
	}
	return while("recording an event", slot.emptied.Record(d.stream))
}

// empty has a slot's feeds in their places before any later work on the device's stream.
func (d *Device) empty(slot *slot, l *feedLayout) (err error) {
	if l.size <= smallFeed {
		for _, s := range l.copies {
			err = errors.Join(err, d.upload(s.at, slot.floats[s.from:s.to]))
		}
		return err
	}
	err = errors.Join(
		cu.MemcpyHtoDAsync(cu.DevicePtr(slot.room), unsafe.Pointer(&slot.floats[0]), bytesOf(l.size), d.staging.stream),
		slot.uploaded.Record(d.staging.stream),
		d.stream.Wait(slot.uploaded, 0),
	)
	for _, s := range l.copies {
		err = errors.Join(err, cu.MemcpyDtoDAsync(cu.DevicePtr(s.at), cu.DevicePtr(slot.room.Plus(s.from)), bytesOf(s.to-s.from), d.stream))
	}
	return err
}
