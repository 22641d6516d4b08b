package engine

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/model/engine/gradcheck"
	"github.com/lingo/lingo/runtime/layer"
	"github.com/lingo/lingo/runtime/task"
)

// Awkward is a layer that is hard on finite differences.
type Awkward struct {
	layer.Base `doc:"For tests."`
	Kind       string `param:"kind" doc:"Which one."`
}

func init() { registry.Register(Awkward{}) }

func (a *Awkward) Forward(_ *graph.Scope, x graph.Tensor) graph.Tensor {
	switch a.Kind {
	case "stopped":
		return x.Mul(x.StopGradient())
	case "log":
		return x.Log()
	case "root_of_zero":
		return x.Sub(x).Sqrt()
	}
	return x.Times(0).Plus(-1).Log()
}

// remarks returns "layer verdict: note" for each layer that is not plainly right.
func remarks(t *testing.T, tk task.Task, d device.Device) (all []string) {
	t.Helper()
	results, err := CheckGradients(t.Context(), tk, d)
	if err != nil {
		t.Fatal(err)
	}
	if last := results[len(results)-1]; last.Layer != "(loss)" || last.Allowed == 0 {
		t.Errorf("the last result is %+v, want a check of the loss", last)
	}
	for _, r := range results {
		if r.Verdict != gradcheck.Agree {
			all = append(all, r.Layer+" "+string(r.Verdict)+": "+r.Note)
		}
	}
	return all
}

func TestCheckGradients(t *testing.T) {
	for name, c := range map[string]struct {
		task task.Task
		want string // how the only remark begins
	}{
		"kinks and noise": {task: classifier(t, `Residual(layers = [Conv2D(filters = 2, kernel = 3, activation = "relu"), BatchNorm()], activation = "relu"),
			Sequential(layers = [MaxPool(), Dropout(), Flatten(), Dense(units = 9, activation = "relu"), BatchNorm()])`, "train.vn_std=0.1")},
		"text":          {task: languageModel(t, transformer+", LSTM(units = 12)", "tie_embedding=True")},
		"narrow domain": {task: classifier(t, `Flatten(), Dense(units = 4, activation = "sigmoid"), Awkward(kind = "log")`)},
		"stop_gradient": {classifier(t, `Flatten(), Awkward(kind = "stopped")`), "awkward_0 meant"},
		"quantization":  {classifier(t, `Flatten(), Dense(units = 9, qdomain = PassiveAsymQDomain())`), "dense_0 meant"},
	} {
		got := remarks(t, c.task, fastest(1))
		if len(got) > 1 || !strings.HasPrefix(strings.Join(got, ""), c.want) || c.want == "" && got != nil {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCheckGradientsOfWhatIsNotFinite(t *testing.T) {
	for kind, want := range map[string]string{
		"root_of_zero": "awkward_0 wrong: the derivative for the input is not finite",
		"undefined":    "awkward_0 unsure: its output is not finite on made-up inputs",
	} {
		if got := remarks(t, classifier(t, `Flatten(), Awkward(kind = "`+kind+`")`), fastest(1)); !slices.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", kind, got, want)
		}
	}
}

// A faultyDevice runs other ops than it is given.
type faultyDevice struct {
	device.Device
	plant func(ir.Op) ir.Op
}

func (d faultyDevice) Bind(r device.Routine) (device.Runner, error) {
	for i, l := range r.Launches {
		r.Launches[i].Op = d.plant(l.Op)
	}
	return d.Device.Bind(r)
}

func TestCheckGradientsFindsPlantedMistakes(t *testing.T) {
	for want, plant := range map[string]func(ir.Op) ir.Op{
		// The sigmoid is a near miss for the slope of GELU, which both modes use.
		"dense_0 wrong: both modes differ from finite differences for the input": func(op ir.Op) ir.Op {
			if fused, ok := op.(*plan.Fused); ok {
				for i, step := range fused.Steps {
					if step.Func == ir.GeluSlope {
						fused.Steps[i].Func = ir.Sigmoid
					}
				}
			}
			return op
		},
		"(loss) wrong: reverse mode differs from forward mode for the input": func(op ir.Op) ir.Op {
			if _, ok := op.(ir.CrossEntropyGrad); ok {
				return ir.CrossEntropyGrad{Smoothing: 0.1}
			}
			return op
		},
	} {
		tk := classifier(t, `Flatten(), Dense(units = 20, activation = "gelu"), LayerNorm()`)
		if got := remarks(t, tk, faultyDevice{fastest(1), plant}); !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

type fullDevice struct{ device.Device }

func (fullDevice) Available() int64 { return 100 }

func TestCheckGradientsRefusesWhatCannotFit(t *testing.T) {
	_, err := CheckGradients(t.Context(), classifier(t, "Flatten()"), fullDevice{fastest(1)})
	if _, ok := errors.AsType[*MemoryError](err); !ok {
		t.Errorf("got %v, want a MemoryError", err)
	}
}
