package trainer

import (
	"fmt"
	"time"
)

// settleInterval bounds the age of the loss on display, and the work that is
// wasted after a step that is not finite.
const settleInterval = time.Second

// step starts one update, and moves the state on as if it had been made. If it
// fails, the state is as it was.
func (t *Trainer) step() error {
	start := time.Now()
	batch, err := t.Data.Next()
	if err != nil {
		return err
	}
	if err := t.Engine.Start(batch, progress(t.state)); err != nil {
		return fmt.Errorf("step %d: %w", t.state.Step+1, err)
	}
	t.unsettled = append(t.unsettled, t.state)
	next := batch.Next()
	t.state.Step++
	t.state.Epoch, t.state.Batch = next.Epoch, next.Batch
	t.status.StepsTaken++
	t.status.Samples += batch.Samples
	t.status.StepTime += time.Since(start)
	return nil
}

// settleDue reports whether what follows this step needs the device to catch up.
func (t *Trainer) settleDue() bool {
	return t.Engine.Full() || t.status.StepsTaken == 1 || time.Since(t.settledAt) >= settleInterval ||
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
		t.state = unsettled[len(results)]
		err = fmt.Errorf("step %d: %w", t.state.Step+1, err)
	}
	for _, result := range results {
		if finite(result.Loss) { // or else the learner skipped the step
			t.state.LossSum += result.Loss * result.Weight
			t.state.LossWeight += result.Weight
		}
		t.last, t.status.Loss = result, result.Loss
	}
	return err
}
