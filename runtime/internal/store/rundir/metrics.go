package rundir

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/lingo/lingo/runtime/internal/store/summary"
)

// Records returns those of metrics.jsonl, which need not exist.
func (d Dir) Records() ([]summary.Record, error) {
	log, err := os.ReadFile(d.Join(metricsFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var records []summary.Record
	for line := range bytes.Lines(log) {
		if r, ok := parseRecord(line); ok {
			records = append(records, r)
		}
	}
	return records, nil
}

func parseRecord(line []byte) (r summary.Record, ok bool) {
	ok = bytes.HasSuffix(line, []byte("\n")) && json.Unmarshal(line, &r) == nil
	return r, ok
}

// Retain reduces metrics.jsonl to the records that keep accepts, and returns
// them. Their lines stay as they are; a line that is torn or is no record goes.
func (w *Writer) Retain(keep func(summary.Record) bool) ([]summary.Record, error) {
	old, err := os.ReadFile(w.Join(metricsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, w.mirror(nil)
	}
	if err != nil {
		return nil, err
	}
	var (
		records []summary.Record
		kept    []byte
	)
	for line := range bytes.Lines(old) {
		if r, ok := parseRecord(line); ok && keep(r) {
			records = append(records, r)
			kept = append(kept, line...)
		}
	}
	if err := w.closeMetrics(); err != nil {
		return nil, err
	}
	if err := w.update(metricsFile, kept); err != nil {
		return nil, err
	}
	return records, w.mirror(records)
}

// Append adds r to metrics.jsonl and the events file, where readers see it at once.
func (w *Writer) Append(r summary.Record) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	path := w.Join(metricsFile)
	if w.metrics == nil {
		if w.metrics, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
			return writeError(path, err)
		}
	}
	if _, err := w.wrap(w.metrics).Write(append(line, '\n')); err != nil {
		return writeError(path, err)
	}
	return w.appendEvent(r)
}

// closeMetrics makes all that was appended durable.
func (w *Writer) closeMetrics() error {
	if w.metrics == nil {
		return nil
	}
	err := errors.Join(w.metrics.Sync(), w.metrics.Close())
	w.metrics = nil
	if err != nil {
		return writeError(w.Join(metricsFile), err)
	}
	return nil
}
