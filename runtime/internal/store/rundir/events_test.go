package rundir

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime/internal/store/summary"
	"github.com/lingo/lingo/runtime/internal/store/tfevents"
)

func keepAll(summary.Record) bool { return true }

func evaluation(step int, loss float64) summary.Record {
	return summary.Record{
		Step: step, Mode: summary.Eval, Task: "größe", Split: "test", Loss: loss, Elapsed: float64(step) / 4,
		Metrics: []summary.Metric{{Name: "accuracy", Value: 1 / loss}},
	}
}

func TestEventsAreMendedAfterAKillAtAnyByte(t *testing.T) {
	w := start(t, Dir(t.TempDir()))
	const foreign = "events.out.tfevents.1.otherhost"
	write(t, w.Join(foreign), "")
	log := []summary.Record{evaluation(1, 2), evaluation(2, 4)}
	for _, r := range log {
		must(t, w.Append(r))
	}
	want := tfevents.File(w.events.began, log)
	for size := len(want); size >= 0; size -= 23 {
		before := w.events
		must(t, os.Truncate(w.Join(before.name()), int64(size)))
		_, err := w.Retain(keepAll)
		must(t, err)
		got, err := os.ReadFile(w.Join(w.events.name()))
		must(t, err)
		equal(t, got, want)
		equal(t, w.events == before, size == len(want))
	}
	files, err := w.eventsFiles()
	must(t, err)
	equal(t, len(files), emptyEditions+1)
	for _, f := range files[:emptyEditions] {
		got, err := os.ReadFile(w.Join(f.name()))
		must(t, err)
		equal(t, len(got), 0)
	}
	equal(t, exists(w.Join(foreign)), true)

	must(t, os.Remove(w.Join(w.events.name())))
	must(t, w.Append(evaluation(3, 8)))
	got, err := os.ReadFile(w.Join(w.events.name()))
	must(t, err)
	equal(t, got, tfevents.Append(want, w.events.began, evaluation(3, 8)))
}

// For each line that it gets, this prints the scalars as a TensorBoard that has
// been running all along has them, and then as a new one has.
const tensorBoard = `
import json, sys
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

def reader():
    return EventAccumulator(sys.argv[1], size_guidance={"tensors": 0})

running = reader()
for _ in sys.stdin:
    for r in running, reader():
        r.Reload()
        print(json.dumps({
            tag: [[e.step, e.wall_time, make_ndarray(e.tensor_proto).item()] for e in r.Tensors(tag)]
            for tag in r.Tags()["tensors"]
        }), flush=True)
`

func TestTensorBoardReadsTheEvents(t *testing.T) {
	w := start(t, Dir(t.TempDir()))
	cmd := exec.CommandContext(t.Context(), testenv.Python(t, "tensorboard"), "-c", tensorBoard, string(w.Dir))
	cmd.Stderr = t.Output()
	ask, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	defer func() { must(t, errors.Join(ask.Close(), cmd.Wait())) }()
	answers := json.NewDecoder(stdout)

	type scalars map[string][][3]float64
	wantLosses := func(losses ...float64) {
		t.Helper()
		want := scalars{}
		for i, loss := range losses {
			step := float64(i + 1)
			for tag, value := range map[string]float64{"loss/größe/test": loss, "accuracy/größe/test": 1 / loss, "epoch/größe/test": 0} {
				want[tag] = append(want[tag], [3]float64{step, float64(w.events.began) + step/4, value})
			}
		}
		_, err := io.WriteString(ask, "\n")
		must(t, err)
		for range 2 {
			var got scalars
			must(t, answers.Decode(&got))
			equal(t, got, want)
		}
	}
	for step := 1; step <= 3; step++ {
		must(t, w.Append(evaluation(step, 2)))
	}
	wantLosses(2, 2, 2)

	// A resume from step 1, which is killed before it empties the former file.
	former := w.Join(w.events.name())
	stale, err := os.ReadFile(former)
	must(t, err)
	must(t, w.Close())
	w = start(t, w.Dir)
	_, err = w.Retain(func(r summary.Record) bool { return r.Step <= 1 })
	must(t, err)
	write(t, former, string(stale))
	wantLosses(2)

	_, err = w.Retain(keepAll)
	must(t, err)
	must(t, w.Append(evaluation(2, 4)))
	wantLosses(2, 4)

	_, err = w.Retain(func(summary.Record) bool { return false })
	must(t, err)
	must(t, w.Append(evaluation(1, 8)))
	wantLosses(8)
}
