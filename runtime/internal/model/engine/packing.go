package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/packing"
	"github.com/lingo/lingo/runtime/internal/compile/recompute"
	"github.com/lingo/lingo/runtime/task"
)

// packingOf describes the examples in the rows of a text, or returns nil if each row has one.
func packingOf(inputs map[string]graph.Tensor, text string, lengths graph.Tensor) *graph.Packing {
	spans, ok := inputs[input.SpansOf(text)]
	if !ok {
		return nil
	}
	return graph.NewPacking(spans, inputs[input.PositionsOf(text)], lengths)
}

var leakCauses = map[packing.Cause]string{
	packing.MixesPositions: "mixes positions in %s, which would carry information from one example to the next",
	packing.CountsFromRow:  "has a value for each position of a row in %s, and so would not start anew with each example (scope.positions and scope.distances do)",
	packing.AttendsToRow:   "calls %s on whole rows, and so would see the other examples (scope.attention does not)",
}

// checkPacking refuses a model whose results would depend on which examples share a row.
func (s *step) checkPacking(tasks *multitask.Set, in input.Input) error {
	if !input.Packed(s.layout) || s.feature(input.Inputs).Shape[1] == 1 {
		return nil
	}
	probe := newStep(s.member, s.mode, s.layout)
	for _, f := range probe.layout {
		f.Shape[0] = max(f.Shape[0], 2) // With one row, its sum would look like a total.
	}
	var batch packing.Batch
	outputs, err := probe.build(tasks, func(scope *graph.Scope, features task.Batch, result task.Result) []graph.Tensor {
		q := features(input.Inputs).Source()
		batch = packing.Batch{Lengths: nodeOf(q.Lengths), Distances: nodeOf(q.Distances(q.Tokens))}
		ends := []graph.Tensor{result.Objective}
		if s.mode == evaluating {
			return append(ends, probe.outputs(scope, features, result)...)
		}
		return append(ends, probe.log(append([]task.Metric{result.Loss}, result.Metrics...))...)
	})
	if err != nil {
		return err
	}
	live := probe.graph.Live(outputs)
	for _, n := range probe.graph.Nodes {
		switch n.Op.(type) {
		case ir.Input:
			if len(n.Shape) > 1 {
				batch.Tokens = append(batch.Tokens, n)
			}
		case ir.Uniform:
			if s.mode == evaluating && live[n.ID] {
				return in.InputBase().Errorf("pack", "cannot be used, since %s draws noise in evaluation, which would depend on an example's place in its row; remove it", probe.culprit(n))
			}
		}
	}
	if leak := packing.FindLeak(probe.graph, outputs, batch); leak != nil {
		cause := fmt.Sprintf(leakCauses[leak.Cause], strings.ReplaceAll(leak.Op.Name(), "_", " "))
		return in.InputBase().Errorf("pack", "cannot be used, since %s %s; remove either", probe.culprit(leak.Node), cause)
	}
	return nil
}

// culprit names the innermost layer that made a node, or else the task.
func (s *step) culprit(n *ir.Node) string {
	for _, c := range slices.Backward(s.graph.Calls) {
		if recompute.Within(n.Owner, c.Owner) {
			return fmt.Sprintf("the layer %s (%s)", c.Owner, c.Class)
		}
	}
	return "the " + s.member.TaskBase().ClassName()
}
