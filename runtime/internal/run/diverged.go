package run

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
)

// explainDivergence adds its cause and some advice to an error about numbers that are not finite.
// It may close the session's engine.
func (s *session) explainDivergence(err error, at *checkpoint.State) error {
	advice := true
	// Only a run that stopped in good order has the weights of that step, and all its ranks here.
	if _, stopped := errors.AsType[*trainer.StoppedError](err); stopped && errors.Is(err, engine.ErrNotFinite) {
		opts := model.RunOptions{Device: model.DeviceCPU, Threads: s.opts.Threads}
		if s.engine.OnGPU && s.ranks.Alone() {
			opts.Device = model.DeviceCUDA
		}
		s.engine.Close() // to make room
		s.engine = nil
		// The others wait, since a launcher ends all ranks once one has failed. No outcome replaces err.
		_ = s.ranks.Lead(func() error {
			switch fault, failure := s.findFault(at, opts); {
			case failure != nil:
				err = fmt.Errorf("%w\nthe step could not be run again to find the cause: %s", err, failure.Error())
			case fault != nil:
				cause := s.spellFault(fault)
				s.recordFailure(err.Error(), cause)
				err = fmt.Errorf("%w\n%s", err, cause)
				advice = at.Step > 0 && fault.Stage != engine.InInput // or else no update is to blame
			}
			return nil
		})
	}
	if advice && s.ranks.Leads() {
		return fmt.Errorf("%w\n%s", err, divergenceAdvice(s.folder.Dir))
	}
	return err
}

// findFault runs the step that follows a saved state again, in this process alone and on the batch of all ranks.
func (s *session) findFault(at *checkpoint.State, opts model.RunOptions) (*engine.Fault, error) {
	m := s.model
	weights, err := s.weightsAt(at.Step)
	if err != nil {
		return nil, err
	}
	defer weights.Close()
	name := m.Tasks.Pick(at.Step)
	data, err := m.OpenTraining(m.Tasks.Member(name), s.ranks.Size())
	if err != nil {
		return nil, err
	}
	defer func() { _ = data.Close() }() // It was only read.
	data.Train(trainer.Position(at.Of(name)))
	batch, err := data.Next()
	if err != nil {
		return nil, err
	}
	e, err := m.EvaluationEngine(opts, nil)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	return e.FindFault(weights, batch, m.Tasks.Progress(at, name))
}

func (s *session) weightsAt(step int) (storedWeights, error) {
	if step == 0 {
		return s.model.OpenStart(nil)
	}
	saved, err := s.folder.Checkpoint(step)
	if err != nil {
		return nil, err
	}
	whole, err := s.model.Complete(s.folder.Dir, saved)
	if err != nil {
		saved.Close()
	}
	return whole, err
}

func (s *session) spellFault(f *engine.Fault) string {
	what := "an infinity"
	if f.NaN {
		what = "NaN"
	}
	what = fmt.Sprintf("%s in %d of %d values", what, f.Count, f.Size)
	if f.FromInfinity {
		what += ", from an infinity that it was given"
	}
	where, line := "the task, outside any layer", f.Line
	if f.Layer != "" {
		where = fmt.Sprintf("the layer %s (%s)", f.Layer, f.Class)
	}
	if place, err := s.model.Params.Find(f.Path); f.Path != "" && err == nil {
		where, line = fmt.Sprintf("the layer %s (%s, %s)", f.Layer, f.Class, f.Path), cmp.Or(line, place.Origin().String())
	}
	if line != "" {
		where += ", at " + line
	}
	switch {
	case f.Stage == engine.InInput:
		return fmt.Sprintf("cause: the batch's %q has %s; mend the data", f.Name, what)
	case f.Stage == engine.InVariable:
		return fmt.Sprintf("cause: the variable %s has %s before the step", f.Name, what)
	case f.Stage == engine.InUpdate:
		return "cause: in the update, the gradients are finite, but their norm overflows"
	case f.Stage == engine.InBackward:
		return fmt.Sprintf("cause: in the backward pass, the derivative of %s made %s, in %s", f.Name, what, where)
	case f.LossIsFinite:
		where += "\nthe loss leaves those values out, but its gradient does not; keep them from arising, by masking what goes into that op"
	}
	return fmt.Sprintf("cause: in the forward pass, %s made %s, in %s", f.Name, what, where)
}

// divergenceAdvice says how to get past numbers that are not finite. By then the
// newest checkpoint is seldom of use, whatever the rate.
func divergenceAdvice(dir rundir.Dir) string {
	advice := "set a lower learning_rate, or clip_gradient_norm_to_value"
	steps, _ := dir.Steps() // without them, there is only less advice
	if len(steps) > 0 {
		advice += ", and start again with --fresh, since the saved weights may have diverged already"
	}
	if n := len(steps); n > 1 {
		advice += fmt.Sprintf("\nor, to resume from step %d with that change, delete %s and train %s",
			steps[n-2], dir.CheckpointPath(steps[n-1]), dir)
	}
	return advice
}
