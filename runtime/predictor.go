package runtime

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/store/bundle"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/task"
)

// PredictorOptions configures [Experiment.Predictor].
type PredictorOptions struct {
	RunOptions
	Task string // of a MultiTask
	Best bool   // use the checkpoint that train.keep_best chose, not the newest
}

// A Port is a named input or output of a [Predictor]. Its Shape has -1 where the
// caller chooses the size, and IDs marks whole numbers: tokens, or lengths.
type Port = bundle.Port

// A Tensor is an array in row-major order. Token ids are float32 too.
type Tensor struct {
	Shape []int
	Data  []float32
}

// A Predictor is one trained task. It acts as in evaluation, and opens none of
// the data that it was trained on. It is not safe for concurrent use.
type Predictor struct {
	experiment *Experiment // with what it learned from its data
	root       task.Task
	member     multitask.Member
	opts       RunOptions
	at         engine.Progress
	weights    map[string]engine.Tensor
	manifest   bundle.Manifest
	state      checkpoint.State

	model    model // has no engine until something is computed
	function *engine.Function
}

// Predictor loads the experiment's bundle, or the newest checkpoint of its run,
// which it neither locks nor changes. The caller must close the result.
func (e *Experiment) Predictor(opts PredictorOptions) (*Predictor, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	return e.predictor(opts, "use")
}

// predictor's verb says what e is refused if it does not fit its run.
func (e *Experiment) predictor(opts PredictorOptions, verb string) (*Predictor, error) {
	name, err := e.chooseTask(opts.Task)
	if err != nil {
		return nil, err
	}
	e, c, source, err := e.findWeights(opts, verb)
	if err != nil {
		return nil, err
	}
	root, err := e.task()
	if err != nil {
		return nil, err
	}
	tasks, own := multitask.Of(root), c.Of(name)
	p := &Predictor{experiment: e, root: root, member: tasks.Member(name), opts: opts.RunOptions, state: c.State}
	p.at = engine.Progress{Step: c.Step, Epoch: own.Epoch, Task: name, Others: c.Step - own.Step, OwnSteps: tasks.OwnSteps}
	f, shapes, err := engine.NewInferrer(root, name).Signature()
	if err != nil {
		return nil, err
	}
	tensors := map[string]engine.Tensor{}
	for _, t := range c.Tensors {
		tensors[t.Name] = engine.Tensor(t)
	}
	if p.weights, err = engine.Weights(f.Variables(), tensors); err != nil {
		return nil, fmt.Errorf("%s does not fit the experiment: %w", source, err)
	}
	describe := func(ports []engine.Port) (all []Port) {
		for _, port := range ports {
			all = append(all, Port{Name: port.Name, Shape: shapes[port.Name], IDs: port.IDs})
		}
		return all
	}
	p.manifest = bundle.Manifest{Task: name, Inputs: describe(f.Inputs), Outputs: describe(f.Outputs), Classes: namedOrNumbered(p.member)}
	return p, nil
}

// chooseTask checks the name of a task, which may be "" where there is no choice.
func (e *Experiment) chooseTask(name string) (string, error) {
	if e.bundle != nil {
		if name != "" && name != e.bundle.Task {
			return "", usagef("--task: %s was not exported with the task %q; leave the flag out, or export that task", e.Files[0], name)
		}
		name = e.bundle.Task
	}
	switch names := e.Tasks(); {
	case e.bundle == nil && name == "" && len(names) == 1:
		return names[0], nil
	case name == "" && len(names) > 1:
		return "", usagef("the experiment has %d tasks; choose one with --task: %s", len(names), strings.Join(names, ", "))
	case name != "" && !slices.Contains(names, name):
		return "", usagef("--task: the experiment has no task %q%s", name, params.Hint(name, names))
	}
	return name, nil
}

// findWeights returns e with what it learned from its data, its weights, and their file.
func (e *Experiment) findWeights(opts PredictorOptions, verb string) (*Experiment, *checkpoint.Checkpoint, string, error) {
	if e.bundle != nil {
		if opts.Best || opts.Logdir != "" {
			return nil, nil, "", usagef("%s has one set of weights, so --best and --logdir have no effect; give them to export", e.Files[0])
		}
		return e, e.bundle.Weights, e.Files[0], nil
	}
	e, dir, c, err := e.findCheckpoint(opts.RunOptions, opts.Best, verb)
	if err != nil {
		return nil, nil, "", err
	}
	return e, c, dir.CheckpointPath(c.Step), nil
}

// namedOrNumbered returns a name for each of t's classes.
func namedOrNumbered(t task.Task) []string {
	names := slices.Clone(classNames(t))
	for class := len(names); class < t.InputLimits().NumClasses; class++ {
		names = append(names, strconv.Itoa(class))
	}
	return names[:t.InputLimits().NumClasses]
}

// start opens the device, unless that was done.
func (p *Predictor) start(doing string) error {
	if p.function != nil {
		return nil
	}
	d, err := p.model.openDevice(p.root, p.opts)
	if err != nil {
		return err
	}
	if p.model.engine, err = engine.NewTrained(p.root, d, p.weights); err != nil {
		return err
	}
	p.model.announce(doing, p.opts)
	p.function = p.model.engine.Function(p.at)
	return nil
}

// Close frees the predictor's device.
func (p *Predictor) Close() {
	p.model.close()
	p.model, p.function = model{}, nil
}

// Inputs returns "inputs" and, if the model reads them, the "lengths" of its rows
// of text and an "initial/PATH" for each recurrent state.
func (p *Predictor) Inputs() []Port { return p.manifest.Inputs }

// Outputs returns "prediction", which is logits or a Regressor's values, and a
// "final/PATH" for each recurrent state.
func (p *Predictor) Outputs() []Port { return p.manifest.Outputs }

// Classes returns the names of a classifier's classes, or their numbers if they have none.
func (p *Predictor) Classes() []string { return p.manifest.Classes }

// Encode returns the token ids of a text.
func (p *Predictor) Encode(text string) ([]int32, error) {
	vocabulary := p.experiment.vocabularies[p.member.Name]
	if vocabulary == nil {
		return nil, usagef("the model does not read text")
	}
	return vocabulary.Encode(text)
}

// Run computes the outputs of a batch. Without lengths, all rows are full, and an
// initial state that is left out is zero.
func (p *Predictor) Run(inputs map[string]Tensor) (map[string]Tensor, error) {
	if err := p.start("predicting"); err != nil {
		return nil, err
	}
	var given []engine.Tensor
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		given = append(given, engine.Tensor{Name: name, Shape: inputs[name].Shape, Data: inputs[name].Data})
	}
	results, err := p.function.Run(given)
	if err != nil {
		return nil, err
	}
	outputs := map[string]Tensor{}
	for _, t := range results {
		outputs[t.Name] = Tensor{t.Shape, t.Data}
	}
	return outputs, nil
}
