package run

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string, sets ...string) model.Config {
	t.Helper()
	e, err := model.Open(path, model.Options{Sets: sets})
	must(t, err)
	return e
}

func in(logdir string) TrainOptions {
	return TrainOptions{RunOptions: model.RunOptions{Logdir: logdir, Device: model.DeviceCPU, Threads: 1}}
}

func train(t *testing.T, e model.Config, logdir string) []summary.Record {
	t.Helper()
	results, err := Train(t.Context(), e, in(logdir))
	must(t, err)
	return results
}

func trainRecords(t *testing.T, logdir string) (records []summary.Record) {
	t.Helper()
	data, err := os.ReadFile(rundir.Dir(logdir).Join("metrics.jsonl"))
	must(t, err)
	for line := range bytes.Lines(data) {
		var r summary.Record
		if must(t, json.Unmarshal(line, &r)); r.Mode == summary.Train {
			records = append(records, r)
		}
	}
	return records
}

func wantMention(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

// tensorsIn returns those of the newest checkpoint of a run.
func tensorsIn(t *testing.T, dir rundir.Dir) map[string][]float32 {
	t.Helper()
	c, err := model.OpenCheckpoint(dir, false, nil)
	must(t, err)
	defer c.Close()
	tensors := map[string][]float32{}
	for _, name := range c.Names() {
		tensors[name], err = c.Values(name)
		must(t, err)
	}
	return tensors
}
