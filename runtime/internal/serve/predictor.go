// Package serve uses a trained model: it predicts, generates text and exports.
package serve

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/decode"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/store/bundle"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/runtime/task"
)

// PredictorOptions says which weights a [Predictor] has, and where it computes.
type PredictorOptions struct {
	model.RunOptions
	Task string // of a MultiTask
	Best bool   // use the checkpoint that train.keep_best chose, not the newest
}

// A Tensor is an array in row-major order. Token ids are float32 too.
type Tensor struct {
	Shape []int
	Data  []float32
}

// A Predictor is one trained task. It acts as in evaluation, and opens none of
// the experiment's data unless it is asked for a split. It is not safe for concurrent use.
type Predictor struct {
	trained   *model.Trained // with its adapters merged
	unmerged  *model.Trained
	task      multitask.Member
	opts      model.RunOptions
	variables []*ir.Variable // the weights that it reads
	manifest  bundle.Manifest
	named     []engine.Port       // the selected outputs of a task that names them
	classes   map[string][]string // the names that those stand for, by output
	selected  []string            // nil for all
	insists   bool                // the caller has selected them
	center    float64             // to add to [task.CenteredOutput], or 0 if the task has none

	engine   *model.Engine    // nil until something is computed
	function *engine.Function // nil until Run is called
	closed   bool

	generator *Generator // nil unless the task translates
	decoding  decode.Options
}

var errClosed = errors.New("the predictor is closed")

