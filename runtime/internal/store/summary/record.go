// Package summary defines the records of metrics.jsonl.
package summary

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Mode tells what a record measures.
type Mode string

// The modes of a record.
const (
	Train Mode = "train"
	Eval  Mode = "eval"
)

// Loss is the name of the metric that every record has.
const Loss = "loss"

// Names of the metrics that the trainer itself adds.
const (
	GradNorm     = "grad_norm"
	LearningRate = "learning_rate"
	StepMS       = "step_ms"
	TaskStep     = "task_step" // the updates that one task of several has done
	SkippedSteps = "skipped_steps"
	NumSamples   = "num_samples"
	NumSkipped   = "num_skipped"
	NumTrainedOn = "num_trained_on" // not reserved: it yields to a metric of that name
	NumAvailable = "num_available"  // the size of a split that was only evaluated in part

	NumDecoded    = "num_decoded"
	NumUnfinished = "num_unfinished" // the decoded texts that a limit on their tokens cut short
	NumTruncated  = "num_truncated"  // the decoded samples of whose source or prompt the model saw only a part
)

// Reserved reports whether a record may have a field of that name besides its task's metrics.
func Reserved(name string) bool {
	return slices.Contains([]string{
		"step", "mode", "task", "split", "learner", "closing", "epoch", "elapsed_s", Loss,
		GradNorm, LearningRate, StepMS, TaskStep, SkippedSteps, NumSamples, NumSkipped, NumAvailable,
	}, name)
}

// A Record is one line of metrics.jsonl.
type Record struct {
	Step    int // updates done
	Mode    Mode
	Task    string // within a MultiTask
	Split   string
	Learner string // of a train record, where a task has several
	Loss    float64
	Epoch   int      // epochs finished
	Elapsed float64  // seconds that the run has taken, over all its resumes
	Metrics []Metric // the fields that depend on the mode and the task
	// Closing marks an evaluation that only the run's limit brought about, in a
	// run that follows its evaluations.
	Closing bool
}

// Source names the data that r measures: its split, or "task/split".
func (r Record) Source() string {
	if r.Task == "" {
		return r.Split
	}
	return r.Task + "/" + r.Split
}

// Series names the curve that r is a point of: its source, and then any learner.
func (r Record) Series() string {
	if r.Learner == "" {
		return r.Source()
	}
	return r.Source() + "/" + r.Learner
}

// A Key tells a record from all others of its run.
type Key struct {
	Step   int
	Mode   Mode
	Series string
}

// Key returns that of r.
func (r Record) Key() Key { return Key{r.Step, r.Mode, r.Series()} }

// Numbers returns all that can be plotted of r: its loss, its metrics and its epoch.
func (r Record) Numbers() []Metric {
	return slices.Concat([]Metric{{Loss, r.Loss}}, r.Metrics, []Metric{{"epoch", float64(r.Epoch)}})
}

// Seconds returns d as a record's Elapsed has it: to the millisecond.
func Seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1e3 }

// A Metric is a named number.
type Metric struct {
	Name  string
	Value float64
}

// Metric returns the value of the named metric, and whether r has it.
func (r Record) Metric(name string) (float64, bool) {
	for _, m := range r.Metrics {
		if m.Name == name {
			return m.Value, true
		}
	}
	return 0, false
}

// MarshalJSON returns r as one flat object. A number reads back with the same
// bits; one that is not finite, which JSON cannot spell, becomes null.
func (r Record) MarshalJSON() ([]byte, error) {
	b, err := json.Marshal(struct {
		Step    int    `json:"step"`
		Mode    Mode   `json:"mode"`
		Task    string `json:"task,omitempty"`
		Split   string `json:"split"`
		Learner string `json:"learner,omitempty"`
		Closing bool   `json:"closing,omitempty"`
	}{r.Step, r.Mode, r.Task, r.Split, r.Learner, r.Closing})
	if err != nil {
		return nil, err
	}
	b = b[:len(b)-1] // the object goes on
	common := []Metric{{Loss, r.Loss}, {"epoch", float64(r.Epoch)}, {"elapsed_s", r.Elapsed}}
	for _, m := range append(common, r.Metrics...) {
		name, err := json.Marshal(m.Name)
		if err != nil {
			return nil, err
		}
		b = appendNumber(fmt.Appendf(b, ",%s:", name), m.Value)
	}
	return append(b, '}'), nil
}

func appendNumber(b []byte, v float64) []byte {
	switch {
	case math.IsNaN(v) || math.IsInf(v, 0):
		return append(b, "null"...)
	case v == math.Trunc(v) && math.Abs(v) < 1e15: // counts stay integers
		return strconv.AppendFloat(b, v, 'f', -1, 64)
	default:
		return strconv.AppendFloat(b, v, 'g', -1, 64)
	}
}

// decoders are reused, since a log may have millions of records.
var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// UnmarshalJSON is the inverse of MarshalJSON, and keeps the metrics' order.
// It passes over fields that it does not know and that are not numbers.
// It checks the syntax too, so a caller can save the pass that [json.Unmarshal] makes for that.
func (r *Record) UnmarshalJSON(data []byte) error {
	*r = Record{}
	dec := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(dec)
	dec.Reset(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if open, err := dec.ReadToken(); err != nil || open.Kind() != '{' {
		return errors.New("a record is not a JSON object")
	}
	for dec.PeekKind() != '}' {
		key, err := dec.ReadToken()
		if err != nil {
			return err
		}
		name := key.String()
		value, err := dec.ReadValue()
		if err != nil {
			return err
		}
		if err := r.setField(name, value); err != nil {
			return fmt.Errorf("a record's %s: %w", name, err)
		}
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("a record has more text after it")
	}
	if r.Mode == "" {
		return errors.New("a record has no mode")
	}
	return nil
}

func (r *Record) setField(name string, value jsontext.Value) (err error) {
	switch name {
	case "step":
		r.Step, err = strconv.Atoi(string(value))
	case "mode":
		err = parseText(value, (*string)(&r.Mode))
	case "split":
		err = parseText(value, &r.Split)
	case "task":
		err = parseText(value, &r.Task)
	case "learner":
		err = parseText(value, &r.Learner)
	case "closing":
		err = json.Unmarshal(value, &r.Closing)
	case "epoch":
		r.Epoch, err = strconv.Atoi(string(value))
	case "elapsed_s":
		r.Elapsed, err = parseNumber(value, 0)
	case Loss:
		r.Loss, err = parseNumber(value, math.NaN())
	default:
		if number, err := parseNumber(value, math.NaN()); err == nil {
			r.Metrics = append(r.Metrics, Metric{name, number})
		}
	}
	return err
}

func parseNumber(value jsontext.Value, null float64) (float64, error) {
	if value.Kind() == 'n' {
		return null, nil
	}
	return strconv.ParseFloat(string(value), 64)
}

func parseText(value jsontext.Value, text *string) error {
	if unquoted, err := jsontext.AppendUnquote(nil, value); err == nil {
		*text = string(unquoted)
		return nil
	}
	return json.Unmarshal(value, text) // which takes null, and mends invalid UTF-8
}
