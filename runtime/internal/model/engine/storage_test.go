package engine

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

const (
	multiplied model = "\nexperiment.fprop_dtype = 'bfloat16'"
	narrowed         = multiplied + "\nexperiment.storage_dtype = 'bfloat16'"
)

func storesBfloat16(r runner) bool {
	return slices.ContainsFunc(r.loaded[0].plan.Launches, func(l plan.Launch) bool { return l.Out[0].DType == ir.BF16 })
}

func TestBfloat16StorageFollowsFloat32(t *testing.T) {
	for name, m := range map[string]model{
		"images":    plainImages,
		"recurrent": recurrent,
		"attention": textModel(attention+", tie_embedding = True", momentum),
		"lora":      adapted(transposed, "LoRA(rank = 2, dropout = 0.1)"),
		"frozen":    imageModel("Flatten(), Dense(units = 12, activation = 'gelu', trainable = False), Dense(units = 6)", momentum) + "\nexperiment.frozen_dtype = 'bfloat16'",
	} {
		t.Run(name, func(t *testing.T) {
			want := each(t, m, layout{}, trainAndEvaluate)
			for _, l := range []layout{{}, three, {2, twoOut.mesh + `, slice_dtype = "bfloat16"`}} {
				if name == "frozen" && l.mesh != "" {
					continue
				}
				got := each(t, m+narrowed, l, func(r runner) (stretch, error) {
					if !storesBfloat16(r) {
						t.Error("nothing is stored in bfloat16")
					}
					return trainAndEvaluate(r)
				})
				if diff := cmp.Diff(want.Figures, got.Figures, cmpopts.EquateApprox(0.05, 0)); diff != "" {
					t.Errorf("%v strays from float32:\n%s", l, diff)
				}
			}
		})
	}
}

// lookUp counts to 257 and beyond with a matmul, and reads that row of a table. With given, it is told the count.
const lookUp model = `def forward(p, scope, x):
    table = scope.weight("table", [400, 6])
    ones = nn.concat([x * 0 + 1] * 3, axis = 1)
    count = nn.matmul(nn.stop_gradient(ones), nn.reshape(nn.less(nn.arange(288), 257), [288, 1]))
    if p.given:
        count = nn.stop_gradient(x[":", ":1"]) * 0 + 257
    ids = count + nn.arange(2) * 2
    y = nn.matmul(x, scope.weight("w", [96, 6]))
    return nn.tanh(y + nn.sum(table[ids], axis = 1))
LookUp = layer(doc = "Computes indices.", fields = {"given": field(bool, default = False, doc = "Whether it skips that.")}, forward = forward)
`

func TestIndicesThatALayerComputesAreExact(t *testing.T) {
	train := func(given string) stretch {
		return each(t, lookUp+imageModel("Flatten(), LookUp(given = "+given+")", momentum)+narrowed, layout{}, trainAndEvaluate)
	}
	if !reflect.DeepEqual(train("False"), train("True")) {
		t.Error("the layer read other rows than 257 and 259")
	}
}

func TestSlicesInBfloat16KeepFloat32Masters(t *testing.T) {
	// The layout shards only matrices, which bfloat16 matmuls round in any case. One has slices of an odd size.
	m := imageModel("Flatten(), Dense(units = 3), Dense(units = 9), Dense(units = 6)", momentum)
	halved := layout{3, threeIn.mesh + `, slice_dtype = "bfloat16"`}
	var sent [2]int64
	var results [2]stretch
	for i, l := range []layout{threeIn, halved} {
		results[i] = each(t, m+multiplied, l, func(r runner) (stretch, error) {
			if r.rank == 0 {
				sent[i] = r.loaded[0].plan.SentBytes
			}
			return trainAndEvaluate(r)
		})
	}
	if !reflect.DeepEqual(results[0], results[1]) || sent[1] >= sent[0] {
		t.Errorf("sent %v bytes, want fewer in bfloat16 and the same results", sent)
	}
	if reflect.DeepEqual(each(t, m, threeIn, trainAndEvaluate), each(t, m, halved, trainAndEvaluate)) {
		t.Error("float32 matmuls read the weights unrounded")
	}
}

func TestStorageWithoutEffectIsRefused(t *testing.T) {
	_, err := Check(classifier(t, "Flatten()", "storage_dtype=bfloat16", "fprop_dtype=float32"))
	if err == nil || !strings.Contains(err.Error(), "storage_dtype: has no effect") {
		t.Errorf("got %v, want a refusal", err)
	}
}
