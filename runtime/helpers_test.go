package runtime

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/store/rundir"
)

func open(t *testing.T, path string, sets ...string) *Experiment {
	t.Helper()
	e, err := Open(path, Options{Sets: sets})
	must(t, err)
	return e
}

func in(logdir string) TrainOptions {
	return TrainOptions{RunOptions: RunOptions{Logdir: logdir, Device: DeviceCPU, Threads: 1}}
}

func train(t *testing.T, e *Experiment, logdir string) []Record {
	t.Helper()
	results, err := e.Train(t.Context(), in(logdir))
	must(t, err)
	return results
}

func trainRecords(t *testing.T, logdir string) (records []Record) {
	t.Helper()
	data, err := os.ReadFile(rundir.Dir(logdir).Join("metrics.jsonl"))
	must(t, err)
	for line := range bytes.Lines(data) {
		var r Record
		if must(t, json.Unmarshal(line, &r)); r.Mode == ModeTrain {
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

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
