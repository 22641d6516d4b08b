package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/compile/shard"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/world"
	"github.com/lingo/lingo/runtime/task"
)

// A placedRank is one rank's place among several.
type placedRank struct {
	rank      int
	placement *shard.Placement
}

// NewRank is New for one of the ranks of t's cluster, whose collectives d must run.
// All ranks make the same calls of Start, Finish, Eval, SetState and Visit, each
// with its share of a batch, and get the results of the total batch.
func NewRank(t task.Task, d device.Device, w world.World) (*Engine, error) {
	if want := t.TaskBase().Cluster.Size(); w.Size() != want {
		d.Close()
		return nil, fmt.Errorf("got %d ranks, but cluster.worker.replicas is %d", w.Size(), want)
	}
	if w.Size() == 1 {
		return New(t, d)
	}
	return open(t, d, w)
}

// compileRank is compileAll for one rank of the task set's cluster.
func compileRank(tasks *multitask.Set, guess, rank int) ([]*step, Footprint, *shard.Placement, error) {
	whole, footprint, err := compileAll(tasks, guess)
	if err != nil {
		return nil, Footprint{}, nil, err
	}
	placement, err := place(tasks, whole)
	if err != nil {
		return nil, Footprint{}, nil, err
	}
	steps, peakBytes, err := placedRank{rank, placement}.compile(tasks, whole)
	footprint.PeakBytes = peakBytes
	return steps, footprint, placement, err
}

// place finds a placement for the variables of one process's steps.
func place(tasks *multitask.Set, whole []*step) (*shard.Placement, error) {
	var variables []*ir.Variable
	for _, s := range whole {
		variables = append(variables, s.plan.Variables...)
	}
	return shard.Place(&tasks.Root.Cluster, variables)
}

// compile returns the rank's version of each of one process's steps, and the memory that they need.
func (st placedRank) compile(tasks *multitask.Set, whole []*step) (steps []*step, peakBytes int64, err error) {
	sizes, arena := map[string]int{}, 0
	for _, w := range whole {
		s, rows := newStep(w.member, w.mode, w.layout), w.rows()
		s.source, s.placed = w.source, &st
		s.share = input.Share{First: st.rank * rows, Total: tasks.Root.Cluster.TotalBatch(rows)}
		if err := s.compile(tasks); err != nil {
			return nil, 0, err
		}
		for _, v := range s.plan.Variables {
			sizes[v.Path] = v.DType.Words(v.Shape)
		}
		steps, arena = append(steps, s), max(arena, s.plan.ArenaSize)
	}
	for _, size := range sizes {
		peakBytes += floatBytes * int64(size)
	}
	return steps, peakBytes + floatBytes*int64(arena), nil
}

// checkExchanges guards against ranks that would misread each other. Their
// short batches differ in size, so each must exchange what a full one does.
func (e *Engine) checkExchanges(short *step) error {
	if e.placed == nil || slices.ContainsFunc(e.loaded[:e.fullBatches], func(full loadedStep) bool {
		return full.member.Name == short.member.Name && full.mode == short.mode && slices.Equal(exchanges(full.plan), exchanges(short.plan))
	}) {
		return nil
	}
	return errors.New("the model's variables or metrics depend on the size of the batch, so the ranks cannot share a short one; use a batch size that divides the data")
}

func exchanges(p *plan.Plan) (all []string) {
	for _, l := range p.Launches {
		if op, ok := l.Op.(*ir.Collective); ok {
			all = append(all, fmt.Sprint(op.Name(), op.Whole, op.Root, l.Owner))
		}
	}
	return all
}
