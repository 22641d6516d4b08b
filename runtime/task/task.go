// Package task is what the root of an experiment implements: a model with its
// loss and metrics, beside the params of its data, training and evaluation.
package task

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/cluster"
	"github.com/lingo/lingo/runtime/layer"
)

// TrainSplit is the split of the input that trains. The others are evaluated.
const TrainSplit = "train"

// A Task is a class that can be an experiment.
type Task interface {
	// TaskBase is provided by embedding [Base].
	TaskBase() *Base
	// InputLimits returns what the task demands of its data.
	InputLimits() input.Limits
	// Forward adds the model, its loss and its metrics to a graph. It is called
	// once for each graph that the runtime builds, and must not change the task.
	Forward(s *graph.Scope, batch Batch) Result
}

// A Generator is a task that may be able to continue a text, a token at a time.
type Generator interface {
	Task
	// Generates reports whether the task's prediction is the logits of each next token.
	Generates() bool
}

// Generates reports whether t is a [Generator] that does.
func Generates(t Task) bool {
	g, ok := t.(Generator)
	return ok && g.Generates()
}

// A Translator is a task that may be able to write a text for a source. While it decodes,
// the feature labels has the tokens that it has written, beginning with the start.
type Translator interface {
	Task
	// Translates reports whether the task's prediction is the logits of each next token of the labels.
	Translates() bool
	// Delimiters returns the token that is fed first, and the one that ends a text.
	Delimiters() (start, end int32)
}

// Translates reports whether t is a [Translator] that does.
func Translates(t Task) bool {
	translator, ok := t.(Translator)
	return ok && translator.Translates()
}

// An OutputNamer is a task whose [Result] may have Outputs.
type OutputNamer interface {
	Task
	// NamesOutputs reports whether predict writes those, in the place of the Prediction.
	NamesOutputs() bool
}

// NamesOutputs reports whether t is an [OutputNamer] that does.
func NamesOutputs(t Task) bool {
	n, ok := t.(OutputNamer)
	return ok && n.NamesOutputs()
}

func init() { registry.Family[Task]("task") }

// A Batch returns the input's feature of the given name, such as input.Labels.
type Batch func(feature string) graph.Tensor

// A Result is what a task makes of a batch.
type Result struct {
	// Objective is the scalar that training minimises.
	Objective graph.Tensor
	// ObjectiveWeight is what Objective is a mean over, if not the weight of
	// Loss. Several ranks minimise the mean of their objectives by this weight.
	ObjectiveWeight graph.Tensor
	// Prediction is the model's output, such as the logits.
	Prediction graph.Tensor
	// Loss is what is logged as "loss".
	Loss Metric
	// Metrics are logged by evaluation.
	Metrics []Metric
	// MetricsInTraining has training log them too, with those of the layers. They must be means.
	MetricsInTraining bool
	// Outputs are what eval.metrics can name, and what predict writes for an [OutputNamer].
	Outputs []Output
	// Weights, if set, has what each sample [B] or token [B T] weighs in Loss.
	// eval.metrics leaves out those that weigh nothing. A task that has them reports
	// a negative weight, which stops the run, by making the Weight of Loss -Inf.
	Weights graph.Tensor
	// Targets, if above 1, is how many separate quantities or labels the last axis of the labels
	// has. eval.metrics scores each and takes the mean. Weights must then have the labels' shape.
	Targets int
}

// An Output is a named result of a task. Its first axis is the batch.
type Output struct {
	Name  string
	Value graph.Tensor
	// ClassesOf, if set, is the feature whose classes the values are. predict writes their names.
	ClassesOf string
}

// CenteredOutput names the prediction less the labels' mean. A task has it where it reads [input.CenteredLabels].
const CenteredOutput = "centered"

// A Metric is two scalars that are added up over batches, so that how the
// samples are batched does not matter.
type Metric struct {
	Name        string
	Sum, Weight graph.Tensor
	Report      Report
}

