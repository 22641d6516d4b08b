//go:build gpu

package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"

	"gorgonia.org/cu"

	"github.com/lingo/lingo/runtime/internal/device/cuda/cublas"
	"github.com/lingo/lingo/runtime/internal/device/cuda/dl"
	"github.com/lingo/lingo/runtime/internal/device/cuda/nvrtc"
)

const (
	oldestDriver       = 12000 // as cu.Version counts: CUDA 12.0
	oldestCard         = 70    // compute capability 7.0
	oldestCardOfCUDA13 = 75
)

// A Card is a GPU.
type Card struct {
	Index                 int
	Name                  string
	Major, Minor          int // its compute capability
	TotalBytes, FreeBytes int64
}

func (c Card) capability() int { return 10*c.Major + c.Minor }

// A System is what a machine has of CUDA.
type System struct {
	Driver, NVRTC, CuBLAS string // versions
	Cards                 []Card
}

// Survey describes the machine. If no card can be used, the error says why, and
// the System holds what was found.
func Survey() (System, error) {
	system := System{Driver: driverVersion()}
	count, err := countCards()
	if err != nil {
		return system, err
	}
	var refusal error
	for index := range count {
		card, err := describeCard(index)
		if err != nil {
			return system, err
		}
		var libs libraries
		if card.FreeBytes, err = freeBytesOf(index); err == nil {
			libs, err = loadLibraries(card)
		}
		system.Cards, refusal = append(system.Cards, card), cmp.Or(refusal, err)
		if err == nil && system.NVRTC == "" {
			system.NVRTC, system.CuBLAS = libs.compiler.Version(), libs.blas.Version
		}
	}
	if system.NVRTC == "" {
		return system, refusal
	}
	return system, nil
}

// driverVersion returns the newest version of CUDA that the driver serves.
func driverVersion() string {
	version := cu.Version()
	return fmt.Sprintf("%d.%d", version/1000, version%1000/10)
}

// countCards fails unless there is a card, and a driver that will do.
func countCards() (int, error) {
	if cu.Version() < oldestDriver {
		return 0, fmt.Errorf("the NVIDIA driver is too old: it serves CUDA %s, and CUDA 12 is needed; install driver 525 or later", driverVersion())
	}
	count, err := cu.NumDevices()
	if err != nil {
		return 0, fmt.Errorf("counting the GPUs: %w", err)
	}
	if count == 0 {
		return 0, errors.New("the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES")
	}
	return count, nil
}

// describeCard leaves out FreeBytes, which takes a context to learn.
func describeCard(index int) (Card, error) {
	card := Card{Index: index}
	handle, err := cu.GetDevice(index)
	if err == nil {
		var errs [4]error
		card.Name, errs[0] = handle.Name()
		card.Major, errs[1] = handle.Attribute(cu.ComputeCapabilityMajor)
		card.Minor, errs[2] = handle.Attribute(cu.ComputeCapabilityMinor)
		card.TotalBytes, errs[3] = handle.TotalMem()
		err = cmp.Or(errs[:]...)
	}
	return card, while(fmt.Sprint("asking about GPU ", index), err)
}

func freeBytesOf(index int) (int64, error) {
	c, err := retainContext(index)
	if err != nil {
		return 0, err
	}
	free, err := c.freeBytes()
	return free, errors.Join(err, c.release())
}

type libraries struct {
	compiler *nvrtc.Compiler
	blas     *cublas.Library
}

func loadLibraries(card Card) (libraries, error) {
	if card.capability() < oldestCard {
		return libraries{}, fmt.Errorf("GPU %d (%s) is too old: it has compute capability %d.%d, and 7.0 is needed; use a newer card, or --device cpu",
			card.Index, card.Name, card.Major, card.Minor)
	}
	// A driver serves every release of its own major version, and of earlier ones.
	majors := []int{12}
	if cu.Version() >= 13000 && card.capability() >= oldestCardOfCUDA13 {
		majors = []int{13, 12}
	}
	compiler, err := nvrtc.Load(dl.Folders(), majors, card.capability())
	if err != nil {
		return libraries{}, err
	}
	blas, err := cublas.Load(dl.Folders(), majors)
	return libraries{compiler, blas}, err
}

// A context is a hold on a card's primary context, the one that cuBLAS uses too.
type context struct {
	card    cu.Device
	primary cu.CUContext
}

func retainContext(index int) (context, error) {
	card, err := cu.GetDevice(index)
	if err != nil {
		return context{}, fmt.Errorf("finding GPU %d: %w", index, err)
	}
	primary, err := card.RetainPrimaryCtx()
	if err != nil {
		return context{}, fmt.Errorf("cannot use GPU %d: %w; see in nvidia-smi whether other programs fill it or hold it", index, err)
	}
	return context{card, primary}, nil
}

func (c context) release() error { return c.card.ReleasePrimaryCtx() }

// within calls f with the context current. That is a property of a thread, and a
// goroutine may be on another one each time.
func (c context) within(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cu.SetCurrentContext(c.primary); err != nil {
		return while("entering the GPU's context", err)
	}
	return f()
}

func (c context) freeBytes() (free int64, err error) {
	err = c.within(func() error {
		free, _, err = cu.MemInfo()
		return while("asking for the GPU's free memory", err)
	})
	return free, err
}

// while says what was being done, if it failed.
func while(doing string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", doing, err)
	}
	return nil
}
