package engine

import (
	"os"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func gpt2OnGPUs(t *testing.T, sets ...string) *multitask.Set {
	source, err := os.ReadFile("../../../../bench/experiments/gpt2_timed.star")
	if err != nil {
		t.Fatal(err)
	}
	tasks := multitask.Of(load(t, string(source), sets))
	tasks.ForGPU = true
	return tasks
}

func TestGPT2MakesFewCollectivesOnGPUs(t *testing.T) {
	steps, _, _, err := compileRank(gpt2OnGPUs(t, "cluster.worker.replicas=8"), anyVocabulary, 3)
	if err != nil {
		t.Fatal(err)
	}
	collectives, reducing, overlapped := 0, false, 0
	for _, l := range steps[0].plan.Launches {
		switch op := l.Op.(type) {
		case *ir.Collective:
			collectives, reducing = collectives+1, reducing || op.Exchange == ir.ReduceToRoot
		case ir.MatMul:
			if reducing {
				overlapped++
			}
		}
	}
	t.Logf("%d collectives, and %d matmuls after the first reduction starts", collectives, overlapped)
	if collectives > 30 || overlapped < 30 {
		t.Error("want at most 30 collectives, and at least 30 such matmuls")
	}
}

func TestGPT2MultipliesOnlyAlignedRowsOnAGPU(t *testing.T) {
	steps, _, err := compileAll(gpt2OnGPUs(t), anyVocabulary)
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range steps[0].plan.Launches {
		if _, ok := l.Op.(ir.MatMul); ok {
			for _, o := range slices.Concat(l.In, l.Out) {
				if o.Shape.Last()%8 != 0 {
					t.Errorf("a matmul of %s has a matrix of shape %v", l.Owner, o.Shape)
				}
			}
		}
	}
}
