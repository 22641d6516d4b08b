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
	placement, err := place(tasks, whole, footprint)
	if err != nil {
		return nil, Footprint{}, nil, err
	}
	steps, err := placedRank{rank, placement}.compile(tasks, whole)
	if err != nil {
		return nil, Footprint{}, nil, err
	}
	footprint.PeakBytes, footprint.FLOPsPerStep = peakBytes(steps), trainingFLOPs(whole)
	return steps, footprint, placement, nil
}

// place finds a placement for the variables of one process's steps, and has those recompute what the ranks' budget needs.
func place(tasks *multitask.Set, whole []*step, footprint Footprint) (*shard.Placement, error) {
	var variables []*ir.Variable
	for _, s := range whole {
		variables = append(variables, s.plan.Variables...)
	}
	placement, err := shard.Place(&tasks.Root.Cluster, variables)
	if err == nil && tasks.ForGPU {
		placement.Buckets = shard.NCCLBuckets
	}
	if err != nil || footprint.Unknown {
		return placement, err
	}
	return placement, meetBudgetOnRanks(tasks, whole, placement)
}

// compile returns the rank's version of each of one process's steps.
func (st placedRank) compile(tasks *multitask.Set, whole []*step) ([]*step, error) {
	return replan(tasks, whole, func(s *step) bool {
		s.placed, s.share = &st, input.Share{First: st.rank * s.rows(), Total: tasks.Root.Cluster.TotalBatch(s.rows())}
		return true
	})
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
