// Package devices finds and opens the processors that this program can compute on.
package devices

import (
	"github.com/lingo/lingo/runtime/internal/device/cpu"
	"github.com/lingo/lingo/runtime/internal/usage"
)

const maxThreads = 1024

// CheckCPU refuses a number of threads, or a choice of kernels, that cannot be had.
func CheckCPU(threads int) error {
	if threads < 0 || threads > maxThreads {
		return usage.Errorf("--threads: got %d, want 1 to %d, or 0 for one on each core", threads, maxThreads)
	}
	if _, err := cpu.Kernels(); err != nil {
		return usage.Wrap(err)
	}
	return nil
}

// OpenCPU opens the CPU with that many threads; 0 means one for each core.
func OpenCPU(threads int) (*cpu.Device, error) {
	if err := CheckCPU(threads); err != nil {
		return nil, err
	}
	kernels, err := cpu.Kernels()
	if err != nil {
		return nil, err
	}
	return cpu.New(kernels, threads), nil
}

// CPUPeak measures the most float32 FLOPs a second that the CPU can do with that many threads.
func CPUPeak(threads int) (float64, error) {
	d, err := OpenCPU(threads)
	if err != nil {
		return 0, err
	}
	defer d.Close()
	return d.Peak(), nil
}

// CPUBandwidth measures the most bytes a second that so many threads can read from memory.
func CPUBandwidth(threads int) (float64, error) {
	d, err := OpenCPU(threads)
	if err != nil {
		return 0, err
	}
	defer d.Close()
	return d.Bandwidth()
}

// An Inventory is what this program can compute on.
type Inventory struct {
	CPU              string  `json:"cpu"`
	CPUFreeBytes     int64   `json:"cpu_free_bytes"`
	CPUPeakGFLOPS    float64 `json:"cpu_peak_gflops,omitempty"`    // left for CPUPeak to measure
	CPUBandwidthGBPS float64 `json:"cpu_bandwidth_gbps,omitempty"` // left for CPUBandwidth to measure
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

// List finds the CPU and the GPUs.
func List() (*Inventory, error) {
	d, err := OpenCPU(0)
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
