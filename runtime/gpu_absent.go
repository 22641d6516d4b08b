//go:build !gpu

package runtime

import (
	"errors"

	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/world"
)

// GPUBuild reports whether this program was built with the tag gpu.
const GPUBuild = false

var errNoGPUBuild = errors.New("this program was built without GPU support; build it with the tag gpu, as lingo's docs/gpu.md describes")

func openGPU(bool, world.World) (device.Device, error) { return nil, errNoGPUBuild }
func (*Inventory) addGPUs() error                      { return errNoGPUBuild }
func checkGPU(bool, func(OpCheck)) error               { return errNoGPUBuild }
