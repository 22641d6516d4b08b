package model

import (
	"os"
	"testing"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/params"
)

func TestWhatAChangeAffects(t *testing.T) {
	tinyrun.Enter(t)
	base := open(t, "tiny.star")
	for want, sets := range map[params.Effect][]string{
		params.AffectsNothing: {
			"name=other", "train.max_epochs=3", "train.save_interval_steps=9", "train.save_interval_seconds=9",
			"train.save_max_to_keep=9", "train.summary_interval_steps=9", "eval.interval_steps=9", "input.train.num_batcher_threads=9",
			"train.early_stop=EarlyStop(window = 9)", "train.keep_best=MetricHistory()",
		},
		params.AffectsEvaluation: {"eval.samples_per_summary=9", "input.test.batch_size=9", "input.test.images=other.idx"},
		params.AffectsUpdates: {
			"train.learning_rate=1", "train.learner.optimizer.beta1=0.5",
			"train.learner.clip_gradient_norm_to_value=1", "train.learner.l2_regularizer_weight=0.1",
			"train.vn_std=0.1", "layers[0].vn=VariationalNoise()", "train.skip_non_finite_steps=True",
		},
		params.AffectsPrecision: {"fprop_dtype=bfloat16", "layers[0].fprop_dtype=bfloat16"},
		params.AffectsStart:     {`train.warm_start=[WarmStart(source = "x")]`},
		params.AffectsData:      {"input.train.batch_size=9", "input.train.images=other.idx", "random_seed=9"},
		params.AffectsOptimizer: {"train.learner.optimizer=SGD()", "train.learner.bprop_variable_filter=w", "train.learner.grad_norm_tracker=GradNormTracker()"},
		params.AffectsModel:     {"num_classes=9", "layers[0].filters=9", "layers[4].rate=0.5", "layers[0].name=other", "train.ema_decay=0.9"},
	} {
		for _, set := range sets {
			changes := open(t, "tiny.star", set).ChangesSince(base)
			if len(changes) != 1 || changes[0].Affects != want {
				t.Errorf("--set %s: want one change with the effect %d, got%s", set, want, changes.List(Resumable))
			}
		}
	}
}

func TestWhatAChangeAffectsWithinAnAccumulator(t *testing.T) {
	tinyrun.Enter(t)
	const accumulate = "train.optimizer=Accumulator()"
	base := open(t, "tiny.star", accumulate)
	for set, want := range map[string]params.Effect{
		"train.optimizer.accum_steps=2":           params.AffectsOptimizer,
		"train.optimizer.optimizer_tpl=AdamW()":   params.AffectsOptimizer,
		"train.optimizer.optimizer_tpl.beta1=0.5": params.AffectsUpdates,
	} {
		changes := open(t, "tiny.star", accumulate, set).ChangesSince(base)
		if len(changes) != 1 || changes[0].Affects != want {
			t.Errorf("--set %s: want one change with the effect %d, got%s", set, want, changes.List(Resumable))
		}
	}
}

func TestWritingOutADefaultIsNoChange(t *testing.T) {
	tinyrun.Enter(t)
	plain := open(t, "tiny.star", "random_seed=3")
	spelled := open(t, "tiny.star", "random_seed=3", "layers[4].random_seed=3", "input.train.random_seed=3", "fprop_dtype=float32",
		"params_init=XavierInit()", "layers[0].params_init=XavierInit(scale = 1)", "layers[1].name=batch_norm_0")
	if changes := spelled.ChangesSince(plain); len(changes) > 0 || plain.RunDir("") != spelled.RunDir("") {
		t.Errorf("got the folders %s and %s, and changes:%s", plain.RunDir(""), spelled.RunDir(""), changes.List(Resumable))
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
	before := open(t, "tiny.star", two, "input.train.batch_size=8")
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
		changes := open(t, "tiny.star", c.sets...).ChangesSince(before)
		if changes.Within(Resumable) != c.resumes || !changes.Within(Loadable) {
			t.Errorf("%v: want resumes = %t, and checkpoints to load; got%s", c.sets, c.resumes, changes.List(Resumable))
		}
	}
}

const twoTasks = `
def _text():
    return TextLines(file_pattern = "a.txt", tokenizer = WordTokenizer(), bucket_upper_bound = [9], bucket_batch_limit = [2])

def _classifier(**more):
    return Classifier(layers = [Embedding(name = "table", dim = 2), SequencePool(), Dense(units = 2, qdomain = PassiveAsymQDomain())], num_classes = 2, **more)

def _fed():
    return dict(
        input = {"train": MixedInput(sources = [WeightedInput(input = _text(), weight = 1)]), "dev": _text()},
        train = Train(ema_decay = 0.9, learner = [Learner(name = name, learning_rate = 1) for name in ["one", "two"]]),
    )

experiment = MultiTask(
    tasks = {
        "a": Distillation(teacher = _classifier(), student = _classifier(), teacher_from = WarmStart(source = "x"), **_fed()),
        "b": _classifier(**_fed()),
    },
    task_probs = {"a": 1, "b": 1},
    shared_layers = ["table"],
    train = Train(max_steps = 1),
)
`

func TestWhatAChangeAffectsWithinATask(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("two.star", []byte(twoTasks), 0o666))
	base := open(t, "two.star")
	for set, want := range map[string]params.Effect{
		"task_probs.a=2":                                                 params.AffectsUpdates,
		`shared_layers=["other"]`:                                        params.AffectsModel,
		"tasks.a.input.dev.bucket_batch_limit=[3]":                       params.AffectsEvaluation,
		"tasks.a.input.train.sources[0].weight=2":                        params.AffectsData,
		"tasks.a.input.train.sources[0].input.tokenizer=CharTokenizer()": params.AffectsModel,
		"tasks.a.train.learner[1].learning_rate=0.5":                     params.AffectsUpdates,
		"tasks.a.train.learner[1].loss_name=other":                       params.AffectsOptimizer,
		"tasks.a.train.ema_decay=0.5":                                    params.AffectsUpdates,
		"tasks.a.temperature=7":                                          params.AffectsUpdates,
		"tasks.a.teacher_from.source=y":                                  params.AffectsStart,
		"tasks.b.layers[2].qdomain.ema_decay=0.5":                        params.AffectsPrecision,
		"tasks.b.layers[2].qdomain=None":                                 params.AffectsModel,
	} {
		changes := open(t, "two.star", set).ChangesSince(base)
		if len(changes) != 1 || changes[0].Affects != want {
			t.Errorf("--set %s: want one change with the effect %d, got%s", set, want, changes.List(Resumable))
		}
		if changes.Remeasure(Split{"a", "dev"}) != (want == params.AffectsEvaluation) || changes.Remeasure(Split{"b", "dev"}) {
			t.Errorf("--set %s outdates the results of the wrong splits", set)
		}
	}
}
