package learner

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cpu"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// A model adds a forward pass to a graph. feed returns an input, by position.
type model func(s *graph.Scope, feed func(shape ...int) graph.Tensor, step *Step)

// A rig runs learners on a model, without a task.
type rig struct {
	t       *testing.T
	session *device.Session
	program *device.Program
	step    int
}

func compile(m model, step Step) (*plan.Plan, error) {
	g, inputs := &ir.Graph{}, 0
	feed := func(shape ...int) graph.Tensor {
		inputs++
		return tensor(g.Add(ir.Input{Feature: string(rune(inputs - 1)), Shape: shape}))
	}
	var out Outcome
	on := step.EMADecay > 0 || step.EMASchedule != nil
	err := ir.Catch(func() {
		graph.Root(g, true).Within("", graph.Settings{Averaging: graph.Averaging{Trainable: on, Statistics: on}}, func(s *graph.Scope) {
			m(s, feed, &step)
			out = step.Minimize(s)
		})
	})
	if err != nil {
		return nil, err
	}
	return plan.Compile(g, []*ir.Node{node(out.Finite), node(out.Taken)}), nil
}

// learners builds a step from the arguments of each Learner.
func learners(t *testing.T, arguments ...string) (step Step) {
	t.Helper()
	for _, a := range arguments {
		step.Learners = append(step.Learners, *mustBuild[*Learner](t, "Learner("+a+")"))
	}
	return step
}

func newRig(t *testing.T, m model, step Step) *rig {
	t.Helper()
	p, err := compile(m, step)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, session: device.NewSession(cpu.New(kernel.Supported()[0], 1))}
	t.Cleanup(r.session.Close)
	if r.program, err = r.session.Load(p); err != nil {
		t.Fatal(err)
	}
	return r
}

// run makes a step on scalar inputs.
func (r *rig) run(inputs ...float32) (finite, taken bool) {
	r.t.Helper()
	out, err := r.program.Run(ir.Progress{Step: r.step}, func(name string) []float32 { return inputs[name[0]:][:1] })
	if err != nil {
		r.t.Fatal(err)
	}
	r.step++
	finite = out[0].Buffer.Read()[0] == 1
	return finite, finite && out[1].Buffer.Read()[0] == 1
}

// values are scalar variables, by path.
type values map[string]float64

func (r *rig) values() values {
	all := values{}
	for path, v := range r.session.Variables() {
		all[path] = float64(slices.Max(v.Buffer.Read()))
	}
	return all
}

// expect checks the variables that want names.
func (r *rig) expect(want values) {
	r.t.Helper()
	unwanted := cmpopts.IgnoreMapEntries(func(path string, _ float64) bool { _, ok := want[path]; return !ok })
	if diff := cmp.Diff(want, r.values(), unwanted, cmpopts.EquateApprox(1e-5, 1e-7)); diff != "" {
		r.t.Errorf("after step %d (-want +got):\n%s", r.step, diff)
	}
}
