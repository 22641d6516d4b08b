package script

import (
	"slices"
	"sync"
	"testing"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/task"
)

// A run reads rows ahead on one goroutine, while another plans a short batch or asks a schedule.
func TestATransformRunsBesideATraceAndASchedule(t *testing.T) {
	tk, err := load[task.Task](`
Thrice = transform(doc = "Repeats.", apply = lambda p, row: [row for _ in range(3)])
Falling = schedule(doc = "Falls.", value = lambda p, step: 1 / (step + 1))
Scale = layer(doc = "Scales.", forward = lambda p, scope, x: x * scope.scale("s", []))
Mine = task(doc = "Mine.", fields = {"inner": field(layer, doc = "Inner.")}, forward = lambda p, scope, batch: {"loss": scope.call(p.inner, batch["x"])})
data = Records(file_pattern = "x.csv", features = {"x": NumberFeature()}, transforms = [Thrice()], batch_size = 2)
experiment = Mine(inner = Scale(), input = {"train": data}, train = Train(max_steps = 1, learning_rate = 1, lr_schedule = Falling()))`)
	if err != nil {
		t.Fatal(err)
	}
	transform, schedule := registry.Find[*Transform](tk)[0], registry.Find[*Schedule](tk)[0]
	var reader sync.WaitGroup
	defer reader.Wait()
	reader.Go(func() {
		for range 5000 {
			made, err := transform.Apply(rows.Row{Value: rows.Value{Kind: rows.Dict}})
			if err != nil || len(made) != 3 || slices.ContainsFunc(made, func(r rows.Row) bool { return r.Kind != rows.Dict }) {
				t.Errorf("got %v, %v, want three rows", made, err)
				return
			}
		}
	})
	for step := range 200 {
		if _, err := engine.Check(tk); err != nil || schedule.At(step, 0) != 1/float64(step+1) {
			t.Fatalf("step %d: got %v, or the wrong factor", step, err)
		}
	}
}
