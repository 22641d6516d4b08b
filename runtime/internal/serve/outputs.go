package serve

import (
	"context"
	"fmt"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// An Output is what a task that names its outputs has under one name, for one sample.
type Output struct {
	Name string
	Tensor
	// Sequence means that the first axis is the time, whose size differs among samples.
	Sequence bool
	// Classes, if set, are the names of the classes that the values stand for.
	Classes []string
}

// NamesOutputs reports whether a [Prediction] has Outputs, in the place of a class or a value.
func (p *Predictor) NamesOutputs() bool { return p.named != nil }

// HoldsClasses reports whether the values of a named output are classes.
func (p *Predictor) HoldsClasses(output string) bool {
	_, holds := p.classes[output]
	return holds
}

// Select has the predictor compute and export only some of a task's named outputs,
// and so need only the features that those depend on.
func (p *Predictor) Select(outputs ...string) error {
	if !p.NamesOutputs() {
		return usage.Errorf("--outputs has no effect, since the task has one prediction and no named outputs")
	}
	names := portNames(p.named)
	for i, name := range outputs {
		if !slices.Contains(names, name) {
			return usage.Errorf("--outputs: the task has no output %q%s", name, params.Hint(name, names))
		}
		if slices.Contains(outputs[:i], name) {
			return usage.Errorf("--outputs: got %q twice", name)
		}
	}
	p.selected, p.insists, p.function = slices.Clone(outputs), true, nil
	return p.describe()
}

func portNames(ports []engine.Port) (names []string) {
	for _, port := range ports {
		names = append(names, port.Name)
	}
	return names
}

// computable returns the outputs that need none of the features that are missing. The
// others are left out with a note, unless they were asked for by name.
func (p *Predictor) computable(missing func(feature string) bool, why string) (outputs []string, err error) {
	for _, port := range p.named {
		i := slices.IndexFunc(port.Features, missing)
		if i < 0 {
			outputs = append(outputs, port.Name)
			continue
		}
		if err = usage.Errorf("the output %q needs the feature %q, %s", port.Name, port.Features[i], why); p.insists {
			return nil, err
		}
		usage.Logf(p.opts.Log, "note: %v, so it is left out", err)
	}
	if len(outputs) == 0 {
		return nil, err
	}
	return outputs, nil
}

// features returns those that the outputs depend on.
func (p *Predictor) features() (all []string) {
	for _, port := range p.manifest.Inputs {
		all = append(all, port.Name)
	}
	return all
}

// Sample gives emit n predictions of the outputs that depend on no feature, such as
// the images that a generative model draws from noise.
func (p *Predictor) Sample(ctx context.Context, n int, emit func(Prediction) error) error {
	if !p.NamesOutputs() {
		return usage.Errorf("--samples is for a task whose outputs need no data; give a FILE instead")
	}
	outputs, err := p.computable(func(string) bool { return true }, "which only a FILE can give")
	if err != nil {
		return err
	}
	if err := p.start(); err != nil {
		return err
	}
	function, rows := p.functionOf(outputs), p.inferrer().Rows()
	for done := 0; done < n && ctx.Err() == nil; done += rows {
		size := min(rows, n-done)
		results, err := function.Draw(size)
		if err != nil {
			return fmt.Errorf("cannot draw sample %d: %s", done+1, err.Error()) // Not wrapped: the config is not at fault.
		}
		for _, prediction := range p.split(results, size) {
			if err := emit(prediction); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// split returns the outputs of each sample of a batch, without their padding.
func (p *Predictor) split(results []engine.Output, samples int) []Prediction {
	all := make([]Prediction, samples)
	for _, result := range results {
		if isState(result.Name) {
			continue
		}
		width := len(result.Data) / result.Shape[0]
		for row := range all {
			own := Tensor{slices.Clone(result.Shape[1:]), result.Data[row*width:][:width:width]}
			if result.Lengths != nil {
				length := int(result.Lengths[row])
				own.Data, own.Shape[0] = own.Data[:width/own.Shape[0]*length], length
			}
			all[row].Outputs = append(all[row].Outputs, Output{result.Name, own, result.Lengths != nil, p.classes[result.Name]})
		}
	}
	return all
}
