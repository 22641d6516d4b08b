// Package mistakes finds where a model's predictions go wrong: which classes
// it confuses, and which samples it predicts worst.
package mistakes

import (
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/classes/tasks"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/task"
)

const (
	maxWorst = 12
	// maxTexts bounds the work on a task that predicts every token, whose model may be large.
	maxTexts = 256
)

// An Outcome is the class of a sample, and the one that a model gave it.
type Outcome struct{ Label, Predicted int }

// A Sample is one that was predicted badly.
type Sample struct {
	Error  float64        // see [Tally.Measure]
	Number int            // its place in the split, from 1; 0 for a text, since those may be sorted by length
	Image  *engine.Tensor // its input, if that is an image
	Text   string         // or else that input in words
	// Label and Predicted are classes or values. For a task that writes text,
	// they are the token that was least expected, and the one that was.
	Label, Predicted string
}

// A Tally gathers the mistakes of one pass over a split, and is the same for any batching.
type Tally struct {
	Measure string          // what an Error is
	Samples int             // how many were compared
	Worst   []Sample        // the greatest Error first
	Counts  map[Outcome]int // nil unless the task is a classifier

	task  multitask.Member
	judge func(row) (verdict, error)
}

// A verdict is the error of a row, and the means to word it, which few rows need.
type verdict struct {
	error float64
	spell func() (label, predicted string)
}

// NewTally returns an empty one for a task within root, or nil if that task's predictions cannot be set beside its labels.
func NewTally(root task.Task, member multitask.Member) *Tally {
	t, limits := &Tally{task: member}, member.InputLimits()
	_, regresses := member.Task.(*tasks.Regressor)
	switch {
	case t.writes() && hasWholeTexts(member):
		t.Measure, t.judge = "cross-entropy per token", t.judgeTokens
	case regresses:
		t.Measure, t.judge = "absolute error", judgeValues
	case limits.NumClasses > 0 && (!task.NamesOutputs(member.Task) && !limits.SoftLabels || engine.NewInferrer(root, member.Name).Classifies()):
		t.Measure, t.judge, t.Counts = "cross-entropy", t.judgeClass, map[Outcome]int{}
	default:
		return nil
	}
	return t
}

func (t *Tally) writes() bool { return task.Generates(t.task.Task) || task.Translates(t.task.Task) }

// hasWholeTexts is false for a stream, whose rows depend on the batch size and on the rows before.
func hasWholeTexts(member multitask.Member) bool {
	for _, in := range member.TaskBase().Input {
		if slices.ContainsFunc(in.Layouts(member.InputLimits())[0], func(f input.Feature) bool { return f.Name == input.Continues }) {
			return false
		}
	}
	return true
}

// Limit returns how many of that many samples are to be compared.
func (t *Tally) Limit(samples int) int {
	if t.writes() && (samples == 0 || samples > maxTexts) {
		return maxTexts
	}
	return samples
}

// Add compares the samples of a batch with the prediction for it.
func (t *Tally) Add(b *input.Batch, prediction engine.Tensor) error {
	width := len(prediction.Data) / prediction.Shape[0]
	for i := range b.Samples {
		r := row{b, i, prediction.Data[i*width:][:width]}
		v, err := t.judge(r)
		if err != nil {
			return err
		}
		if math.IsNaN(v.error) || math.IsInf(v.error, 0) {
			return errors.New("a prediction is not finite")
		}
		t.Samples++
		place := slices.IndexFunc(t.Worst, func(s Sample) bool { return s.Error < v.error })
		if place < 0 {
			place = len(t.Worst)
		}
		if place < maxWorst && v.spell != nil {
			t.Worst = slices.Insert(t.Worst[:min(len(t.Worst), maxWorst-1)], place, t.sample(r, v))
		}
	}
	return nil
}

func (t *Tally) judgeClass(r row) (verdict, error) {
	labels := r.values(input.Labels)
	if len(labels) != 1 {
		return verdict{}, errors.New("it does not have one label for each sample")
	}
	o := Outcome{int(labels[0]), argMax(r.prediction)}
	t.Counts[o]++
	return verdict{crossEntropy(r.prediction, o.Label), func() (string, string) {
		names := model.ClassNames(t.task.Task)
		return nameOf(o.Label, names), nameOf(o.Predicted, names)
	}}, nil
}

func judgeValues(r row) (verdict, error) {
	labels, sum := r.values(input.Labels), 0.0
	if len(labels) != len(r.prediction) {
		return verdict{}, errors.New("it does not have one label for each predicted value")
	}
	for i, label := range labels {
		sum += math.Abs(float64(r.prediction[i]) - float64(label))
	}
	return verdict{sum / float64(len(labels)), func() (string, string) { return spellValues(labels, nil), spellValues(r.prediction, nil) }}, nil
}

// judgeTokens takes the mean over the tokens that count in the loss.
func (t *Tally) judgeTokens(r row) (verdict, error) {
	labels, weights := r.values(input.Labels), r.values(input.WeightsOf(input.Inputs))
	if len(labels) == 0 {
		return verdict{}, errors.New("it has no labels")
	}
	vocabulary := len(r.prediction) / len(labels)
	logits := func(position int) []float32 { return r.prediction[position*vocabulary:][:vocabulary] }
	var sum, greatest float64
	var counted, hardest int
	for position, id := range r.tokens(input.Labels) {
		if weights != nil && weights[position] == 0 {
			continue
		}
		loss := crossEntropy(logits(position), int(id))
		if counted == 0 || loss > greatest {
			greatest, hardest = loss, position
		}
		sum, counted = sum+loss, counted+1
	}
	if counted == 0 {
		return verdict{}, nil
	}
	return verdict{sum / float64(counted), func() (string, string) {
		var tokens []string // An input in Go may give ids that have no vocabulary.
		if v := t.vocabulary(input.Labels); v != nil {
			tokens = v.Tokens()
		}
		return strconv.Quote(nameOf(int(labels[hardest]), tokens)), strconv.Quote(nameOf(argMax(logits(hardest)), tokens))
	}}, nil
}

func argMax(values []float32) int { return slices.Index(values, slices.Max(values)) }

func crossEntropy(logits []float32, label int) float64 {
	top, sum := float64(slices.Max(logits)), 0.0
	for _, x := range logits {
		sum += math.Exp(float64(x) - top)
	}
	return top + math.Log(sum) - float64(logits[label])
}
