//go:build gpu

package nvrtc

import (
	"flag"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	_ "github.com/lingo/lingo/runtime/internal/classes/inputs"
	_ "github.com/lingo/lingo/runtime/internal/classes/layers"
	_ "github.com/lingo/lingo/runtime/internal/classes/script"
	_ "github.com/lingo/lingo/runtime/internal/classes/tasks"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
	"github.com/lingo/lingo/runtime/internal/device/cuda/opcheck"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/task"
	"github.com/lingo/lingo/starlark"
)

// compileStrictly returns a cubin, and what NVRTC has to say about its source, spilled registers included.
func compileStrictly(t *testing.T, c *Compiler, source kernel.Source) (image []byte, log string) {
	t.Helper()
	options := append(slices.Clone(c.options), "--ptxas-options=--warn-on-spills")
	image, log, err := c.library.compile(c.files(source), options, false)
	if err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	mustBeCubin(t, image)
	return image, log
}

var wide = flag.Bool("wide", false, "also compile the kernels of the other experiments and of the validation kit, which takes minutes")

func TestKernelsCompileCleanly(t *testing.T) {
	r := newRecorder()
	r.bindEveryFunc(t)
	r.bindNorms(t)
	for _, name := range []string{"lenet5", "ptb_small", "llama_tiny"} {
		r.bindExperiment(t, "experiments/"+name, starlark.Options{})
	}
	r.bindExperiment(t, "bench/experiments/gpt2_timed", starlark.Options{Args: narrowGPT2})
	// TestFastKernelsUseTensorCores compiles the others, in their variants.
	plain := slices.DeleteFunc(kernel.Sources(), func(s kernel.Source) bool { return strings.HasSuffix(s.Name, "_mma.cu") })
	mustCompileCleanly(t, append(plain, Join(r.sorted(true))))
}

// narrowGPT2 has all the layers, and so launches with as many parameters as a kernel can take.
var narrowGPT2 = []string{"dim=64", "heads=1", "context=64", "vocab_size=259"}

func TestAWideSweepCompilesCleanly(t *testing.T) {
	if !*wide {
		t.Skip("needs -wide")
	}
	r := newRecorder()
	for _, name := range []string{"quickstart", "quickstart_focal", "lenet5_wide", "ptb_medium", "ptb_large", "gpt_tiny"} {
		r.bindExperiment(t, "experiments/"+name, starlark.Options{})
	}
	r.bindExperiment(t, "bench/experiments/gpt2_timed", starlark.Options{Args: append([]string{"rank=8"}, narrowGPT2...)})
	r.bindExperiment(t, "bench/experiments/resnet_timed", starlark.Options{Args: []string{"width=64"}, Sets: []string{"storage_dtype=bfloat16"}})
	for _, source := range opcheck.Sources(append(opcheck.Cases(), opcheck.LargeCases()...)) {
		r.sources[source] = true
	}
	sources := r.sorted(false)
	t.Logf("%d generated kernels, and %d other sources", len(r.sorted(true)), len(sources))
	for some := range slices.Chunk(r.sorted(true), 50) {
		sources = append(sources, Join(some))
	}
	mustCompileCleanly(t, sources)
}

func mustCompileCleanly(t *testing.T, sources []kernel.Source) {
	for arch, c := range map[string]*Compiler{"sm_80": load(t, 80), "sm_90": load(t, 90)} {
		for _, source := range sources {
			t.Run(arch+"/"+source.Name, func(t *testing.T) {
				t.Parallel()
				if _, log := compileStrictly(t, c, source); log != "" {
					macros, _, _ := strings.Cut(source.Text, "#line 1")
					t.Errorf("%s\n%.300s", log, macros)
				}
			})
		}
	}
}

func TestFaultsAreNoticed(t *testing.T) {
	for want, text := range map[string]string{
		"never referenced": `extern "C" __global__ void f() { int unused; }`,
		// 2048 threads on a multiprocessor leave 32 registers to each.
		"spill": `extern "C" __global__ void __launch_bounds__(1024, 2) f(volatile float *x) {
			float held[64];
			#pragma unroll
			for (int i = 0; i < 64; i++) held[i] = x[i];
			#pragma unroll
			for (int i = 0; i < 64; i++) x[i] = held[63 - i];
		}`,
	} {
		if _, log := compileStrictly(t, load(t, 80), kernel.Source{Name: "planted.cu", Text: text}); !strings.Contains(log, want) {
			t.Errorf("got the log %q, want %q in it", log, want)
		}
	}
}

// A recorder is a card that runs nothing, and keeps the sources of its kernels.
type recorder struct {
	sources map[kernel.Source]bool
	last    address // that it has allocated
}

func newRecorder() *recorder { return &recorder{sources: map[kernel.Source]bool{}} }

// sorted returns the sources that are generated, or the others.
func (r *recorder) sorted(generated bool) []kernel.Source {
	all := slices.SortedFunc(maps.Keys(r.sources), func(a, b kernel.Source) int { return strings.Compare(a.Text, b.Text) })
	return slices.DeleteFunc(all, func(s kernel.Source) bool { return s.Generated != generated })
}

