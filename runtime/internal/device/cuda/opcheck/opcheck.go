// Package opcheck holds a device to the CPU's plain Go kernels, one op at a time.
//
// Each tensor has an allocation of its own, so that a strict driver sees an
// overrun. Each op runs twice over different rubbish, and must give the same
// bits both times and leave its inputs alone.
package opcheck

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cpu"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// A Case is an op, its inputs, and how near to the CPU's its results must be.
type Case struct {
	Name string // the op's, a slash, and what sets the case apart

	op      ir.Op
	in      []*operand
	within  tolerance
	over    []int // for the first results, the input that each overwrites
	offset  int   // of every tensor in its allocation
	updates bool  // as in device.Launch
	kernels kernels

	inTypes, outTypes types
	lastSlack         float64 // a further absolute error that only the last result may have
}

// A Result is the verdict on a case. Err is nil if it passed.
type Result struct {
	Name string
	Err  error
}

// Run checks cases on a device that it opens, and passes each result to each.
// A failure may leave a device unusable, so the next case gets a new one. The
// error says why the cases could not all be tried.
func Run(cases []Case, open func() (device.Device, error), each func(Result)) error {
	portable, err := kernel.Choose("go")
	if err != nil {
		return err
	}
	reference := cpu.New(portable, 0)
	defer reference.Close()
	for len(cases) > 0 {
		d, err := open()
		if err != nil {
			return err
		}
		for err == nil && len(cases) > 0 {
			err = cases[0].check(d, reference)
			each(Result{cases[0].Name, err})
			cases = cases[1:]
		}
		d.Close()
	}
	return nil
}

// rubbish fills the results before each of the two runs. A number shows where a
// NaN was due and nothing was written, and a NaN shows a result that was read.
var rubbish = [2]float32{-12345.678, float32(math.NaN())}

func (c Case) check(d, reference device.Device) error {
	s := newSource(c.Name, reference)
	operands := c.inTypes.round(c.in)
	in, err := s.values(operands)
	if err != nil {
		return err
	}
	want, err := s.apply(c.op, operands)
	if err != nil {
		return err
	}
	c.kernels.force(d)
	b, err := c.bind(d)
	if err != nil {
		return err
	}
	defer b.free()
	var got [len(rubbish)][][]float32
	for run := range got {
		if got[run], err = b.run(in, rubbish[run]); err != nil {
			return err
		}
	}
	var errs []error
	for i := range want {
		within := c.within
		if i == len(want)-1 {
			within.absolute += c.lastSlack
		}
		if err := within.compareAs(c.outTypes.of(i), got[0][i], want[i]); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", c.describe(i), err))
		} else if at := firstChange(got[0][i], got[1][i]); at >= 0 {
			errs = append(errs, fmt.Errorf("%s: element %d is %v in one run and %v in the next", c.describe(i), at, got[0][i][at], got[1][i][at]))
		}
	}
	return errors.Join(errs...)
}

// describe names a result for messages.
func (c Case) describe(result int) string {
	shape := c.op.Infer(shapes(c.in))[result]
	if op, ok := c.op.(*plan.Fused); ok {
		return fmt.Sprintf("result %d (%s) of shape %v", result, op.Steps[op.Results[result]].Func.Name(), shape)
	}
	return fmt.Sprintf("result %d of shape %v", result, shape)
}

// A binding is a case on a device.
type binding struct {
	Case
	device      device.Device
	routine     device.Routine
	runner      device.Runner
	allocations []device.Buffer
}

func (c Case) bind(d device.Device) (_ *binding, err error) {
	b := &binding{Case: c, device: d}
	defer func() {
		if err != nil {
			b.free()
		}
	}()
	in := shapes(c.in)
	l := device.Launch{Op: c.op, Updates: c.updates}
	if l.In, err = b.allocate(in, c.inTypes, 0); err != nil {
		return nil, err
	}
	if l.Out, err = b.allocate(c.op.Infer(in), c.outTypes, len(c.over)); err != nil {
		return nil, err
	}
	for _, input := range slices.Backward(c.over) {
		l.Out = slices.Insert(l.Out, 0, l.In[input])
	}
	b.routine.Launches = []device.Launch{l}
	if l.Out[0].Shape.Size() == 1 && l.Out[0].DType == ir.F32 {
		b.routine.Report = l.Out[:1]
	}
	runner, err := d.Bind(b.routine)
	if err != nil {
		return nil, err
	}
	b.runner = runner
	return b, nil
}

// allocate returns a tensor for each shape from the first on.
func (b *binding) allocate(shapes []ir.Shape, types types, first int) (tensors []device.Tensor, err error) {
	for i := first; i < len(shapes); i++ {
		end := b.offset + types.of(i).Words(shapes[i])
		buffer, err := b.device.Alloc(end)
		if err != nil {
			return nil, err
		}
		b.allocations = append(b.allocations, buffer)
		tensors = append(tensors, device.Tensor{Shape: shapes[i], Buffer: buffer.Slice(b.offset, end), DType: types.of(i)})
	}
	return tensors, nil
}

func (b *binding) free() {
	if b.runner != nil {
		b.runner.Free()
	}
	for _, buffer := range b.allocations {
		buffer.Free()
	}
}

// run returns the results for the given inputs.
func (b *binding) run(in [][]float32, rubbish float32) (results [][]float32, err error) {
	l := b.routine.Launches[0]
	for _, t := range l.Out {
		write(t, slices.Repeat([]float32{rubbish}, t.Shape.Size()))
	}
	for i, t := range l.In {
		write(t, in[i])
	}
	if err := b.runner.Start(nil); err != nil {
		return nil, err
	}
	report, err := b.device.Collect()
	if err != nil {
		return nil, err
	}
	report = slices.Clone(report)
	for _, t := range l.Out {
		results = append(results, slices.Clone(t.Values()))
	}
	if want := results[0][:len(b.routine.Report)]; len(report) != len(want) || firstChange(report, want) >= 0 {
		return nil, fmt.Errorf("the report is %v, want %v", report, want)
	}
	for i, t := range l.In {
		if at := firstChange(in[i], t.Values()); at >= 0 && !slices.Contains(b.over, i) {
			return nil, fmt.Errorf("element %d of input %d was overwritten", at, i)
		}
	}
	return results, nil
}
