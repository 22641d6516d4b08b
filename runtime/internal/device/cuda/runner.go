//go:build gpu

package cuda

import (
	"errors"
	"slices"
	"time"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

// A runner is a routine recorded as graphs, which ends by gathering the report
// at the start of the scratch.
type runner struct {
	device  *Device
	feeds   feedLayout
	stages  []stage
	scratch *scratch // nil once freed
	report  int      // floats
	marks   int      // 0 unless its launches are timed
}

// A stage is a graph, or else the start of a collective or the wait for one.
type stage struct {
	graph    graph
	exchange kernel.Command
}

// Bind implements device.Device.
func (d *Device) Bind(routine device.Routine) (device.Runner, error) {
	// Pinned memory can be replaced only while no copy uses it.
	if err := d.do(d.drain); err != nil {
		return nil, err
	}
	r := &runner{device: d, feeds: layOutFeeds(routine.Feeds), report: len(routine.Report)}
	if d.stopwatch.on {
		r.marks = len(routine.Launches) + 1
	}
	err := d.context.within(func() error {
		_, scratchSize, err := d.lower(routine, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(d.growStaging(r.feeds.size), d.journal.grow(r.report), d.keepTimers(r.marks)); err != nil {
			return err
		}
		if err := d.connect(routine); err != nil {
			return err
		}
		if r.scratch, err = d.holdScratch(scratchSize); err != nil {
			return err
		}
		if err := r.compile(routine); err != nil {
			return errors.Join(err, r.destroyGraphs(), d.dropScratch(r.scratch))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// lower returns the commands of a routine, and how many floats of scratch they need.
func (d *Device) lower(routine device.Routine, scratch kernel.Pointer) (commands []kernel.Command, size int, err error) {
	mark := func(i int) {
		if d.stopwatch.on {
			commands = append(commands, kernel.Mark(i))
		}
	}
	mark(0)
	for i, l := range routine.Launches {
		d.kernels.noteBfloat16(l)
		work, err := kernel.Lower(kernel.Launch{
			Op: l.Op, In: addressed(l.In), Out: addressed(l.Out), Updates: l.Updates, Halted: d.halted, Scratch: scratch,
			Offers: d.blas.Offers, TF32: d.kernels.tf32, Allows: d.kernels.allows,
		})
		if err != nil {
			return nil, 0, err
		}
		commands, size = append(commands, work.Commands...), max(size, work.Scratch)
		mark(i + 1)
	}
	var scalars []kernel.Pointer
	for _, t := range addressed(routine.Report) {
		scalars = append(scalars, t.At)
	}
	return append(commands, kernel.Report(scalars, scratch)...), max(size, len(scalars)), nil
}

func addressed(tensors []device.Tensor) []kernel.Tensor {
	result := make([]kernel.Tensor, len(tensors))
	for i, t := range tensors {
		result[i] = kernel.Tensor{Shape: t.Shape, At: t.Buffer.(*buffer).at, DType: t.DType}
	}
	return result
}

func isExchange(c kernel.Command) bool {
	switch c.(type) {
	case kernel.Start, kernel.Wait:
		return true
	}
	return false
}

func (r *runner) compile(routine device.Routine) error {
	commands, _, err := r.device.lower(routine, r.scratch.at)
	if err != nil {
		return err
	}
	functions, err := r.device.modules.functions(commands)
	if err != nil {
		return err
	}
	for len(commands) > 0 {
		var s stage
		n := slices.IndexFunc(commands, isExchange)
		if n < 0 {
			n = len(commands)
		}
		if n == 0 {
			s.exchange, n = commands[0], 1
		} else if s.graph, err = r.device.graphOf(commands[:n], functions); err != nil {
			return err
		}
		r.stages, commands, functions = append(r.stages, s), commands[n:], functions[n:]
	}
	return nil
}

func (d *Device) graphOf(commands []kernel.Command, functions []cu.Function) (graph, error) {
	return capture(d.stream, func() (err error) {
		for i := 0; i < len(commands) && err == nil; i++ {
			switch command := commands[i].(type) {
			case kernel.Call:
				err = d.call(functions[i], command)
			case kernel.Gemm:
				err = d.blas.Gemm(command)
				d.stopwatch.bfloat16 = d.stopwatch.bfloat16 || command.Bfloat16
			case kernel.Mark:
				err = d.stopwatch.timers[command].capture(d.stream)
			}
		}
		return err
	})
}

func (d *Device) call(f cu.Function, c kernel.Call) error {
	args := make([]unsafe.Pointer, len(c.Args))
	for i := range c.Args {
		args[i] = unsafe.Pointer(&c.Args[i])
	}
	err := f.Launch(c.Grid[0], c.Grid[1], c.Grid[2], c.Block[0], c.Block[1], c.Block[2], c.Shared, d.stream, args)
	return while("launching "+c.Kernel, err)
}

func (r *runner) Start(feeds [][]float32) error {
	d := r.device
	return d.do(func() error {
		began := time.Now()
		if err := d.feed(&r.feeds, feeds); err != nil {
			return err
		}
		for _, s := range r.stages {
			if err := d.enqueue(s); err != nil {
				return err
			}
		}
		if err := d.record(r.scratch.at, r.report); err != nil || r.marks == 0 {
			return err
		}
		return d.stamp(began, r.marks)
	})
}

func (d *Device) enqueue(s stage) error {
	switch exchange := s.exchange.(type) {
	case kernel.Start:
		return d.exchanger.start(exchange, d.stream)
	case kernel.Wait:
		return d.exchanger.wait(exchange, d.stream)
	}
	return s.graph.launch(d.stream)
}

func (r *runner) destroyGraphs() (err error) {
	for _, s := range r.stages {
		if s.exchange == nil {
			err = errors.Join(err, s.graph.destroy())
		}
	}
	return err
}

func (r *runner) Free() {
	if r.scratch != nil {
		r.device.release(r.destroyGraphs, func() error { return r.device.dropScratch(r.scratch) })
		r.scratch = nil
	}
}
