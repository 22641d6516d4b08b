package inspect

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/model"
)

func TestLint(t *testing.T) {
	// An epoch of lenet5 has 235 steps, so its five end at step 1175.
	const onlyTrain = `input={"train":IdxImages(images="i",labels="l",shape=[28,28,1],batch_size=8)} `
	for _, c := range []struct{ sets, want string }{
		{"", ""},
		{"train.max_steps=1175", ""},
		{"train.max_steps=1176", "train.max_steps"},
		{"train.max_steps=1174", "train.max_epochs"},
		{"train.max_steps=1176 input.train.num_samples=0", ""},
		{"train.max_steps=3000 input.train.flush_every_n=100", ""},
		{"train.max_epochs=9223372036854775807", ""},
		{"train.max_epochs=None train.max_steps=5 train.summary_interval_steps=100", ""},
		{"train.summary_interval_steps=1175 train.save_interval_steps=1175 eval.interval_steps=1175", ""},
		{"train.summary_interval_steps=1176", "train.summary_interval_steps"},
		{"train.save_interval_steps=1176 eval.interval_steps=1176", "train.save_interval_steps eval.interval_steps"},
		{"eval.samples_per_summary=10000", ""},
		{"eval.samples_per_summary=10001", "eval.samples_per_summary"},
		{"eval.samples_per_summary=10001 input.test.num_samples=0", ""},
		{onlyTrain + "eval.samples_per_summary=1 eval.interval_steps=1", "eval.samples_per_summary eval.interval_steps"},
		{"train=None eval.interval_steps=1", "eval.interval_steps"},
		{"random_seed=1 input.train.random_seed=2", ""},
		{"input.test.random_seed=0", "input.test.random_seed"},
		{"input.test.flush_every_n=7", "input.test.flush_every_n"},
		{"input.test.flush_every_n=7 eval.samples_per_summary=100", ""},
		{"input.train.flush_every_n=60001", "input.train.flush_every_n"},
		{"train.learning_rate=0", "train.learner.learning_rate"},
		{"train.lr_schedule.value=0", "train.learner.lr_schedule.value"},
		{"train.optimizer=Momentum(alpha=0,use_nesterov=True)", "train.learner.optimizer.use_nesterov"},
		{"layers[1].params_init=XavierInit()", "layers[1].params_init"},
	} {
		e, err := model.Open("../../../experiments/lenet5.star", model.Options{Sets: strings.Fields(c.sets)})
		if err != nil {
			t.Fatal(err)
		}
		warnings, err := Lint(e)
		var got []string
		for _, w := range warnings {
			got = append(got, w.Path)
		}
		if err != nil || !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s: got warnings on %v and error %v, want [%s]", c.sets, got, err, c.want)
		}
	}
}

func TestLintWarnsBesideAnError(t *testing.T) {
	e, err := model.Open("../../../experiments/lenet5.star", model.Options{Sets: []string{"train.learning_rate=0", "layers[1].size=99"}})
	if err != nil {
		t.Fatal(err)
	}
	if warnings, err := Lint(e); len(warnings) != 1 || err == nil {
		t.Errorf("got warnings %v and error %v, want one of each", warnings, err)
	}
}

func TestStepsPerEpochAgreesWithTheData(t *testing.T) {
	dir := t.TempDir()
	if err := tinyrun.Write(dir); err != nil {
		t.Fatal(err)
	}
	for _, flushEvery := range []int{0, 1, 15, 16, 17, 40, 1000} {
		sets := []string{"input.train.flush_every_n=" + params.Format(params.Int(flushEvery))}
		m := build(t, filepath.Join(dir, "tiny.star"), sets...)
		data, err := m.OpenTraining(m.Tasks.Members[0], 1)
		if err != nil {
			t.Fatal(err)
		}
		steps := 0
		for data.Eval(0); ; steps++ {
			if _, err := data.Next(); err != nil {
				break
			}
		}
		in := m.Tasks.Root.Input["train"]
		in.InputBase().NumSamples = data.Size().Samples
		if got := stepsPerEpoch(in, flushEvery); got != steps || data.Close() != nil {
			t.Errorf("flush_every_n = %d: got %d steps, but the data has %d batches", flushEvery, got, steps)
		}
	}
}
