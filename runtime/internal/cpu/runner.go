package cpu

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/lingo/lingo/runtime/internal/cpu/kernel"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/ir"
)

// A runner is a routine cut into jobs.
type runner struct {
	device        *Device
	feeds, report []tensor
	launches      []launch
}

type launch struct {
	jobs    []job
	proceed []float32 // if set, a 0 in it ends the run
}

// Bind implements device.Device.
func (d *Device) Bind(routine device.Routine) (device.Runner, error) {
	r := &runner{device: d, feeds: hostTensors(routine.Feeds), report: hostTensors(routine.Report)}
	for _, l := range routine.Launches {
		out := hostTensors(l.Out)
		bound := launch{jobs: d.bind(l.Op, hostTensors(l.In), out)}
		if bound.jobs == nil {
			return nil, fmt.Errorf("the CPU has no kernel for %s", l.Op.Name())
		}
		for _, j := range bound.jobs {
			d.team.reserve(j.scratch)
		}
		if _, ok := l.Op.(ir.RequireFinite); ok {
			bound.proceed = out[0].data
		}
		r.launches = append(r.launches, bound)
	}
	return r, nil
}

// Depth implements device.Device. A run has ended when Start returns, so nothing
// is gained by starting another.
func (*Device) Depth() int { return 1 }

// Collect implements device.Device.
func (d *Device) Collect() ([]float32, error) {
	report := d.report
	d.report = report[:0]
	return report, nil
}

func (r *runner) Start(feeds [][]float32) error {
	for i, feed := range r.feeds {
		copy(feed.data, feeds[i][:len(feed.data)])
	}
	r.run()
	for _, scalar := range r.report {
		r.device.report = append(r.device.report, scalar.data[0])
	}
	return nil
}

func (r *runner) run() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer kernel.FlushDenormals().Restore()
	r.device.stamps = r.device.stamps[:0]
	r.device.stamp()
	for _, l := range r.launches {
		for i := range l.jobs {
			r.device.team.run(&l.jobs[i])
		}
		r.device.stamp()
		if slices.Contains(l.proceed, 0) {
			return
		}
	}
}

func (*runner) Free() {}
