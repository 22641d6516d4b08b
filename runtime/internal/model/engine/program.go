package engine

import (
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
)

// loadWithin loads a plan that is no step of a run, or returns a [MemoryError].
func (e *Engine) loadWithin(p *plan.Plan, purpose, advice string) (*device.Program, error) {
	size, existing := p.ArenaSize, e.session.Variables()
	for _, v := range p.Variables {
		if _, ok := existing[v.Path]; !ok {
			size += v.Shape.Size()
		}
	}
	if needed, available := floatBytes*int64(size), e.device.Available(); needed > available {
		return nil, &MemoryError{Needed: needed, Available: available, Purpose: purpose, Advice: advice}
	}
	return e.session.Load(p)
}

// run returns the outputs of such a plan, which are valid until the engine next runs.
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