// bindEveryFunc applies each function, a literal and a transpose to whole, ragged and broadcast operands.
func (r *recorder) bindEveryFunc(t *testing.T) {
	for _, shapes := range [][2]ir.Shape{{{8, 64}, {8, 64}}, {{7, 9}, {7, 9}}, {{8, 64}, {64}}, {{3, 5, 7}, {3, 1, 7}}} {
		g := &ir.Graph{}
		x, y := g.Add(ir.Input{Feature: "x", Shape: shapes[0]}), g.Add(ir.Input{Feature: "y", Shape: shapes[1]})
		for f := range ir.NumFuncs {
			x = f.Of([]*ir.Node{x, y, g.Const(math.Inf(-1))}[:f.Arity()]...)
		}
		x = ir.Add.Of(x, g.Add(&ir.Literal{Shape: y.Shape, Values: make([]float32, y.Shape.Size())}))
		turned := x.Reshape(x.Shape.Padded(3)).Transpose(2, 1, 0)
		program, err := device.NewSession(r).Load(plan.Compile(g, []*ir.Node{turned}))
		must(t, err)
		must(t, program.Start(ir.Progress{}, func(string) []float32 { return nil }))
	}
}

// bindNorms takes a layer norm forward and backward, on rows up to the longest that a block holds in its registers.
func (r *recorder) bindNorms(t *testing.T) {
	for _, n := range []int{768, 4096, 4099, plan.MaxRowFold} {
		g := &ir.Graph{}
		given := func(shape ...int) *ir.Node { return g.Add(ir.Input{Shape: shape}) }
		x, scale, bias := ir.Add.Of(given(2048, n), given(2048, n)), given(n), given(n)
		y := ir.Add.Of(ir.Mul.Of(ir.Apply(ir.Normalize{Center: true, Epsilon: 1e-5}, x), scale), bias)
		dy := ir.Apply(ir.MatMul{Precision: ir.Bfloat16}, y.Cast(ir.BF16), given(n, n))
		grads := ir.Cotangents([]*ir.Node{y, x}, []*ir.Node{dy, given(2048, n)}, []*ir.Node{x, scale, bias})
		program, err := device.NewSession(r).Load(plan.Compile(g, append(grads, grads[0].ReduceTo(ir.Add, ir.Shape{1, n}))))
		must(t, err)
		must(t, program.Start(ir.Progress{}, func(string) []float32 { return nil }))
	}
}

// bindExperiment takes a step on each split of an experiment in the repository.
func (r *recorder) bindExperiment(t *testing.T, name string, opts starlark.Options) {
	config, err := starlark.Load(filepath.Join("../../../../..", name+".star"), opts)
	must(t, err)
	built, err := registry.Build[task.Task](params.Inherit(config.Params, task.RootDefaults(config.Params)))
	must(t, err)
	e, err := engine.New(built, r)
	must(t, err)
	defer e.Close()
	for split, in := range built.TaskBase().Input {
		var b input.Batch
		layout := in.Layouts(built.InputLimits())[0]
		if b.Resize(layout, layout[0].Shape[0]); split == task.TrainSplit {
			err = e.Start(&b, engine.Progress{})
		} else {
			_, err = e.Eval(&b, engine.Progress{})
		}
		if err != nil {
			t.Fatalf("%s, %s: %v", name, split, err)
		}
	}
}

func (r *recorder) Bind(routine device.Routine) (device.Runner, error) {
	addressed := func(tensors []device.Tensor) (result []kernel.Tensor) {
		for _, t := range tensors {
			result = append(result, kernel.Tensor{Shape: t.Shape, At: kernel.Pointer(t.Buffer.(address)), DType: t.DType})
		}
		return result
	}
	for _, l := range routine.Launches {
		work, err := kernel.Lower(kernel.Launch{Op: l.Op, In: addressed(l.In), Out: addressed(l.Out), Updates: l.Updates, Allows: kernel.AllowAll})
		if err != nil {
			return nil, err
		}
		for _, command := range work.Commands {
			if call, ok := command.(kernel.Call); ok {
				r.sources[call.Source] = true
			}
		}
	}
	return r, nil
}

func (*recorder) Name() string                { return "recorder" }
func (*recorder) UUID() string                { return "" }
func (*recorder) Available() int64            { return math.MaxInt64 }
func (*recorder) Depth() int                  { return 1 }
func (*recorder) Collect() ([]float32, error) { return make([]float32, 64), nil }
func (*recorder) Close()                      {}
func (*recorder) Start([][]float32) error     { return nil }
func (*recorder) Free()                       {}

func (r *recorder) Alloc(int) (device.Buffer, error) {
	r.last += 1 << 40
	return r.last, nil
}

// An address is a buffer with no memory behind it.
type address kernel.Pointer

func (a address) Slice(from, _ int) device.Buffer { return address(kernel.Pointer(a).Plus(from)) }
func (address) Write([]float32)                   {}
func (address) Read() []float32                   { return nil }
func (address) Free()                             {}
