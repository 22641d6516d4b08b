package runtime

import (
	"context"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/model/engine/gradcheck"
)

type (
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

// CheckGradients compares forward mode, reverse mode and finite differences for
// each layer and loss. It works on the CPU and in float32, and reads no data.
func (e *Experiment) CheckGradients(ctx context.Context) ([]GradientCheck, error) {
	t, err := e.inFloat32().task()
	if err != nil {
		return nil, err
	}
	d, err := openCPU(0)
	if err != nil {
		return nil, err
	}
	checks, err := engine.CheckGradients(ctx, t, d)
	return checks, e.placeShortage(err)
}

// inFloat32 returns e without bfloat16, whose rounding would drown what is measured.
func (e *Experiment) inFloat32() *Experiment {
	p := e.Params.Copy()
	for node := range p.Nodes() {
		_ = node.Set("fprop_dtype", params.String("float32"), params.RuleOrigin("differentiation")) // not every class has it
	}
	return e.with(p)
}