// NewPredictor finds the weights of the experiment's bundle or run.
func NewPredictor(c model.Config, opts PredictorOptions) (*Predictor, error) {
	if err := model.CheckOptions(opts.RunOptions); err != nil {
		return nil, err
	}
	name, err := chooseTask(c, opts.Task)
	if err != nil {
		return nil, err
	}
	m, err := c.Build()
	if err != nil {
		return nil, err
	}
	trained, err := m.Trained(opts.RunOptions, opts.Best, "use")
	if err != nil {
		return nil, err
	}
	merged, err := trained.Merged()
	if err != nil {
		trained.Close()
		return nil, err
	}
	p := &Predictor{trained: merged, unmerged: trained, task: merged.Tasks.Member(name), opts: opts.RunOptions}
	if c.Bundle != nil && task.NamesOutputs(p.task.Task) {
		p.selected = slices.DeleteFunc(slices.Clone(c.Bundle.Outputs), isState)
	}
	if task.Translates(p.task.Task) {
		p.generator = &Generator{trained: p.served(), task: p.served().Tasks.Member(name), opts: opts.RunOptions}
		p.decoding = p.generator.Options()
	}
	if err := p.describe(); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// describe finds the ports and the variables, and checks the weights against those.
func (p *Predictor) describe() error {
	f, shapes, err := p.inferrer().Signature()
	if err != nil {
		return err
	}
	p.variables = f.Variables()
	if err := engine.CheckWeights(p.trained.Weights, p.variables); err != nil {
		return model.Misfit(p.trained.Path, err)
	}
	ports := func(ports []engine.Port) (all []bundle.Port) {
		for _, port := range ports {
			all = append(all, bundle.Port{Name: port.Name, Shape: shapes[port.Name], IDs: port.IDs})
		}
		return all
	}
	p.manifest = bundle.Manifest{Task: p.task.Name, Inputs: ports(f.Inputs), Outputs: ports(f.Outputs), Classes: namedOrNumbered(p.task)}
	if task.NamesOutputs(p.task.Task) {
		p.named = slices.DeleteFunc(slices.Clone(f.Outputs), func(port engine.Port) bool { return isState(port.Name) })
		p.classes = map[string][]string{}
		for _, port := range p.named {
			if port.ClassesOf != "" {
				p.classes[port.Name] = model.ClassNamesOf(p.task.Task, port.ClassesOf)
			}
		}
	} else if scalers := model.InputsOf[input.LabelScaler](p.task.TaskBase().Input); len(scalers) > 0 && p.task.InputLimits().Regression {
		centered := engine.NewInferrer(p.trained.Root, p.task.Name, task.CenteredOutput)
		if _, err := centered.Build(centered.Rows(), centered.Time()); err == nil {
			p.center, _ = scalers[0].LabelScale()
		}
	}
	return nil
}

func isState(output string) bool { return strings.HasPrefix(output, engine.FinalPrefix) }

func (p *Predictor) inferrer() *engine.Inferrer {
	return engine.NewInferrer(p.trained.Root, p.task.Name, p.selected...)
}

// chooseTask checks the name of a task, which may be "" where there is no choice.
func chooseTask(c model.Config, name string) (string, error) {
	switch names := c.Tasks(); {
	case c.Bundle != nil && name != "" && name != c.Bundle.Task:
		return "", usage.Errorf("--task: %s was not exported with the task %q; leave the flag out, or export that task", c.Files[0], name)
	case c.Bundle != nil:
		return c.Bundle.Task, nil
	case name != "":
		return name, c.CheckTask(name)
	case len(names) > 0:
		return "", usage.Errorf("the experiment has %d tasks; choose one with --task: %s", len(names), strings.Join(names, ", "))
	}
	return "", nil
}

// namedOrNumbered returns a name for each of t's classes.
func namedOrNumbered(t task.Task) []string {
	names := slices.Clone(model.ClassNames(t))
	for class := len(names); class < t.InputLimits().NumClasses; class++ {
		names = append(names, strconv.Itoa(class))
	}
	return names[:t.InputLimits().NumClasses]
}

// served returns the model that predicts. Exports are always merged.
func (p *Predictor) served() *model.Trained {
	if p.unmerged.KeepsAdapters(p.opts) {
		return p.unmerged
	}
	return p.trained
}

// start opens the device, unless that was done.
func (p *Predictor) start() (err error) {
	if p.closed {
		return errClosed
	}
	if p.engine == nil {
		p.engine, err = p.served().Serve(p.opts, "predicting")
	}
	return err
}

// functionOf returns a function of the named outputs, or of all, once p has started.
func (p *Predictor) functionOf(outputs []string) *engine.Function {
	return p.engine.Function(p.trained.Progress(p.task.Name), outputs...)
}

// Close frees the predictor's device, and closes its checkpoint. It can then neither compute nor export.
func (p *Predictor) Close() {
	if p.engine != nil {
		p.engine.Close()
	}
	if p.generator != nil {
		p.generator.stop()
	}
	p.engine, p.function, p.closed = nil, nil, true
	p.trained.Close()
}

// Inputs returns "inputs" and, if the model reads them, the "lengths" of its rows
// of text and an "initial/PATH" for each recurrent state. Of a task that names its
// outputs, it returns the features that those depend on.
func (p *Predictor) Inputs() []bundle.Port { return p.manifest.Inputs }

// Outputs returns "prediction", which is logits or a Regressor's values, or else the task's
// named outputs, and a "final/PATH" for each recurrent state.
func (p *Predictor) Outputs() []bundle.Port { return p.manifest.Outputs }

// Classes returns the names of a classifier's classes, or their numbers if they have none.
func (p *Predictor) Classes() []string { return p.manifest.Classes }

// Encode returns the token ids of a text, with the special tokens that a published tokenizer adds.
func (p *Predictor) Encode(text string) ([]int32, error) {
	vocabulary := model.Vocabulary(p.task)
	if vocabulary == nil {
		return nil, usage.Errorf("the model does not read text")
	}
	return vocabulary.EncodeFramed(text)
}

// Run computes the outputs of a batch. Without lengths, all rows are full, and an
// initial state that is left out is zero.
func (p *Predictor) Run(inputs map[string]Tensor) (map[string]Tensor, error) {
	if err := p.start(); err != nil {
		return nil, err
	}
	if p.function == nil {
		p.function = p.functionOf(p.selected)
	}
	var given []engine.Tensor
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		given = append(given, engine.Tensor{Name: name, Shape: inputs[name].Shape, Data: inputs[name].Data})
	}
	results, err := p.function.Run(given)
	if err != nil {
		return nil, model.NameMisfit(p.trained.Path, err)
	}
	outputs := map[string]Tensor{}
	for _, t := range results {
		outputs[t.Name] = Tensor{t.Shape, t.Data}
	}
	return outputs, nil
}
