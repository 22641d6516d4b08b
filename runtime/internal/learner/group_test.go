package learner

import (
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/graph"
)

// stack has a stem, two blocks and a head, whose gradients are all 1.
func stack(s *graph.Scope, _ func(...int) graph.Tensor, step *Step) {
	terms := []graph.Tensor{s.Bias("stem/b"), s.Bias("position/b"), s.Scale("block_0/scale"), s.Bias("block_0/b"), s.Bias("block_1/b"), s.Bias("head/b")}
	step.Losses = []Loss{{Name: MainLoss, Value: sum(terms)}}
}

func TestGroupsAndLayerDecay(t *testing.T) {
	for settings, want := range map[string]values{
		`layer_decay = LayerDecay(factor = 0.5, pattern = "block_.")`: {
			"stem/b": -0.125, "position/b": -0.125, "block_0/scale": 0.75, "block_0/b": -0.25, "block_1/b": -0.5, "head/b": -1,
		},
		`groups = [ParamGroup(pattern = "block", roles = ["bias"], lr_factor = 3)]`: {"stem/b": -1, "block_0/scale": 0, "block_0/b": -3},
		`groups = [ParamGroup(roles = ["scale"], l2_regularizer_weight = 0.5)]`:     {"block_0/scale": -0.5},
		`l2_regularizer_weight = 0.5, decay_norms_and_biases = False`:               {"block_0/scale": 0},
	} {
		r := newRig(t, stack, learners(t, sgd+settings))
		r.run()
		r.expect(want)
	}
}

func TestBadGroups(t *testing.T) {
	for settings, want := range map[string]string{
		`groups = [ParamGroup()]`:                                                 "groups[0]: set pattern or roles",
		`groups = [ParamGroup(pattern = "(")]`:                                    "groups[0].pattern: error parsing regexp",
		`groups = [ParamGroup(roles = ["norm"])]`:                                 `"norm"`,
		`groups = [ParamGroup(pattern = "tail")]`:                                 `groups[0].pattern: "tail" matches none`,
		`groups = [ParamGroup(pattern = "stem")], bprop_variable_filter = "head"`: `groups[0].pattern: "stem" matches none`,
		`groups = [ParamGroup(pattern = "head", roles = ["scale"])]`:              "groups[0].roles: none of these variables has such a role: head/b",
		`groups = [ParamGroup(pattern = "head"), ParamGroup(roles = ["bias"])]`:   "groups[1]: head/b is also in groups[0]",
		`groups = [ParamGroup(pattern = "head", weight_decay = 1)]`:               "groups[0].weight_decay: SGD has no weight_decay",
		`layer_decay = LayerDecay(factor = 0.5, pattern = "tail")`:                `layer_decay.pattern: "tail" matches none`,
		`layer_decay = LayerDecay(factor = 0.5, pattern = "^")`:                   "makes one layer of all",

		`groups = [ParamGroup(pattern = "head", l2_regularizer_weight = 1)], decay_norms_and_biases = False`: "groups[0]: its decay has no effect",
	} {
		l, err := build[*Learner]("Learner(" + sgd + settings + ")")
		if err == nil {
			_, err = compile(stack, Step{Learners: []Learner{*l}})
		}
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "exp.star:1:") {
			t.Errorf("%s: got %v, want %q at its line", settings, err, want)
		}
	}
}
