package runtime

import (
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/layer"
	"github.com/lingo/lingo/runtime/task"
)

// silence is the rule that turns variational noise off for evaluation. It changes p.
func silence(p *params.Params) error {
	var noisy []*params.Params
	for node := range p.Nodes() {
		if value, _ := node.Get("vn_std"); sets(node, "vn") || value != nil && value != params.Float(0) {
			noisy = append(noisy, node)
		}
	}
	for _, node := range noisy {
		field, off := "vn_std", params.Value(params.Float(0))
		if sets(node, "vn") {
			field, off = "vn", params.None{}
		}
		if err := node.Set(field, off, params.RuleOrigin(EvalRule)); err != nil {
			return err
		}
	}
	return nil
}

// noise reports the settings of variational noise that lack a scale.
func (l *linter) noise(t task.Task) {
	trains, noises := registry.Find[*task.Train](t), registry.Find[*layer.VariationalNoise](t)
	if slices.ContainsFunc(trains, func(t *task.Train) bool { return t.VNStd > 0 }) ||
		slices.ContainsFunc(noises, func(vn *layer.VariationalNoise) bool { return vn.Scale != nil && *vn.Scale > 0 }) {
		return
	}
	const why = "has no effect: there is no noise until train.vn_std, or the scale of a vn, is more than 0"
	for _, train := range trains {
		l.warn(params.JoinPath(train.Path(), "vn_start_step"), why)
	}
	for _, vn := range noises {
		l.warn(vn.Path(), why)
	}
}
