package inspect

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/internal/tinyrun"
)

func TestSettingsThatNothingReads(t *testing.T) {
	tinyrun.Enter(t)
	for _, c := range []struct {
		sets string
		want []string
	}{
		{"params_init=KaimingInit();random_seed=3;layers[0].params_init=XavierInit();layers[4].random_seed=1;input.train.random_seed=2", nil},
		{"layers[1].params_init=KaimingInit();layers[2].random_seed=1", []string{"layers[1].params_init", "layers[2].random_seed"}},
		{"layers=[Sequential(random_seed = 1, layers = [Flatten(), Dense(units = 2, random_seed = 2)])]", []string{"layers[0].random_seed"}},
		{"fprop_dtype=bfloat16;layers[0].fprop_dtype=float32;layers[1].fprop_dtype=float32", []string{"layers[1].fprop_dtype"}},
		{"layers[0].skip_lp_regularization=True", []string{"layers[0].skip_lp_regularization"}},
		{"layers[0].skip_lp_regularization=True;train.optimizer=AdamW()", nil},
		{"layers[0].trainable=False;layers[1].trainable=False;layers[2].trainable=False", []string{"layers[2].trainable"}},
		{"layers=[Flatten(), Sequential(trainable = False, layers = [Dense(units = 2, trainable = True)])]", []string{"layers[1].trainable"}},
	} {
		d, err := Describe(build(t, "tiny.star", strings.Split(c.sets, ";")...))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, w := range d.Warnings {
			got = append(got, w.Path)
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", c.sets, diff)
		}
	}
}

func TestAUsersOwnFieldNamedTrainableIsNoSetting(t *testing.T) {
	tinyrun.Enter(t)
	const source = `load("tiny.star", tiny = "experiment")
Mine = layer(fields = {"trainable": field(bool)}, forward = lambda p, scope, x: x if p.trainable else 2 * x)
experiment = tiny()
experiment.layers.append(Mine(trainable = False))`
	if err := os.WriteFile("own.star", []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	if d, err := Describe(build(t, "own.star")); err != nil || len(d.Warnings) > 0 {
		t.Errorf("got %v, %v, want no warning", d, err)
	}
}

func TestLayersAccountForAllTheWork(t *testing.T) {
	tinyrun.Enter(t)
	d, err := Describe(build(t, "tiny.star"))
	if err != nil {
		t.Fatal(err)
	}
	flops, parameters := d.LossFLOPs+d.OptimizerFLOPs, int64(0)
	for _, l := range d.Layers {
		flops, parameters = flops+l.FLOPs, parameters+l.Parameters
	}
	if flops != d.FLOPsPerStep || parameters != d.Parameters {
		t.Errorf("the rows add up to %d FLOPs and %d parameters, want %+v", flops, parameters, d.Footprint)
	}
}
