package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/compile/shard"
	"github.com/lingo/lingo/runtime/internal/device"
)

// UseWeights has an [Empty] engine read its variables from w, in place of initialising
// them: those that it has now, and those of whatever it plans while w is open.
func (e *Engine) UseWeights(w Weights) error {
	e.weights = w
	return e.fill(slices.Sorted(maps.Keys(e.stored)))
}

func (e *Engine) fill(names []string) error {
	for _, name := range names {
		if err := checkShape(e.weights, name, e.stored[name].Shape); err != nil {
			return &MisfitError{err}
		}
	}
	return e.fillFrom(e.weights, names)
}

// A MisfitError reports weights that are not those of the model.
type MisfitError struct{ Cause error }

func (e *MisfitError) Error() string { return fmt.Sprint("the weights do not fit: ", e.Cause) }

// PlanEvaluation has an [Empty] engine plan the full batches of splits, which are given by task.
func (e *Engine) PlanEvaluation(splits map[string][]string) error {
	c := newCompiler(e.tasks, anyVocabulary)
	c.frozen = e.frozen
	for _, member := range e.tasks.Members {
		for _, split := range splits[member.Name] {
			if err := c.addSplit(member, split, evaluating); err != nil {
				return err
			}
		}
	}
	for _, s := range c.steps {
		dropUnused(s.plan)
		advice := fmt.Sprintf("make the batches of shape %v from %s smaller", ir.Shape(s.layout[0].Shape), s.source)
		if err := e.checkRoom(s.plan, "the model and a batch's activations", advice); err != nil {
			return err
		}
		if err := e.add(s); err != nil {
			return err
		}
	}
	e.fullBatches = len(e.loaded)
	return nil
}

// load makes a program of p, and gives its new variables the engine's weights, if it has any.
func (e *Engine) load(p *plan.Plan) (*device.Program, error) {
	if e.weights != nil {
		dropUnused(p)
	}
	var added []string
	for _, v := range p.Variables {
		if v.Packing != nil && !e.session.Has(v.Path) {
			e.originals.first[v.Path] = v
		}
		if _, known := e.stored[v.Path]; !known && !v.Transient && e.placed == nil {
			e.stored[v.Path] = shard.VariablePlacement{Shape: v.Shape, Carried: v.Role == ir.RoleCarried, Optional: v.Optional}
			added = append(added, v.Path)
		}
	}
	program, err := e.session.Load(p)
	if err == nil && e.weights != nil {
		err = e.fill(added)
	}
	if err != nil {
		for _, name := range added { // so that another try does not take them for filled
			delete(e.stored, name)
		}
	}
	return program, err
}

// loadWithin is load for a plan that is no step of a run.
func (e *Engine) loadWithin(p *plan.Plan, purpose, advice string) (*device.Program, error) {
	if e.weights != nil {
		dropUnused(p)
	}
	if err := e.checkRoom(p, purpose, advice); err != nil {
		return nil, err
	}
	return e.load(p)
}

// checkRoom returns a [MemoryError] if the device has no room for what p adds.
func (e *Engine) checkRoom(p *plan.Plan, purpose, advice string) error {
	size := p.ArenaSize
	for _, v := range p.Variables {
		if !e.session.Has(v.Path) {
			size += v.DType.Words(v.Stored())
		}
	}
	if needed, available := floatBytes*int64(size), e.device.Available(); needed > available {
		return &MemoryError{Needed: needed, Available: available, Purpose: purpose, Advice: advice}
	}
	return nil
}

// dropUnused rids p of variables that it never touches, such as those that their averages stand in for.
func dropUnused(p *plan.Plan) {
	operands := slices.Clone(p.Outputs)
	for _, l := range p.Launches {
		operands = append(append(operands, l.In...), l.Out...)
	}
	used := map[*ir.Variable]bool{}
	for _, o := range operands {
		used[o.Variable] = true
	}
	p.Variables = slices.DeleteFunc(p.Variables, func(v *ir.Variable) bool { return !used[v] })
}

// run returns the outputs of a program, which are valid until the engine next runs.
func (e *Engine) run(p *device.Program, at Progress, feeds map[string][]float32) ([][]float32, error) {
	tensors, err := p.Run(at, func(name string) []float32 { return feeds[name] })
	if err != nil {
		return nil, err
	}
	outputs := make([][]float32, len(tensors))
	for i, t := range tensors {
		outputs[i] = t.Buffer.Read()
	}
	_, err = e.device.Collect() // for a read that failed
	return outputs, err
}
