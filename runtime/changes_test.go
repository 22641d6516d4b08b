package runtime

import (
	"testing"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/params"
)

func TestReach(t *testing.T) {
	tinyrun.Enter(t)
	base := open(t, "tiny.star").Params
	for want, sets := range map[reach][]string{
		reachNothing: {
			"name=other", "train.max_epochs=3", "train.save_interval_steps=9", "train.save_interval_seconds=9",
			"train.save_max_to_keep=9", "train.summary_interval_steps=9", "eval.interval_steps=9", "input.train.num_batcher_threads=9",
		},
		reachEvaluation: {"eval.samples_per_summary=9", "input.test.batch_size=9", "input.test.images=other.idx"},
		reachUpdates: {
			"train.learning_rate=1", "train.learner.optimizer.beta1=0.5",
			"train.learner.clip_gradient_norm_to_value=1", "train.learner.l2_regularizer_weight=0.1",
			"fprop_dtype=bfloat16", "layers[0].fprop_dtype=bfloat16",
		},
		reachData:      {"input.train.batch_size=9", "input.train.images=other.idx", "random_seed=9"},
		reachOptimizer: {"train.learner.optimizer=SGD()"},
		reachModel:     {"num_classes=9", "layers[0].filters=9", "layers[4].rate=0.5", "layers[0].name=other"},
	} {
		for _, set := range sets {
			changes := params.Diff(base, open(t, "tiny.star", set).Params)
			if len(changes) != 1 || reachOf(changes[0]) != want {
				t.Errorf("--set %s: want one change of reach %d, got%s", set, want, listChanges(changes, resumable))
			}
		}
	}
}

func TestReachWithinAnAccumulator(t *testing.T) {
	tinyrun.Enter(t)
	const accumulate = "train.optimizer=Accumulator()"
	base := open(t, "tiny.star", accumulate).Params
	for set, want := range map[string]reach{
		"train.optimizer.accum_steps=2":           reachOptimizer,
		"train.optimizer.optimizer_tpl=AdamW()":   reachOptimizer,
		"train.optimizer.optimizer_tpl.beta1=0.5": reachUpdates,
	} {
		changes := params.Diff(base, open(t, "tiny.star", accumulate, set).Params)
		if len(changes) != 1 || reachOf(changes[0]) != want {
			t.Errorf("--set %s: want one change of reach %d, got%s", set, want, listChanges(changes, resumable))
		}
	}
}

func TestWritingOutADefaultIsNoChange(t *testing.T) {
	tinyrun.Enter(t)
	plain := open(t, "tiny.star", "random_seed=3")
	spelled := open(t, "tiny.star", "random_seed=3", "layers[4].random_seed=3", "input.train.random_seed=3", "fprop_dtype=float32",
		"params_init=XavierInit()", "layers[0].params_init=XavierInit(scale = 1)", "layers[1].name=batch_norm_0")
	if changes := params.Diff(plain.Minimal(), spelled.Minimal()); len(changes) > 0 || plain.runDir("") != spelled.runDir("") {
		t.Errorf("got the folders %s and %s, and changes:%s", plain.runDir(""), spelled.runDir(""), listChanges(changes, resumable))
	}
	// Here the root's default is no longer what the layer would inherit.
	other := open(t, "tiny.star", "random_seed=3", "layers[4].random_seed=0")
	if changes := params.Diff(plain.Minimal(), other.Minimal()); len(changes) != 1 {
		t.Errorf("got %d changes, want the layer's seed", len(changes))
	}
}
