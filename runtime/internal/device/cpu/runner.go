package cpu

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
	"github.com/lingo/lingo/runtime/internal/device/world"
)

// A runner is a routine split into jobs.
type runner struct {
	device        *Device
	feeds, report []tensor
	launches      []launch
}

type launch struct {
	jobs    []job
	proceed []float32 // if set, a 0 in it ends the run
	shared  bool      // with other ranks, so it is made even after the run has ended
}

// Bind implements device.Device.
func (d *Device) Bind(routine device.Routine) (device.Runner, error) {
	if err := d.peers.Connect(routine, func(g world.Group) (world.Group, error) { return g, nil }); err != nil {
		return nil, err
	}
	r := &runner{device: d, feeds: hostTensors(routine.Feeds), report: hostTensors(routine.Report)}
	jobs, err := d.bindAll(routine.Launches)
	if err != nil {
		return nil, err
	}
	for i, l := range routine.Launches {
		bound := launch{jobs: jobs[i]}
		for _, j := range bound.jobs {
			d.threads.reserve(j.scratch)
		}
		switch l.Op.(type) {
		case ir.RequireFinite:
			bound.proceed = l.Out[0].Buffer.Read()
		case *ir.Collective, ir.Wait:
			bound.shared = true
		}
		r.launches = append(r.launches, bound)
	}
	return r, nil
}

// bindAll returns the jobs of each launch.
func (d *Device) bindAll(launches []device.Launch) ([][]job, error) {
	jobs := make([][]job, len(launches))
	for i := 0; i < len(launches); i++ {
		l := launches[i]
		if i+1 < len(launches) && launches[i+1].Epilogue && reportsBlocks(l) {
			jobs[i], jobs[i+1] = d.bindWithEpilogue(l, launches[i+1])
			i++
		} else if jobs[i] = d.bindTyped(l.Op, hostTensors(l.In), hostTensors(l.Out)); jobs[i] == nil {
			return nil, fmt.Errorf("the CPU has no kernel for %s", l.Op.Name())
		}
	}
	return jobs, nil
}

// Depth implements device.Device. A run has ended when Start returns, so nothing
// is gained by starting another.
func (*Device) Depth() int { return 1 }

// Collect implements device.Device.
func (d *Device) Collect() ([]float32, error) {
	report := d.report
	d.report = report[:0]
	return report, d.err
}

func (r *runner) Start(feeds [][]float32) error {
	for i, feed := range r.feeds {
		copy(feed.data, feeds[i][:len(feed.data)])
	}
	r.run()
	for _, scalar := range r.report {
		r.device.report = append(r.device.report, scalar.data[0])
	}
	return r.device.err
}

func (r *runner) run() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer kernel.FlushDenormals().Restore()
	d, ended := r.device, false
	d.stamps, d.saved = d.stamps[:0], d.saved[:0]
	d.stamp()
	for _, l := range r.launches {
		if d.err != nil {
			break
		}
		if ended && !l.shared {
			continue
		}
		for i := range l.jobs {
			d.threads.run(&l.jobs[i])
			d.poll()
		}
		if !ended {
			d.stamp()
			ended = slices.Contains(l.proceed, 0)
		}
	}
	for len(d.flights) > 0 { // only after a failure
		d.land(0)
	}
}

func (*runner) Free() {}
