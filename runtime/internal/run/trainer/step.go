package trainer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
)

// settleInterval bounds the age of the loss on display, and the work that is
// wasted after a step that is not finite.
const settleInterval = time.Second

// An update is a step that was started, with what it takes to wind it back.
type update struct {
	task     string
	run, own input.Position // before it
}

// Position returns where a state is in its data.
func Position(s *checkpoint.State) input.Position {
	return input.Position{Epoch: s.Epoch, Batch: s.Batch}
}

// move puts s at a position that is so many steps further.
func move(s *checkpoint.State, steps int, to input.Position) {
	s.Step, s.Epoch, s.Batch = s.Step+steps, to.Epoch, to.Batch
}

// step starts one update, and moves the state on as if it had been made. If it
// fails, the state is as it was.
func (t *Trainer) step(ctx context.Context) error {
	start := time.Now()
	task := t.Engine.Tasks().Pick(t.state.Step)
	batch, err := t.nextBatch(ctx, t.Data[task])
	if err != nil {
		return err
	}
	if err := t.Engine.Start(batch, t.Engine.Tasks().Progress(&t.state, task)); err != nil {
		return lone(t.Ranks, fmt.Errorf("step %d: %w", t.state.Step+1, err))
	}
	own := t.state.Of(task)
	t.unsettled = append(t.unsettled, update{task, Position(&t.state), Position(own)})
	move(own, 1, batch.Next())
	if own != &t.state {
		move(&t.state, 1, t.jointPosition())
	}
	t.status.StepsTaken++
	t.status.Samples += batch.Samples
	t.status.StepTime += time.Since(start)
	return nil
}

// jointPosition returns where a run of several tasks is, once one has moved on.
func (t *Trainer) jointPosition() input.Position {
	epoch := math.MaxInt
	for name := range t.Data {
		epoch = min(epoch, t.state.Of(name).Epoch)
	}
	if epoch > t.state.Epoch {
		return input.Position{Epoch: epoch}
	}
	return input.Position{Epoch: epoch, Batch: t.state.Batch + 1}
}

// settleDue reports whether what follows this step needs the device to catch up.
// Several ranks must all say the same, so no clock has a part in that.
func (t *Trainer) settleDue() bool {
	return t.Engine.Full() || t.status.StepsTaken == 1 || t.Ranks.Alone() && time.Since(t.settledAt) >= settleInterval ||
		every(t.Schedule.SummaryIntervalSteps, t.state.Step) || t.Schedule.evalDue(t.state)
}

// settle waits for the updates that were started. If one failed, it winds the
// state back to just before it.
func (t *Trainer) settle() error {
	unsettled := t.unsettled
	if len(unsettled) == 0 {
		return nil
	}
	start := time.Now()
	results, err := t.Engine.Finish()
	t.unsettled, t.settledAt = unsettled[:0], time.Now()
	t.status.StepTime += t.settledAt.Sub(start)
	if err != nil {
		for _, u := range slices.Backward(unsettled[len(results):]) {
			move(&t.state, -1, u.run)
			if own := t.state.Of(u.task); own != &t.state {
				move(own, -1, u.own)
			}
		}
		err = fmt.Errorf("step %d: %w", t.state.Step+1, err)
		if !errors.Is(err, engine.ErrNotFinite) && !errors.Is(err, engine.ErrNegativeWeight) { // which every rank finds in the merged report
			err = lone(t.Ranks, err)
		}
	}
	for i, result := range results {
		tally(t.state.Of(unsettled[i].task), result)
		t.status.Loss = result.Loss
	}
	return err
}
