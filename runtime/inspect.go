package runtime

import (
	"context"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/inspect"
	"github.com/lingo/lingo/runtime/internal/inspect/spectrum"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/model/engine/gradcheck"
	"github.com/lingo/lingo/runtime/internal/model/published"
)

// What a model costs and consists of.
type (
	// A Footprint is what a model costs.
	Footprint = engine.Footprint
	// A Description is a model's structure and cost, for its costliest training batch.
	Description = inspect.Description
	// A GPUCost has the Launches of a training step on a GPU, and the TrafficBytes that they move.
	GPUCost = engine.GPUCost
	// A Layer is one layer of a model: its Name, Class and Path, its Parent and
	// Depth among other layers, the Shape of its output, the Parameters and FLOPs of it and
	// those within it, and the names of the layers or features that are its Inputs.
	Layer = engine.Layer
	// A Variable has the Name and Shape of a tensor in a checkpoint, the Learners
	// that train it, and whether it is Frozen, Averaged or Noisy.
	Variable = engine.Variable
	// A Deployment has a cluster's Jobs and its TotalBatch. With several workers, it
	// has the bytes of each group of like Ranks, and the Homes of the variables.
	Deployment = engine.Deployment
)

// How a value came to be.
type (
	// An Explanation says what a value of an experiment is, and how it came to be.
	Explanation = inspect.Explanation
	// An Inheritance says from where a param took its value.
	Inheritance = inspect.Inheritance
	// A History is the assignments to a param, the oldest first.
	History = inspect.History
	// A Derivation is the value that evaluating a split gives a param.
	Derivation = inspect.Derivation
)

// One batch, as a model sees it.
type (
	// InspectOptions configures [Experiment.Inspect].
	InspectOptions = inspect.BatchOptions
	// An Inspection has a batch's Features and Samples, its Loss, and what each of the Layers makes of it.
	Inspection = inspect.Inspection
	// An InspectedSample has the Classes and the Texts of one row, and which tokens count in the loss.
	InspectedSample = inspect.Sample
	// TensorStats describe the values of a tensor.
	TensorStats = engine.Stats
)

// Derivatives.
type (
	// ProbeOptions configures [Experiment.Probe].
	ProbeOptions = inspect.ProbeOptions
	// A Curvature describes the Hessian of a checkpoint's loss.
	Curvature = inspect.Curvature
	// An Eigenvalue is an estimate, within its residual of a true one.
	Eigenvalue = spectrum.Eigenvalue
	// A Trace is the mean of random estimates.
	Trace = inspect.Trace
	// A GradientCheck says how well the derivatives of a layer, or of a loss, agree.
	GradientCheck = gradcheck.Result
	// A GradientVerdict is its outcome.
	GradientVerdict = gradcheck.Verdict
)

// The kinds of GradientVerdict.
const (
	GradientsAgree  = gradcheck.Agree
	GradientsMeant  = gradcheck.Meant  // they agree once stop_gradient and rounding are held still
	GradientsUnsure = gradcheck.Unsure // finite differences cannot tell
	GradientsWrong  = gradcheck.Wrong
)

// withModel builds the experiment's model, and passes it to f.
func withModel[T any](e *Experiment, f func(*model.Model) (T, error)) (result T, err error) {
	m, err := e.config().Build()
	if err != nil {
		return result, err
	}
	return f(m)
}

// Check finds every mistake that shows without the data, such as shapes that do
// not fit. It allocates no tensors.
func (e *Experiment) Check() (Footprint, error) { return withModel(e, (*model.Model).Check) }

// Describe is Check, with the details.
func (e *Experiment) Describe() (*Description, error) { return withModel(e, inspect.Describe) }

// DescribeOnGPU is Describe for the plans of a GPU, and sets the description's GPU. It needs no card and no cgo.
func (e *Experiment) DescribeOnGPU() (*Description, error) {
	return withModel(e, inspect.DescribeOnGPU)
}

// Lint returns every warning about the experiment: those of evaluating it, and
// one for each setting that has no effect. The error is that of
// [Experiment.Check], and may come with warnings. It reads no data.
func (e *Experiment) Lint() (params.Errors, error) { return inspect.Lint(e.config()) }

// LintData learns any vocabulary and opens every split as a run would, and
// allocates no model. It returns the warnings and notes that only the data can
// show. Its error covers all the splits.
func (e *Experiment) LintData() (params.Errors, error) { return withModel(e, inspect.LintData) }

// Explain explains the value at a path. It reads no data, and works on an
// experiment that [Experiment.Check] refuses.
func (e *Experiment) Explain(path string) (*Explanation, error) {
	return inspect.Explain(e.config(), path)
}

// ExplainForEval is like [Experiment.Explain], for the value as it is when a
// split is evaluated. Value is nil if it awaits a count of the data.
func (e *Experiment) ExplainForEval(path, split string) (*Explanation, error) {
	return inspect.ExplainForEval(e.config(), path, split)
}

// CheckGradients compares forward mode, reverse mode and finite differences for
// each layer and loss. It works on the CPU and in float32, and reads no data.
func (e *Experiment) CheckGradients(ctx context.Context) ([]GradientCheck, error) {
	return inspect.CheckGradients(ctx, e.config())
}

// Probe measures the curvature of the loss at the newest checkpoint of the
// experiment's run. It neither locks the run folder nor changes it.
func (e *Experiment) Probe(ctx context.Context, opts ProbeOptions) (*Curvature, error) {
	return inspect.Probe(ctx, e.config(), opts)
}

// Inspect runs one batch forward and backward, with the weights of the experiment's run or,
// without one, those that it would start from. It neither locks the run folder nor changes it.
func (e *Experiment) Inspect(ctx context.Context, opts InspectOptions) (*Inspection, error) {
	return inspect.Batch(ctx, e.config(), opts)
}

// ListNames words the names of tensors briefly: those that differ only in their numbers stand once.
func ListNames(names []string) string { return published.List(names) }
