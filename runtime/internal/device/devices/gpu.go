//go:build gpu

package devices

import (
	"fmt"
	"io"
	"time"

	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cuda"
	"github.com/lingo/lingo/runtime/internal/device/cuda/opcheck"
	"github.com/lingo/lingo/runtime/internal/device/world"
)

// GPUBuild reports whether this program was built with the tag gpu.
const GPUBuild = true

// OpenGPU opens the first card or, for one of several ranks, its own.
func OpenGPU(tf32 bool, w world.World, log io.Writer) (device.Device, error) {
	d, err := cuda.Open(cuda.Options{TF32: tf32, World: w, Log: log})
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (found *Inventory) addGPUs() error {
	system, err := cuda.Survey()
	found.Driver, found.NVRTC, found.CuBLAS = system.Driver, system.NVRTC, system.CuBLAS
	for _, card := range system.Cards {
		found.GPUs = append(found.GPUs, GPU{card.Index, card.Name, fmt.Sprintf("%d.%d", card.Major, card.Minor), card.TotalBytes, card.FreeBytes})
	}
	return err
}

var (
	checks      = isolated("SMALL", opcheck.Cases)
	largeChecks = isolated("LARGE", func() []opcheck.Case { return append(opcheck.Cases(), opcheck.LargeCases()...) })
)

func isolated(name string, cases func() []opcheck.Case) opcheck.Isolated {
	return opcheck.Isolated{Name: name, Cases: cases, Patience: time.Minute, Open: func() (device.Device, error) { return OpenGPU(false, nil, nil) }}
}

func init() {
	checks.Serve()
	largeChecks.Serve()
}

// CheckGPU runs every op on the GPU and on the CPU, in copies of this program, and gives each outcome to report.
func CheckGPU(large bool, report func(OpCheck)) error {
	chosen := checks
	if large {
		chosen = largeChecks
	}
	return chosen.Run(func(r opcheck.Result) {
		check := OpCheck{Name: r.Name}
		if r.Err != nil {
			check.Fault = r.Err.Error()
		}
		report(check)
	})
}
