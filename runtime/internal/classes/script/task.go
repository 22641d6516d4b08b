package script

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/augment"
	"github.com/lingo/lingo/runtime/internal/store/summary"
	"github.com/lingo/lingo/runtime/task"
	config "github.com/lingo/lingo/starlark"
)

func init() {
	registry.Adapter("task", Task{})
	config.RegisterKind(config.Kind{Name: "task", Function: "forward", Params: []string{"p", "scope", "batch"}})
}

var _ task.OutputNamer = (*Task)(nil)

// The entries of a task's result that are no outputs.
const (
	lossKey   = "loss"
	weightKey = "weight"
)

// predictionKeys are the outputs that stand for a task's prediction, the preferred one first.
var predictionKeys = []string{"logits", "prediction"}

// Task serves each class that task() declares.
type Task struct {
	task.Base `doc:"Declares a class of tasks. forward(p, scope, batch) returns a dict: \"loss\" for each sample or token, an optional \"weight\", and the outputs."`
}

// NamesOutputs implements task.OutputNamer.
func (*Task) NamesOutputs() bool { return true }

// InputLimits implements task.Task. A field named num_classes says that the labels are
// classes. Without one, an input that must be told what its labels are reads quantities.
func (d *Task) InputLimits() input.Limits {
	if model := d.model(); model != nil {
		return model.InputLimits()
	}
	classes, _ := d.Params().Get("num_classes")
	if n, ok := classes.(params.Int); ok && n > 0 && d.hasOneLabel(input.Limits{NumClasses: int(n)}) {
		return input.Limits{NumClasses: int(n)}
	}
	quantities := input.Limits{Regression: true}
	for _, in := range d.Input {
		if in.Suits(input.Limits{}) != nil && in.Suits(quantities) == nil {
			return quantities
		}
	}
	return input.Limits{}
}

// hasOneLabel reports whether every split would have inputs, and one label for each sample, as a Classifier's do.
func (d *Task) hasOneLabel(limits input.Limits) bool {
	for _, in := range d.Input {
		ranks := map[string]int{}
		for _, f := range in.Layouts(limits)[0] {
			ranks[f.Name] = len(f.Shape)
		}
		if ranks[input.Inputs] == 0 || ranks[input.Labels] != 1 {
			return false
		}
	}
	return true
}

// Forward implements task.Task.
func (d *Task) Forward(s *graph.Scope, batch task.Batch) task.Result {
	if s.Decoding() && d.Generates() {
		return forwardModel(s, d.model(), batch)
	}
	names := s.Batch().Features
	t := newTrace(&d.Node, s, batch(names[0]))
	t.methods, t.attributes["predicting"] = taskScope, starlark.Bool(s.Batch().Predicting)
	t.splits = d.Input
	t.classesOf = map[graph.Tensor]string{}
	given := map[string]graph.Tensor{}
	for _, name := range names {
		given[name] = batch(name)
	}
	dict := t.dict(given)
	dict.Freeze()
	entries := t.entries(t.run(func() (starlark.Value, error) { return config.Call(d.Params(), scope{t}, features{dict, names}) }))

	result := task.Result{MetricsInTraining: true}
	var loss, weight graph.Tensor
	for _, entry := range entries {
		switch x := entry.Value; {
		case entry.Name == lossKey:
			loss = x
		case entry.Name == weightKey:
			weight = x
		case x.Rank() == 0 || x.Dim(0) != t.input.Dim(0):
			failAtFunction(t.class, "forward returned shape %v for the output %q, want the batch (%d) as its first axis; to log a number, use scope.metric", x, entry.Name, t.input.Dim(0))
		default:
			result.Outputs = append(result.Outputs, entry)
		}
	}
	result.Prediction = predictionAmong(result.Outputs)
	if loss == (graph.Tensor{}) {
		if !s.Batch().Predicting {
			failAtFunction(t.class, "forward returned no %q; add one, with a value for each sample or token", lossKey)
		}
		loss, weight = t.input.Zeros(t.input.Dim(0)), graph.Tensor{}
	}
	loss, result.Weights = t.weighed(loss, weight, given)
	// What has no weight, such as padding, need not be finite.
	sum := graph.Where(result.Weights, loss, s.Const(0)).Mul(result.Weights).Sum()
	result.Loss = task.Metric{Name: lossKey, Sum: sum, Weight: result.Weights.Sum()}
	result.Objective = result.Loss.Mean()
	for _, w := range t.weights {
		negative := s.Const(0).Greater(w).Sum()
		result.Loss.Weight = graph.Where(negative, s.Const(math.Inf(-1)), result.Loss.Weight)
	}
	return result
}

