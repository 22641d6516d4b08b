package script

import (
	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/task"
)

// modelField is where a declared task may hold a language model, which it trains by a loss of its own.
const modelField = "model"

// model returns the language model that d holds, or nil.
func (d *Task) model() task.Task {
	value, _ := d.Params().Get(modelField)
	if p, ok := value.(*params.Params); ok {
		if held, ok := d.Built(p).(task.Task); ok && task.Generates(held) {
			return held
		}
	}
	return nil
}

// Generates implements task.Generator.
func (d *Task) Generates() bool { return d.model() != nil }

// Validate refuses settings of the language model that nothing would read.
func (d *Task) Validate() error {
	if held := d.model(); held != nil {
		if err := task.CheckHeld(held, d.ClassName()); err != nil {
			return err
		}
	}
	return d.Base.Validate()
}

// forwardModel adds no prefix to the model's variables, so they have the names that they have in a run of its own.
func forwardModel(s *graph.Scope, model task.Task, batch task.Batch) (result task.Result) {
	model.TaskBase().Within(s, "", func(s *graph.Scope) { result = model.Forward(s, batch) })
	return result
}

// logitsOf calls a language model. Its loss is not wanted, so the tokens can stand in for all that only the loss reads.
func logitsOf(c *call, model task.Task) starlark.Value {
	tokens := c.tensor("x")
	if c.scope.Vocabulary(tokens) == 0 || len(c.more)+len(c.named) > 0 {
		c.refuse("x", "the tokens of one text feature, and nothing else")
	}
	return c.wrap(forwardModel(c.scope, model, func(string) graph.Tensor { return tokens }).Prediction)
}

func callReference(c *call) (outputs starlark.Value) {
	outer, settings := c.scope, c.scope.Settings()
	defer func() { c.scope = outer }()
	settings.Frozen, settings.AtStart = true, true
	outer.Within("", settings, func(s *graph.Scope) {
		c.scope = s
		outputs = callLayers(c)
	})
	return outputs
}
