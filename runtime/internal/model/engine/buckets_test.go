package engine

import (
	"os"
	"testing"

	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func TestGPT2MakesFewCollectivesOnGPUs(t *testing.T) {
	source, err := os.ReadFile("../../../../bench/experiments/gpt2_timed.star")
	if err != nil {
		t.Fatal(err)
	}
	tasks := multitask.Of(load(t, string(source), []string{"cluster.worker.replicas=8"}))
	tasks.ForGPU = true
	steps, _, _, err := compileRank(tasks, anyVocabulary, 3)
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
