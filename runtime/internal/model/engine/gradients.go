package engine

import (
	"cmp"
	"context"
	"math/rand/v2"
	"path"
	"slices"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/model/engine/gradcheck"
	"github.com/lingo/lingo/runtime/task"
)

// checkedSamples is small, but enough for a batch's statistics.
const checkedSamples = 4

// CheckGradients checks the derivatives of t's layers and losses as they are at
// the first step of training, on a made-up batch. It owns d.
func CheckGradients(ctx context.Context, t task.Task, d device.Device) ([]gradcheck.Result, error) {
	e := Empty(t, d)
	defer e.Close()
	steps, _, err := compileAll(e.tasks, anyVocabulary)
	if err != nil {
		return nil, err
	}
	var all []gradcheck.Result
	for i, s := range steps {
		if i > 0 && steps[i-1].member.Name == s.member.Name {
			continue
		}
		results, err := e.checkGradients(ctx, s)
		if err != nil {
			return nil, err
		}
		all = append(all, results...)
	}
	return all, nil
}

func (e *Engine) checkGradients(ctx context.Context, full *step) ([]gradcheck.Result, error) {
	random := rand.New(rand.NewPCG(0, 0))
	batch := madeUpBatch(full, random)
	s, base := newStep(full.member, full.mode, batch.Features), full.member.TaskBase()
	ends, err := s.build(e.tasks, func(scope *graph.Scope, _ task.Batch, result task.Result) []graph.Tensor {
		// A task need not predict, and then its loss is checked for its variables alone.
		return []graph.Tensor{cmp.Or(result.Prediction, scope.Const(0)), result.Objective}
	})
	if err != nil {
		return nil, err
	}
	m := gradcheck.Model{
		Loss:     ir.Call{Owner: s.member.Name, Class: base.ClassName(), Path: base.Path(), In: ends[0], Out: ends[1]},
		Features: dataByName(batch),
		Compile: func(g *ir.Graph, outputs []*ir.Node) (gradcheck.Runner, error) {
			program, err := e.loadWithin(plan.Compile(g, outputs), "checking a layer's gradients", "check a smaller model, with --set or --arg")
			return func(feeds map[string][]float32) ([][]float32, error) {
				return e.run(program, Progress{Task: s.member.Name}, feeds)
			}, err
		},
	}
	for _, n := range s.graph.Nodes {
		if in, ok := n.Op.(ir.Input); ok && (in.Feature != input.Inputs || s.feature(input.Inputs).Vocabulary > 0) {
			m.IDs = append(m.IDs, n)
		} else if _, ok := n.Op.(ir.Gather); ok { // A task may work out its ids, as by masking some.
			m.IDs = append(m.IDs, n.Inputs[1])
		}
	}
	results, err := m.Check(ctx, random)
	if err == nil {
		results[len(results)-1].Layer = path.Join(s.member.Name, "(loss)")
	}
	return results, err
}

// madeUpBatch returns a few samples for s. Where it cannot tell what a feature
// means, it gives zeros and ones, which serve as ids, masks and numbers alike.
func madeUpBatch(s *step, random *rand.Rand) *input.Batch {
	b, inputs := &input.Batch{}, s.feature(input.Inputs)
	b.Resize(input.Unpacked(s.layout), min(checkedSamples, s.layout[0].Shape[0]))
	for _, f := range b.Features {
		ids := cmp.Or(f.Vocabulary, 2)
		if f.Name == input.Labels {
			ids = cmp.Or(s.member.InputLimits().NumClasses, f.Vocabulary, inputs.Vocabulary, ids)
		}
		var described input.Feature // the sequence whose lengths f has, if any
		for _, other := range b.Features {
			if f.Name == input.LengthsOf(other.Name) || f.Name == input.Lengths && other.Name == input.Inputs {
				described = other
			}
		}
		for i := range f.Data {
			switch {
			case f.Name == input.Inputs && f.Vocabulary == 0:
				f.Data[i] = random.Float32()
			case len(described.Shape) > 1:
				f.Data[i] = float32(max(described.Shape[1]-i, 1))
			default:
				f.Data[i] = float32(random.IntN(ids))
			}
		}
	}
	return b
}

// dataByName returns a copy of the data of b.
func dataByName(b *input.Batch) map[string][]float32 {
	data := map[string][]float32{}
	for _, f := range b.Features {
		data[f.Name] = slices.Clone(f.Data)
	}
	return data
}
