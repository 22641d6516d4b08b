//go:build gpu

package cuda

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"gorgonia.org/cu"
)

// A collective whose peer is gone never ends, and holds up every call that waits for
// the card, freeing memory included. So among ranks no wait may be without end.

// A waitable is a stream or an event.
type waitable interface {
	Query() error
	Synchronize() error
}

// wait returns when all work has ended. A kernel's fault shows no sooner.
func (d *Device) wait() error { return while("waiting for its work", d.await(&d.stream)) }

// await returns when the work has ended. Among ranks it polls, since NCCL
// tells of a failure of the network only when it is asked.
func (d *Device) await(work waitable) error {
	const spinFor, nap = time.Millisecond, 50 * time.Microsecond
	if len(d.exchanger.communicators) == 0 {
		return work.Synchronize()
	}
	for began := time.Now(); ; {
		if err := work.Query(); !errors.Is(err, cu.NotReady) {
			return err
		}
		for _, comm := range d.exchanger.communicators {
			if err := comm.Err(); err != nil {
				return err
			}
		}
		if time.Since(began) > spinFor {
			time.Sleep(nap)
		}
	}
}

// release waits for the stream, and then takes all the steps, whatever has failed.
// A rank that has failed takes none: what they free goes with the context, at Close.
func (d *Device) release(steps ...func() error) {
	connected := len(d.exchanger.communicators) > 0
	if connected && d.do(d.wait) != nil {
		return
	}
	d.fail(d.context.within(func() error { return cmp.Or(d.wait(), takeAll(steps)) }))
}

func takeAll(steps []func() error) (err error) {
	for _, step := range steps {
		err = cmp.Or(err, while("releasing", step()))
	}
	return err
}

// partingTime is how long Close waits for the other ranks to close too.
const partingTime = time.Second

// Close implements device.Device. Ending a communicator is collective, and a rank that
// has failed alone must get on to report that. So it may return before all is released.
func (d *Device) Close() {
	steps, communicators := d.undo, d.exchanger.communicators
	if d.undo = nil; len(steps) == 0 {
		return
	}
	slices.Reverse(steps)
	if len(communicators) == 0 {
		d.release(steps...)
		return
	}
	failed, closed := d.do(d.wait) != nil, make(chan struct{})
	go func() {
		defer close(closed)
		_ = d.context.within(func() error { // Nobody is left to tell.
			for _, comm := range communicators { // All ranks made them in this order.
				_ = comm.Close(failed)
			}
			return takeAll(steps)
		})
	}()
	select {
	case <-closed:
	case <-time.After(partingTime):
	}
}
