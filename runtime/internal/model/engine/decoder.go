package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
)

// position is the feature that only a decoder's batch has.
const position = "position"

// A Decoder runs a language model one token at a time. Layers keep what they
// need of the tokens before, so no token is worked on twice.
type Decoder struct {
	device  device.Device
	program *device.Program
	context int
	fed     int
}

// Decoder returns a decoder over the variables of the named task.
func (e *Engine) Decoder(task string) (*Decoder, error) {
	member := e.tasks.Member(task)
	vocabulary, context := textSizes(member)
	if vocabulary == 0 {
		return nil, errors.New("the task is not a language model")
	}
	s := &step{member: member, mode: decoding, context: context, layout: []input.Feature{
		{Name: input.Inputs, Shape: []int{1, 1}, Vocabulary: vocabulary}, {Name: input.Labels, Shape: []int{1, 1}},
		{Name: input.Lengths, Shape: []int{1}}, {Name: input.Continues, Shape: []int{1}}, {Name: position, Shape: []int{1}},
	}}
	if err := s.compile(e.tasks); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(s.plan.Feeds, func(f plan.Feed) bool {
		op, ok := f.Op.(ir.Input)
		return ok && op.Feature == position
	}) {
		context = 0
	}
	program, err := e.loadWithin(s.plan, "generating text", "use a machine with more")
	if err != nil {
		return nil, err
	}
	return &Decoder{device: e.device, program: program, context: context}, nil
}

// textSizes returns the size of a language model's vocabulary, and the longest sequence of
// its training or, if it does not train, of any split. They are 0 for another task.
func textSizes(member multitask.Member) (vocabulary, context int) {
	splits := splitsOf(member)
	if member.Trains {
		splits = splits[:1]
	}
	for _, split := range splits {
		for _, layout := range member.TaskBase().Input[split].Layouts(member.InputLimits()) {
			s := newStep(member, decoding, layout)
			if inputs := s.feature(input.Inputs); inputs.Vocabulary > 0 && slices.Equal(s.feature(input.Labels).Shape, inputs.Shape) {
				vocabulary, context = inputs.Vocabulary, max(context, inputs.Shape[1])
			}
		}
	}
	return vocabulary, context
}

// Context returns how many tokens the model can hold, or 0 if there is no limit.
func (d *Decoder) Context() int { return d.context }

// Reset forgets all tokens.
func (d *Decoder) Reset() { d.fed = 0 }

// Next appends a token, and returns the logits of the one after. They are valid
// until the engine next runs.
func (d *Decoder) Next(token int) ([]float32, error) {
	if d.context > 0 && d.fed == d.context {
		return nil, fmt.Errorf("the context of %d tokens is full", d.context)
	}
	values := map[string]int{input.Inputs: token, input.Lengths: 1, input.Continues: min(d.fed, 1), position: d.fed}
	out, err := d.program.Run(Progress{}, func(name string) []float32 { return []float32{float32(values[name])} })
	if err != nil {
		return nil, err
	}
	d.fed++
	logits := out[0].Buffer.Read()
	_, err = d.device.Collect() // for a read that failed
	return logits, err
}
