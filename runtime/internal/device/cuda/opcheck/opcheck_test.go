package opcheck

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cpu"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

func openCPU() (device.Device, error) { return cpu.New(kernel.Supported()[0], 1), nil }

// mustPass runs the cases of each op as a subtest.
func mustPass(t *testing.T, cases []Case, open func() (device.Device, error)) {
	var ops []string
	byOp := map[string][]Case{}
	for _, c := range cases {
		op := c.op.Name()
		if byOp[op] == nil {
			ops = append(ops, op)
		}
		byOp[op] = append(byOp[op], c)
	}
	for _, op := range ops {
		t.Run(op, func(t *testing.T) {
			err := Run(byOp[op], open, func(r Result) {
				if r.Err != nil {
					t.Errorf("%s: %v", r.Name, r.Err)
				}
			})
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

// The assembly has other formulas and another order of sums than the reference,
// so it shows that a sound device can meet the tolerances.
func TestAssemblyPasses(t *testing.T) {
	mustPass(t, slices.DeleteFunc(Cases(), func(c Case) bool { return c.inTypes != nil || c.outTypes != nil }), openCPU)
}

// A faulty device spoils each run of the CPU.
type faulty struct {
	device.Device
	spoil func(run func(), in, out []float32)
}

type faultyRunner struct {
	device.Runner
	faulty
	launch device.Launch
}

func (f faulty) Bind(r device.Routine) (device.Runner, error) {
	runner, err := f.Device.Bind(r)
	return faultyRunner{runner, f, r.Launches[0]}, err
}

func (r faultyRunner) Start(feeds [][]float32) (err error) {
	r.spoil(func() { err = r.Runner.Start(feeds) }, r.launch.In[0].Buffer.Read(), r.launch.Out[0].Buffer.Read())
	return err
}

func TestFaultsAreFound(t *testing.T) {
	var cases table
	cases.add("", ir.MatMul{}, sumOf(33), normal(5, 33), normal(33, 7))
	runs := 0
	for _, c := range []struct {
		name, want string
		spoil      func(run func(), in, out []float32)
	}{
		{"nothing written", "element 0 is -12345.678", func(func(), []float32, []float32) {}},
		{"NaN", "element 34 is NaN", func(run func(), _, out []float32) { run(); out[34] = nan }},
		{"input changed", "element 3 of input 0", func(run func(), in, _ []float32) { run(); in[3]++ }},
		{"result read", "NaN in the next", func(run func(), _, out []float32) { old := out[0]; run(); out[0] += 0 * old }},
		{"order varies", "in the next", func(run func(), _, out []float32) {
			run()
			runs++
			out[0] = math.Float32frombits(math.Float32bits(out[0]) + uint32(runs))
		}},
		{"TF32", "on the CPU", func(run func(), in, _ []float32) {
			old := slices.Clone(in)
			for i, v := range in {
				in[i] = math.Float32frombits((math.Float32bits(v) + 1<<12) >> 13 << 13)
			}
			run()
			copy(in, old)
		}},
	} {
		var found error
		err := Run(cases, func() (device.Device, error) {
			d, err := openCPU()
			return faulty{d, c.spoil}, err
		}, func(r Result) { found = r.Err })
		if err != nil || found == nil || !strings.Contains(found.Error(), c.want) {
			t.Errorf("%s: got %v and %v, want a result with %q", c.name, err, found, c.want)
		}
	}
}

func TestRunReportsADeviceThatDoesNotOpen(t *testing.T) {
	want := errors.New("no card")
	err := Run(Cases(), func() (device.Device, error) { return nil, want }, func(r Result) { t.Errorf("%s was run", r.Name) })
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}
