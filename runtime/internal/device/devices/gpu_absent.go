//go:build !gpu

package devices

import (
	"errors"
	"io"

	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/world"
)

// GPUBuild reports whether this program was built with the tag gpu.
const GPUBuild = false

var errNoGPUBuild = errors.New("this program was built without GPU support; build it with the tag gpu, as lingo's docs/gpu.md describes")

// OpenGPU fails.
func OpenGPU(bool, world.World, io.Writer) (device.Device, error) { return nil, errNoGPUBuild }

// CheckGPU fails.
func CheckGPU(bool, func(OpCheck)) error { return errNoGPUBuild }

func (*Inventory) addGPUs() error { return errNoGPUBuild }
