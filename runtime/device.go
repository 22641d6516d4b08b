package runtime

import (
	"time"

	"github.com/lingo/lingo/runtime/internal/device/devices"
	"github.com/lingo/lingo/runtime/internal/device/world"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/run"
)

// The values of [RunOptions.Device].
const (
	DeviceAuto = model.DeviceAuto // what the config asks for, or else a GPU if one can be used
	DeviceCPU  = model.DeviceCPU
	DeviceCUDA = model.DeviceCUDA
)

// GPUBuild and MPIBuild report whether this program was built with the tags gpu and mpi.
const (
	GPUBuild = devices.GPUBuild
	MPIBuild = world.MPI
)

type (
	// An Inventory is what this program can compute on.
	Inventory = devices.Inventory
	// A GPU is one card. A lone process uses the first, and the ranks of a machine one each.
	GPU = devices.GPU
	// An OpCheck is the outcome of running one case of an op on the GPU and on the CPU.
	OpCheck = devices.OpCheck
	// A World is one rank's link to the others of a run. See [Join].
	World = world.World
	// A Rank is one of the processes that mpirun or srun started together. It has
	// the World and the Threads for [RunOptions], and must Leave.
	Rank = run.Rank
)

// Devices lists the CPU and the GPUs.
func Devices() (*Inventory, error) { return devices.List() }

// CPUPeak measures the most float32 FLOPs a second that the CPU can do with that
// many threads; 0 means one for each core.
func CPUPeak(threads int) (float64, error) { return devices.CPUPeak(threads) }

// CPUBandwidth measures the most bytes a second that so many threads can read from memory.
func CPUBandwidth(threads int) (float64, error) { return devices.CPUBandwidth(threads) }

// CheckGPU runs every op on the GPU and on the CPU, and gives each outcome to
// report. large adds the sizes of real models. Its error is for a check that
// could not be made.
func CheckGPU(large bool, report func(OpCheck)) error { return devices.CheckGPU(large, report) }

// AsksForGPU reports whether the config does. [RunOptions.Device] can overrule it.
func (e *Experiment) AsksForGPU() bool { return e.config().AsksForGPU() }

// Hosts returns the target of each worker, which is "" for this machine.
func (e *Experiment) Hosts() ([]string, error) {
	return withModel(e, func(m *model.Model) ([]string, error) { return m.Hosts(), nil })
}

// Distributed reports whether training needs other processes than this one.
func (e *Experiment) Distributed() bool { return e.config().Distributed() }

// CheckRanks refuses a number of processes that is not the config's.
func (e *Experiment) CheckRanks(started int) error { return run.CheckRanks(e.config(), started) }

// Join connects this process with the others, which only an [MPIBuild] can do.
// It may be called once, and [Rank.Leave] must follow.
func Join() (*Rank, error) { return run.Join() }

// Patience returns how long a rank that has failed waits for the others. Rank 0
// gives up first, so that an error which many have is told once.
func Patience(rank int) time.Duration { return run.Patience(rank) }
