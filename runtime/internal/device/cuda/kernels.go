//go:build gpu

package cuda

import (
	"io"
	"os"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cuda/cache"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
	"github.com/lingo/lingo/runtime/internal/device/cuda/proof"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// kernels is how a device chooses between fast kernels and plain ones.
type kernels struct {
	chooser *proof.Chooser
	allows  func(kernel.Fast) bool // as in kernel.Launch, and so is tf32
	tf32    bool

	card          Card
	log           io.Writer
	notedBfloat16 bool
}

func newKernels(card Card, libs libraries, o Options) (kernels, error) {
	// The driver's API gives only the version of CUDA that it serves, and not its own.
	release, _ := os.ReadFile("/proc/driver/nvidia/version")
	chooser, err := proof.NewChooser(proof.Card{
		Name: card.Name, Capability: card.capability(),
		Software: strings.Join([]string{driverVersion(), string(release), libs.compiler.Version(), libs.blas.Version}, " "),
		Try:      func(f kernel.Fast) (string, error) { return try(card.Index, f) },
	}, cache.User("verdicts"), o.Log)
	if err != nil {
		return kernels{}, err
	}
	if o.TF32 && !card.hasTensorCores() {
		usage.Logf(o.Log, "note: TF32 needs compute capability 8.0, and %s has %d.%d; computing in float32", card.Name, card.Major, card.Minor)
	}
	return kernels{chooser: chooser, allows: chooser.Allows, tf32: o.TF32 && card.hasTensorCores(), card: card, log: o.Log}, nil
}

// hasTensorCores reports whether it has those for bfloat16 and TF32.
func (c Card) hasTensorCores() bool { return c.Major >= 8 }

// noteBfloat16 says once that a card has no instructions for a matmul in bfloat16.
func (k *kernels) noteBfloat16(l device.Launch) {
	if op, ok := l.Op.(ir.MatMulOp); ok && op.OperandPrecision() == ir.Bfloat16 && !k.card.hasTensorCores() && !k.notedBfloat16 {
		k.notedBfloat16 = true
		usage.Logf(k.log, "note: tensor cores for bfloat16 need compute capability 8.0, and %s has %d.%d; bfloat16 is emulated, and no faster than float32",
			k.card.Name, k.card.Major, k.card.Minor)
	}
}

// KeepKernels implements device.KernelChooser.
func (d *Device) KeepKernels(kept device.Kernels) { d.kernels.chooser.KeepKernels(kept) }

// Kernels implements device.KernelChooser.
func (d *Device) Kernels() device.Kernels { return d.kernels.chooser.Kernels() }

// ForceKernels implements proof.Device.
func (d *Device) ForceKernels(allows func(kernel.Fast) bool, tf32 bool) {
	d.kernels.tf32 = tf32
	d.kernels.allows = func(f kernel.Fast) bool { return allows != nil && d.card.capability() >= f.Capability && allows(f) }
}