func predictionAmong(outputs []task.Output) graph.Tensor {
	for _, name := range predictionKeys {
		if i := slices.IndexFunc(outputs, func(o task.Output) bool { return o.Name == name }); i >= 0 {
			return outputs[i].Value
		}
	}
	if len(outputs) == 1 {
		return outputs[0].Value
	}
	return graph.Tensor{}
}

// entries converts the dict that a task's function has returned, and leaves out what is None.
func (t *trace) entries(v starlark.Value) (all []task.Output) {
	dict, ok := v.(*starlark.Dict)
	if !ok {
		failAtFunction(t.class, "forward returned %s, want a dict such as {%q: ...}", spell(v), lossKey)
	}
	for key, item := range dict.Entries() {
		name, _ := starlark.AsString(key)
		if !params.IsIdentifier(name) {
			failAtFunction(t.class, "forward returned a dict with the key %s, want names of letters, digits and underscores", spell(key))
		}
		if item != starlark.None {
			x := t.output(item, item, fmt.Sprintf("a tensor for %q", name))
			all = append(all, task.Output{Name: name, Value: x, ClassesOf: t.classesOf[x]})
		}
	}
	return all
}

// weighed checks the shape of a loss, and returns it with the weight of each of its elements.
// weight is zero if the task gave none.
func (t *trace) weighed(loss, weight graph.Tensor, batch map[string]graph.Tensor) (_, _ graph.Tensor) {
	rows, weighted := t.input.Dim(0), weight != graph.Tensor{}
	if weighted && !slices.Equal(weight.Shape(), loss.Shape()) {
		failAtFunction(t.class, "forward returned shape %v for %q, want that of %q, %v", weight, weightKey, lossKey, loss)
	}
	like := loss // the tensor whose padding the loss has
	fits := (loss.Rank() == 1 || loss.Rank() == 2) && loss.Dim(0) == rows
	switch {
	case !fits || loss.Rank() == 1 || loss.Role(1) == graph.TimeAxis:
	case weighted && weight.Role(1) == graph.TimeAxis:
		like = weight
	default:
		if like, fits = t.sequenceLike(loss, batch); !fits {
			like, fits = loss, weighted || loss.Dim(1) == 1
		}
	}
	if !fits {
		advice := "add up or average its other axes, as with nn.sum(x, axis = -1)"
		if loss.Rank() == 0 {
			advice = "leave the mean to the task, which takes it over the whole split"
		}
		failAtFunction(t.class, "forward returned shape %v for %q, want one value for each sample, [%d], or for each token, [%[3]d, time]; %s", loss, lossKey, rows, advice)
	}
	mask := t.scope.Real(like)
	if weighted {
		mask = mask.Mul(weight.StopGradient())
		t.weights = append(t.weights, mask)
	}
	return loss, mask.BroadcastTo(loss.Shape()...)
}

// sequenceLike returns x [B T] as a sequence of the batch that has those sizes, if there is one.
func (t *trace) sequenceLike(x graph.Tensor, batch map[string]graph.Tensor) (_ graph.Tensor, ok bool) {
	var text string // the feature whose padding x gets
	for _, name := range t.scope.Batch().Features {
		f := batch[name]
		if f.Rank() < 2 || f.Dim(1) != x.Dim(1) {
			continue
		}
		switch {
		case f.Source() == nil && f.Rank() > 2 && text == "":
			return x, true
		case f.Source() == nil || x.Source() != nil && !x.SharesOrigin(f):
		case text == "":
			text = name
		case !f.SharesOrigin(batch[text]):
			failAtFunction(t.class, "forward returned a %q for each token, but nothing says whether of %q or of %q; add a %q that does, such as scope.mask(batch[%[3]q])", lossKey, text, name, weightKey)
		}
	}
	if text == "" {
		return x, false
	}
	return x.AsSequence(batch[text].Source()), true
}

