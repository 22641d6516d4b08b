package trainer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

// A loneError is one that the other ranks know nothing of. They are in a
// collective, or on their way to one, so this rank can only leave.
type loneError struct{ error }

func (e loneError) Unwrap() error { return e.error }

// lone marks an error that was not agreed.
func lone(c coordinator.Coordinator, err error) error {
	if err == nil || c.Alone() {
		return err
	}
	return loneError{err}
}

func isLone(err error) bool {
	_, ok := errors.AsType[loneError](err)
	return ok
}

// nextTogether returns the next batch of data, or [io.EOF], unless any rank was
// interrupted or cannot read it. It also returns the flag that rank 0 gave.
func nextTogether(ctx context.Context, c coordinator.Coordinator, data *feed.Feed, flag bool) (b *input.Batch, _ bool, err error) {
	if err = ctx.Err(); err == nil {
		b, err = data.Next()
	}
	if c.Alone() {
		return b, flag, err
	}
	ballot := []byte{0}
	if flag {
		ballot[0] = 1
	}
	switch {
	case errors.Is(err, io.EOF):
		ballot, err = append(ballot, "no more batches"...), nil
	case err == nil:
		ballot = fmt.Appendf(ballot, "a batch of %d, with batch %d of epoch %d next", b.Samples, b.Next().Batch, b.Next().Epoch)
	}
	ballots, err := c.Gather(ballot, err)
	if err != nil {
		return nil, false, err
	}
	flag = ballots[0][0] == 1
	for rank := range ballots {
		ballots[rank] = ballots[rank][1:]
	}
	if rank := coordinator.Dissenter(ballots); rank >= 0 {
		return nil, false, fmt.Errorf("rank %d has %s, but rank 0 has %s; give every rank the same data", rank, ballots[rank], ballots[0])
	}
	if b == nil {
		return nil, flag, io.EOF
	}
	return b, flag, nil
}

// nextBatch returns the batch of the next step. Several ranks confer only while
// the device is idle, so that no step under way waits for that.
func (t *Trainer) nextBatch(ctx context.Context, data *feed.Feed) (b *input.Batch, err error) {
	if !t.Ranks.Alone() && len(t.unsettled) > 0 {
		b, err = data.Next()
		return b, lone(t.Ranks, err)
	}
	b, t.overdue, err = nextTogether(ctx, t.Ranks, data, t.Schedule.overdue(time.Since(t.savedAt)))
	return b, err
}

// saveDue reports whether the step just started is to be saved. Several ranks go
// by the clock of rank 0, as it was when they last conferred.
func (t *Trainer) saveDue() bool {
	if t.Ranks.Alone() {
		t.overdue = t.Schedule.overdue(time.Since(t.savedAt))
	}
	return t.overdue || t.Schedule.saveDue(t.state)
}

// A ledStore is a store that only rank 0 has. Every rank gets the outcome of each call.
type ledStore struct {
	ranks coordinator.Coordinator
	store Store
}

func (s ledStore) Retain(keep func(summary.Record) bool) ([]summary.Record, error) {
	return coordinator.Share(s.ranks, func() ([]summary.Record, error) { return s.store.Retain(keep) })
}

func (s ledStore) Append(r summary.Record) error {
	return s.ranks.Lead(func() error { return s.store.Append(r) })
}

func (s ledStore) Save(c *checkpoint.Checkpoint, keep int, spared ...int) error {
	return s.ranks.Lead(func() error { return s.store.Save(c, keep, spared...) })
}

func (s ledStore) Amend(step int, results checkpoint.Results) error {
	return s.ranks.Lead(func() error { return s.store.Amend(step, results) })
}

func (s ledStore) Prune(keep int, spared ...int) error {
	return s.ranks.Lead(func() error { return s.store.Prune(keep, spared...) })
}

func (s ledStore) Steps() ([]int, error) {
	return coordinator.Share(s.ranks, func() ([]int, error) { return s.store.Steps() })
}
