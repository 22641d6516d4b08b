// Package summary defines the records of metrics.jsonl.
package summary

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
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

// UnmarshalJSON is the inverse of MarshalJSON, and keeps the metrics' order.
// It passes over fields that it does not know and that are not numbers.
func (r *Record) UnmarshalJSON(data []byte) error {
	*r = Record{}
	dec := json.NewDecoder(bytes.NewReader(data))
	if open, err := dec.Token(); err != nil || open != json.Delim('{') {
		return errors.New("a record is not a JSON object")
	}
	for dec.More() {
		key, err := dec.Token()
		if err != nil {
			return err
		}
		var value json.RawMessage
		if err := dec.Decode(&value); err != nil {
			return err
		}
		if err := r.setField(fmt.Sprint(key), value); err != nil {
			return err
		}
	}
	if r.Mode == "" {
		return errors.New("a record has no mode")
	}
	return nil
}

func (r *Record) setField(name string, value json.RawMessage) error {
	switch name {
	case "step":
		return json.Unmarshal(value, &r.Step)
	case "mode":
		return json.Unmarshal(value, &r.Mode)
	case "split":
		return json.Unmarshal(value, &r.Split)
	case "task":
		return json.Unmarshal(value, &r.Task)
	case "learner":
		return json.Unmarshal(value, &r.Learner)
	case "closing":
		return json.Unmarshal(value, &r.Closing)
	case "epoch":
		return json.Unmarshal(value, &r.Epoch)
	case "elapsed_s":
		return json.Unmarshal(value, &r.Elapsed)
	case Loss:
		r.Loss = math.NaN() // null leaves it so
		return json.Unmarshal(value, &r.Loss)
	}
	if number := math.NaN(); json.Unmarshal(value, &number) == nil {
		r.Metrics = append(r.Metrics, Metric{name, number})
	}
	return nil
}
