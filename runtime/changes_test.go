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
			"train.early_stop=EarlyStop(window = 9)", "train.keep_best=MetricHistory()",
		},
		reachEvaluation: {"eval.samples_per_summary=9", "input.test.batch_size=9", "input.test.images=other.idx"},
		reachUpdates: {
			"train.learning_rate=1", "train.learner.optimizer.beta1=0.5",
			"train.learner.clip_gradient_norm_to_value=1", "train.learner.l2_regularizer_weight=0.1",
			"fprop_dtype=bfloat16", "layers[0].fprop_dtype=bfloat16",
			"train.vn_std=0.1", "layers[0].vn=VariationalNoise()", "train.skip_non_finite_steps=True",
		},
		reachStart:     {`train.warm_start=[WarmStart(source = "x")]`},
		reachData:      {"input.train.batch_size=9", "input.train.images=other.idx", "random_seed=9"},
		reachOptimizer: {"train.learner.optimizer=SGD()", "train.learner.bprop_variable_filter=w", "train.learner.grad_norm_tracker=GradNormTracker()"},
		reachModel:     {"num_classes=9", "layers[0].filters=9", "layers[4].rate=0.5", "layers[0].name=other", "train.ema_decay=0.9"},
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

func TestReachWithinATask(t *testing.T) {
	for text, want := range map[string]reach{
		"task_probs.a":                                   reachUpdates,
		"shared_layers[0]":                               reachModel,
		"tasks.c":                                        reachModel,
		"tasks.a.input.dev.batch_size":                   reachEvaluation,
		"tasks.a.input.train.sources[0].weight":          reachData,
		"tasks.a.input.train.sources[0].input.tokenizer": reachModel,
		"tasks.a.train.learner[1].learning_rate":         reachUpdates,
		"tasks.a.train.learner[1].loss_name":             reachOptimizer,
		"tasks.a.train.ema_decay":                        reachUpdates,
		"tasks.a.temperature":                            reachUpdates,
		"tasks.a.teacher_from.source":                    reachStart,
		"tasks.a.layers[0].qdomain.ema_decay":            reachUpdates,
		"tasks.a.layers[0].qdomain":                      reachModel,
	} {
		path, err := params.ParsePath(text)
		must(t, err)
		changes := []params.Change{{Kind: params.Changed, Path: path, Old: params.Float(0.5), New: params.Float(0.9)}}
		if got := reachOf(changes[0]); got != want {
			t.Errorf("%s: got the reach %d, want %d", text, got, want)
		}
		if got := remeasures(changes, "a/dev"); got != (want == reachEvaluation) || remeasures(changes, "b/dev") {
			t.Errorf("%s: outdates the results of the wrong splits", text)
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

func TestResumingOnAnotherCluster(t *testing.T) {
	tinyrun.Enter(t)
	const two = "cluster.worker.replicas=2"
	before := open(t, "tiny.star", two, "input.train.batch_size=8").Minimal()
	for _, c := range []struct {
		sets    []string
		resumes bool
	}{
		{[]string{"input.train.batch_size=16"}, true},
		{[]string{"cluster.worker.replicas=4", "input.train.batch_size=4"}, true},
		{[]string{two, "input.train.batch_size=8", `cluster.mesh={"m": 2}`, `cluster.layout={"out": "m"}`, "cluster.worker.targets=a,b", "cluster.evaler.replicas=1"}, true},
		{[]string{"input.train.batch_size=8"}, false},
		{[]string{two, "input.train.batch_size=4"}, false},
		{[]string{"input.train.batch_size=16", "input.train.images=other.idx"}, false},
	} {
		changes := rebatched(before, open(t, "tiny.star", c.sets...).Minimal())
		if within(changes, resumable) != c.resumes || !within(changes, loadable) {
			t.Errorf("%v: want resumes = %t, and checkpoints to load; got%s", c.sets, c.resumes, listChanges(changes, resumable))
		}
	}
}
