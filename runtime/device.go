package runtime

import (
	"cmp"
	"errors"

	"github.com/lingo/lingo/internal/nvidia"
	"github.com/lingo/lingo/internal/units"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/device/cpu"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/task"
)

// The values of [RunOptions.Device].
const (
	DeviceAuto = "auto" // what the config asks for, or else a GPU if one can be used
	DeviceCPU  = "cpu"
	DeviceCUDA = "cuda"
)

const gpusPerReplica = "cluster.worker.gpus_per_replica"

// AsksForGPU reports whether the config does. [RunOptions.Device] can overrule it.
func (e *Experiment) AsksForGPU() bool { return intAt(e.Params, gpusPerReplica) > 0 }

func (o RunOptions) auto() bool { return o.Device == "" || o.Device == DeviceAuto }

// openDevice opens the device that the options and the config choose. Only if
// neither asks for a GPU does the CPU take the place of one.
func (m *model) openDevice(t task.Task, opts RunOptions) (device.Device, error) {
	worker := t.TaskBase().Cluster.Worker
	if opts.Device != DeviceCPU {
		d, err := openGPU(worker.AllowTF32, opts.World)
		if err == nil {
			m.onGPU = true
			return d, nil
		}
		switch err = cmp.Or(opts.NoGPU, err); {
		case opts.Device == DeviceCUDA:
			return nil, usagef("--device cuda: %w", err)
		case worker.GPUsPerReplica > 0:
			return nil, worker.Errorf("gpus_per_replica", "asks for a GPU (--device cpu overrules it), but %v", err)
		case GPUBuild || nvidia.Present():
			logf(opts.Log, "warning: using the CPU (--device cpu silences this), since the GPU cannot be used: %v", err)
		}
	}
	if worker.AllowTF32 {
		logf(opts.Log, "the CPU ignores cluster.worker.allow_tf32, and computes in float32")
	}
	d, err := openCPU(opts.Threads)
	if err != nil {
		return nil, err
	}
	if opts.World != nil {
		d.Join(opts.World)
	}
	return d, nil
}

// openLikeDevices is openDevice for ranks, of which all must have a GPU or none.
func (m *model) openLikeDevices(t task.Task, opts RunOptions) (device.Device, error) {
	d, own := m.openDevice(t, opts)
	kind := "the CPU"
	if m.onGPU {
		kind = "a GPU"
	}
	kinds, err := coordinator.Coordinator{World: opts.World}.Gather([]byte(kind), own)
	if rank := coordinator.Dissenter(kinds); rank >= 0 {
		err = usagef("rank 0 would compute on %s, but rank %d on %s; choose one with --device", kinds[0], rank, kinds[rank])
	}
	if err != nil && own == nil {
		d.Close()
	}
	return d, err
}

func openCPU(threads int) (*cpu.Device, error) {
	kernels, err := cpu.Kernels()
	if err != nil {
		return nil, &UsageError{err}
	}
	return cpu.New(kernels, threads), nil
}

// startEngine gives m an engine for t, on the chosen device.
func (m *model) startEngine(t task.Task, opts RunOptions) error {
	d, err := m.openLikeDevices(t, opts)
	if err != nil {
		return err
	}
	name := d.Name()
	if opts.World == nil {
		m.engine, err = engine.New(t, d)
	} else {
		m.engine, err = engine.NewRank(t, d, opts.World)
	}
	short, ok := errors.AsType[*engine.MemoryError](err)
	switch {
	case !ok:
		return err
	case !m.onGPU:
		return t.TaskBase().Errorf("", "%v", short)
	}
	return t.TaskBase().Errorf("", "needs %s of GPU memory for %s, but %s is free on %s; %s; or stop what else uses the card, or use --device cpu",
		units.Scaled(short.Needed, "B"), short.Purpose, units.Scaled(short.Available, "B"), name, short.Advice)
}

// announce says which device was chosen, unless the user did that.
func (m *model) announce(verb string, opts RunOptions) {
	if opts.auto() {
		logf(opts.Log, "%s on %s", verb, m.engine.Device())
	}
}

// An Inventory is what this program can compute on.
type Inventory struct {
	CPU           string  `json:"cpu"`
	CPUFreeBytes  int64   `json:"cpu_free_bytes"`
	CPUPeakGFLOPS float64 `json:"cpu_peak_gflops,omitempty"` // left for [CPUPeak] to measure
	// The versions of what CUDA needs, as far as they were found.
	Driver string `json:"driver,omitempty"`
	NVRTC  string `json:"nvrtc,omitempty"`
	CuBLAS string `json:"cublas,omitempty"`
	GPUs   []GPU  `json:"gpus"`
	NoGPU  string `json:"no_gpu,omitempty"` // why none can be used
}

// A GPU is one card. A lone process uses the first, and the ranks of a machine one each.
type GPU struct {
	Index      int    `json:"index"`
	Name       string `json:"name"`
	Capability string `json:"compute_capability"`
	TotalBytes int64  `json:"total_bytes"`
	FreeBytes  int64  `json:"free_bytes"`
}

// Devices lists the CPU and the GPUs.
func Devices() (*Inventory, error) {
	d, err := openCPU(0)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	found := &Inventory{CPU: d.Name(), CPUFreeBytes: d.Available(), GPUs: []GPU{}}
	if err := found.addGPUs(); err != nil {
		found.NoGPU = err.Error()
	}
	return found, nil
}

// An OpCheck is the outcome of running one case of an op on the GPU and on the CPU.
type OpCheck struct {
	Name  string `json:"name"`
	Fault string `json:"fault,omitempty"` // empty if they agree
}

// CheckGPU runs every op on the GPU and on the CPU, and gives each outcome to
// report. large adds the sizes of real models. Its error is for a check that
// could not be made.
func CheckGPU(large bool, report func(OpCheck)) error { return checkGPU(large, report) }
