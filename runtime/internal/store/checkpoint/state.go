package checkpoint

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/store/summary"
)

// State is the part of a checkpoint that is kept in the file's metadata, where
// safetensors wants every value to be a string.
//
// In a run of several tasks, each has a State of its own. The run's then counts
// all their steps, and an epoch of it is over once each of them has finished as many.
type State struct {
	Step    int `json:"step,string"`                    // updates done
	Epoch   int `json:"epoch,string"`                   // epochs finished
	Batch   int `json:"batch,string"`                   // batches taken from the epoch under way
	Skipped int `json:"skipped_steps,string,omitempty"` // how many of the updates were not applied
	Awaited int `json:"awaited_step,string,omitempty"`  // the earlier step whose results an evaler still owes

	// What the next train record is made of, so that a stop does not show in it.
	Unlogged   int          `json:"unlogged_steps,string,omitempty"`
	LossSum    float64      `json:"loss_sum,string"`
	LossWeight float64      `json:"loss_weight,string"`
	Learners   Named[Tally] `json:"learners,omitempty"`
	Metrics    Named[Mean]  `json:"metrics,omitempty"`

	Tasks Named[State] `json:"tasks,omitempty"`

	// Omitted counts the variables that the file leaves out, since they keep their published values.
	Omitted int `json:"omitted_tensors,string,omitempty"`
	// Files has the SHA-256 of each file of the run that the tensors depend on, by name.
	Files Named[string] `json:"files,omitempty"`
	// Kernels are the device.Kernels of rank 0. Where another rank's differ, it has entries NAME@RANK.
	// They are nil if no GPU has trained the run, or only one of a lingo that had no fast kernels.
	Kernels Named[string] `json:"kernels,omitzero"`
	// Results are the evaluations that the run decides by. They are nil in a run that
	// follows no metric, and in a checkpoint of the first release.
	Results Results `json:"results,omitzero"`
}

// Results are eval records without their times, and are spelled as JSON within a string.
type Results []summary.Record

// MarshalText implements encoding.TextMarshaler.
func (r Results) MarshalText() ([]byte, error) { return json.Marshal([]summary.Record(r)) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Results) UnmarshalText(text []byte) error {
	return json.Unmarshal(text, (*[]summary.Record)(r))
}

// A Tally is one learner's part of the next train record.
type Tally struct {
	LossSum      float64 `json:"loss_sum"`
	LossWeight   float64 `json:"loss_weight"`
	GradNorm     float64 `json:"grad_norm"` // of the last update that was applied, as is the rate
	LearningRate float64 `json:"learning_rate"`
}

// A Mean is one metric's part of the next train record.
type Mean struct {
	Sum    float64 `json:"sum"`
	Weight float64 `json:"weight"`
}

// Of returns the state of the named task: s itself for "", and a zero one for a
// task that has made no step.
func (s *State) Of(task string) *State {
	if task == "" {
		return s
	}
	if own := s.Tasks[task]; own != nil {
		return own
	}
	return &State{}
}

// LoggedStep returns a step that the run's log had come to when s was saved.
func (s *State) LoggedStep() int {
	if s.Unlogged == 0 && s.LossWeight > 0 { // the earliest checkpoints did not count those steps
		return 0
	}
	step := s.Step - s.Unlogged
	for _, task := range s.Tasks {
		step -= task.Unlogged
	}
	return step
}

// possible reports whether a run could have come to s.
func (s *State) possible() bool {
	if !s.Learners.complete() || !s.Metrics.complete() || !s.Files.complete() || !s.Kernels.complete() {
		return false
	}
	for _, task := range s.Tasks {
		if task == nil || !task.possible() {
			return false
		}
	}
	return min(s.Step, s.Epoch, s.Batch, s.Skipped, s.Awaited, s.Unlogged, s.Omitted) >= 0
}

// Named holds values by name, and is spelled as JSON within a string.
type Named[T any] map[string]*T

// Ensure returns the value of a name, which it adds if it must.
func (n *Named[T]) Ensure(name string) *T {
	if *n == nil {
		*n = Named[T]{}
	}
	if (*n)[name] == nil {
		(*n)[name] = new(T)
	}
	return (*n)[name]
}

func (n Named[T]) complete() bool { return !slices.Contains(slices.Collect(maps.Values(n)), nil) }

// MarshalText implements encoding.TextMarshaler.
func (n Named[T]) MarshalText() ([]byte, error) { return json.Marshal(map[string]*T(n)) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Named[T]) UnmarshalText(text []byte) error { return json.Unmarshal(text, (*map[string]*T)(n)) }