// Mean returns the mean of one batch, which is 0 if nothing in it has weight.
func (m Metric) Mean() graph.Tensor {
	return m.Sum.Div(graph.Where(m.Weight, m.Weight, m.Weight.Const(1)))
}

// A Report says what is made of a metric's totals.
type Report uint8

// The kinds of Report.
const (
	ReportMean     Report = iota // ΣSum / ΣWeight
	ReportExpMean                // the exponential of that
	ReportSum                    // ΣSum
	ReportRootMean               // the square root of the mean
)

// Mean returns the metric in which each element of values counts once.
func Mean(name string, values graph.Tensor) Metric {
	return Metric{Name: name, Sum: values.Sum(), Weight: values.Const(float64(values.Size()))}
}

// Base holds the params that every task has.
type Base struct {
	layer.Base
	Cluster       cluster.Cluster        `param:"cluster" affects:"updates" doc:"Where the experiment runs."`
	Input         map[string]input.Input `param:"input" affects:"data" doc:"The data, by split. \"train\" trains, and the others are evaluated. Required, unless another task feeds this one."`
	Train         *Train                 `param:"train" doc:"How to train. None for a task that is not trained."`
	Eval          Eval                   `param:"eval,operational" doc:"How to evaluate."`
	Pretrained    *Pretrained            `param:"pretrained" affects:"start" doc:"The published weights that the task starts from. The functions of the library's models set it."`
	StorageDtype  *string                `param:"storage_dtype,inherit" affects:"precision" choices:"float32,bfloat16" doc:"How activations and their gradients are stored between matmuls. \"bfloat16\" about halves their memory, and is then the default of fprop_dtype too. Weights, losses and ids stay float32. None means as the parent, and float32 at the root."`
	ResidualDtype *string                `param:"residual_dtype" affects:"precision" choices:"float32,bfloat16" doc:"With bfloat16 storage, how the sums to which later layers add are stored, such as a Transformer's residual stream and its gradient. None means float32."`
	FrozenDtype   *string                `param:"frozen_dtype" affects:"precision" choices:"float32,bfloat16,int8" doc:"How matrices are held in memory while nothing trains them: the frozen ones in training and evaluation, and all in generate and predict. Their matmuls round their inputs likewise. Checkpoints and exports keep float32. None means float32."`
}

// TaskBase returns b, so that embedding a Base provides the method.
func (b *Base) TaskBase() *Base { return b }

// Validate checks that an experiment has data, and that a task that trains has
// data to train on. A task that declares its own Validate should call this one.
func (b *Base) Validate() error {
	switch {
	case len(b.Input) == 0 && b.Path() == "":
		return b.Errorf("input", "is required: give the data by split, as in {%q: ...}", TrainSplit)
	case b.Train != nil && b.Input[TrainSplit] == nil:
		return b.Errorf("input", "has no split named %q to train on", TrainSplit)
	}
	return b.checkStorage()
}

// CheckHeld refuses the params of t that have no effect within another task, whose class is holder.
func CheckHeld(t Task, holder string) error {
	switch b := t.TaskBase(); {
	case b.Train != nil:
		return b.Errorf("train", "has no effect, since the %s does the training; set it to None", holder)
	case len(b.Input) > 0:
		return b.Errorf("input", "has no effect, since the %s's input feeds all that it holds; set it to {}", holder)
	case b.FrozenDtype != nil:
		return b.Errorf("frozen_dtype", "has no effect, since that of the %s applies to all that it holds; set it to None", holder)
	case b.Eval.SamplesPerSummary != 0 || b.Eval.IntervalSteps != 0 || len(b.Eval.SplitMetrics()) > 0 || len(b.Eval.Final()) > 0:
		return b.Errorf("eval", "has no effect, since the %s does the evaluating; set it to Eval()", holder)
	}
	return nil
}