// features is the dict of a batch. It says what there is, when it is asked for what there is not.
type features struct {
	*starlark.Dict
	names []string
}

func (f features) Get(key starlark.Value) (starlark.Value, bool, error) {
	v, found, err := f.Dict.Get(key)
	if err == nil && !found {
		name, _ := starlark.AsString(key)
		err = fmt.Errorf("the input has no feature %s%s", spell(key), params.Hint(name, f.names))
	}
	return v, found, err
}

var taskScope = taskMethods.over(scopeMethods)

// taskMethods are those that a task's scope adds to a layer's, or replaces.
var taskMethods = table{
	taskReport("metric", "Logs the mean of value in training and in evaluation, by a weight that broadcasts with it. Padding is left out, and a scalar counts once for each sample.", (*graph.Scope).Metric),
	taskReport("add_loss", "Like metric, and adds the batch's mean to what training minimises.", (*graph.Scope).AddLoss),
	{"vocabulary", "ids", "The number that the ids of a feature are below: the size of its vocabulary, or its number of classes.", func(c *call) starlark.Value {
		size := c.scope.Vocabulary(c.tensor("ids"))
		if size == 0 {
			c.refuse("ids", "a text feature, or a class feature of Records")
		}
		return starlark.MakeInt(size)
	}},
	{"reference", "layer, x = None, *more, **named", "Like call, with the variables as they were before the first step, without adapters or dropout. It must follow a call of the same layer.", callReference},
	{"require_pixels", "feature", "Refuses an input that normalizes the named feature, for a task that needs its pixels from 0 to 1.", requirePixels},
	{"as_classes", "ids, feature", "The same ids, marked as classes of the named feature. If they are an output, predict writes the names of those.", asClasses},
}

func requirePixels(c *call) starlark.Value {
	feature := c.feature()
	for _, split := range slices.Sorted(maps.Keys(c.splits)) {
		if n := augment.PipelineOf(c.splits[split], feature).Normalization(); n != nil {
			c.scope.Fail(n.Errorf("", "cannot be used with a %s, which reads and writes pixels from 0 to 1; remove it", c.class.ClassName()))
		}
	}
	return starlark.None
}

// feature returns the argument of that name, which must name one of the batch.
func (c *call) feature() string {
	feature, _ := starlark.AsString(c.args["feature"])
	if all := c.scope.Batch().Features; !slices.Contains(all, feature) {
		c.refuse("feature", "the name of a feature"+params.Hint(feature, all))
	}
	return feature
}

func asClasses(c *call) starlark.Value {
	feature := c.feature()
	marked := c.tensor("ids").StopGradient() // a new tensor, so that the given one stays a number
	c.classesOf[marked] = feature
	return c.wrap(marked)
}

func taskReport(name, doc string, add func(s *graph.Scope, name string, values, weights graph.Tensor)) function {
	return function{name, "name, value, weight = None", doc, func(c *call) starlark.Value {
		name, value := c.identifier(), c.tensor("value")
		if summary.Reserved(name) {
			c.failf("the log has a field named %q already; choose another name", name)
		}
		weight := c.scope.Real(value)
		switch {
		case c.given("weight"):
			given := c.tensor("weight").StopGradient()
			// [B] with [B 1] would pair each sample with every other one of its batch.
			if both := value.Mul(given); both.Size() > max(value.Size(), given.Size()) {
				c.failf("got shape %v for value and %v for weight, which broadcast to %v; give them one shape", value, given, both)
			}
			weight = weight.Mul(c.scope.Real(given)).Mul(given)
			c.weights = append(c.weights, weight)
		case value.Rank() == 0:
			weight = value.Const(float64(c.input.Dim(0)))
		}
		add(c.scope, name, value, weight)
		return starlark.None
	}}
}
