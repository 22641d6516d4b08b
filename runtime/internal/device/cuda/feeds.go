//go:build gpu

package cuda

import (
	"errors"

	"gorgonia.org/cu"

	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

// staging is the double buffer that feeds pass through: the host fills one slot
// while the other waits for its turn on the stream.
type staging struct {
	slots [2]slot
	next  int
}

type slot struct {
	pinned
	copied cu.Event // marks the end of the last copy out of it
}

func (s *staging) start() (err error) {
	for i := range s.slots {
		if s.slots[i].copied, err = cu.MakeEvent(cu.DisableTiming); err != nil {
			return while("making an event", err)
		}
	}
	return nil
}

func (s *staging) grow(n int) error { return errors.Join(s.slots[0].grow(n), s.slots[1].grow(n)) }

func (s *staging) free() (err error) {
	for i := range s.slots {
		slot := &s.slots[i]
		if err = errors.Join(err, slot.free()); slot.copied != (cu.Event{}) {
			err = errors.Join(err, cu.DestroyEvent(&slot.copied))
		}
	}
	return err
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
	if err := slot.copied.Synchronize(); err != nil {
		return while("waiting for an earlier step", err)
	}
	for i, s := range l.feeds {
		if s.to > s.from {
			copy(slot.floats[s.from:s.to], values[i][:s.to-s.from])
		}
	}
	for _, s := range l.copies {
		if err := d.upload(s.at, slot.floats[s.from:s.to]); err != nil {
			return err
		}
	}
	return while("recording an event", slot.copied.Record(d.stream))
}
