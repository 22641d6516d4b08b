package runtime

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/learner/history"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/task"
)

// watchOf returns all in t that follows evaluations.
func watchOf(t task.Task) trainer.Watch {
	w := trainer.Watch{Histories: registry.Find[*history.MetricHistory](t)}
	if train := t.TaskBase().Train; train != nil {
		w.EarlyStop, w.Best = train.EarlyStop, train.KeepBest
	}
	return w
}

// watchIn returns the experiment's watch, with the results that dir has logged.
func (e *Experiment) watchIn(dir rundir.Dir) (trainer.Watch, error) {
	t, err := e.task()
	if err != nil {
		return trainer.Watch{}, err
	}
	w := watchOf(t)
	return w, catchUp(w, dir)
}

func catchUp(w trainer.Watch, dir rundir.Dir) error {
	if len(w.Histories) == 0 {
		return nil
	}
	log, err := dir.Records()
	w.Replay(log)
	return err
}

// stoppedAt reports whether the log in dir now shows that w ended the run at step.
// The checkpoint of that step may be older than the result that did so.
func stoppedAt(w trainer.Watch, dir rundir.Dir, step int) (bool, error) {
	if w.EarlyStop == nil {
		return false, nil
	}
	err := catchUp(w, dir)
	return w.StopsAt(step), err
}

// endsAt reports whether the run in dir is over at a checkpoint, by a limit or by early stopping.
func (e *Experiment) endsAt(dir rundir.Dir, at checkpoint.State) (bool, error) {
	schedule, err := e.schedule()
	if err != nil {
		return false, err
	}
	w, err := e.watchIn(dir)
	return schedule.Finished(at) || w.StopsAt(at.Step), err
}

// startWatch gives the model's histories the results up to the checkpoint. It
// refuses changes after which those could not be compared with the ones to come.
func (s *session) startWatch() error {
	s.watch = watchOf(s.model.engine.Task())
	if s.saved == nil || len(s.watch.Histories) == 0 {
		return nil
	}
	log, err := s.folder.Records()
	if err != nil {
		return err
	}
	for _, h := range s.watch.Histories {
		source := h.Source()
		logged := slices.ContainsFunc(log, func(r Record) bool { return r.Source() == source && r.Step < s.from.Step })
		if logged && (remeasures(s.changes, source) || slices.Contains(s.newData, source)) {
			return usagef("cannot resume %s: %s follows %s, whose data or sample count has changed, so its results could not be compared\n"+
				"undo that, follow a split of a new name, or start another run with --fresh", s.folder.Dir, h.Path(), source)
		}
	}
	s.watch.Replay(slices.DeleteFunc(log, func(r Record) bool { return r.Step > s.from.Step || s.stale(r) }))
	return nil
}

// stoppedEarly words the end of a run that early stopping ends at step.
func (s *session) stoppedEarly(step int) string {
	return fmt.Sprintf("%s stopped early at step %d: %s; widen train.early_stop.window to continue it",
		s.folder.Dir, step, s.watch.EarlyStop.Reason())
}

// reportEnd says what the watch made of a run that has these final results.
func (s *session) reportEnd(results []Record) error {
	if len(results) > 0 && !s.finished && s.watch.StopsAt(results[0].Step) {
		logf(s.opts.Log, "%s", s.stoppedEarly(results[0].Step))
	}
	if s.watch.Best == nil {
		return nil
	}
	steps, err := s.folder.Steps()
	if best := s.watch.Best.BestAmong(steps); best.Step > 0 {
		logf(s.opts.Log, "the best %s is %.6g, in %s", s.watch.Best, best.Value, s.folder.CheckpointPath(best.Step))
	}
	return err
}

// requireCheckpoint returns the newest checkpoint of a run, or its best.
func requireCheckpoint(dir rundir.Dir, best bool, log io.Writer) (*checkpoint.Checkpoint, error) {
	steps, err := dir.Steps()
	if !best || len(steps) == 0 {
		c, newestErr := requireNewest(dir, log)
		return c, cmp.Or(err, newestErr)
	}
	saved, err := trained(dir)
	if err != nil {
		return nil, err
	}
	w, err := saved.watchIn(dir)
	if err != nil {
		return nil, err
	}
	if w.Best == nil {
		return nil, usagef("%s has no best checkpoint, since it was trained without train.keep_best", dir)
	}
	step := w.Best.BestAmong(steps).Step
	if step == 0 {
		return nil, fmt.Errorf("%s has no best checkpoint yet: none of its checkpoints has a logged %s", dir, w.Best)
	}
	return dir.Checkpoint(step)
}
