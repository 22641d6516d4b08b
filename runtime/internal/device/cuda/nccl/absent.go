//go:build gpu && !nccl

package nccl

import (
	"errors"
	"unsafe"

	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
	"github.com/lingo/lingo/runtime/internal/device/world"
)

var errAbsent = errors.New("this program was built without NCCL, which connects GPUs; install it, and build again as lingo's docs/gpu.md describes")

// A Library cannot be had in this build.
type Library struct{}

// A Communicator cannot be had in this build.
type Communicator struct{}

// Load fails.
func Load([]string) (*Library, error) { return nil, errAbsent }

// Connect fails.
func (*Library) Connect(world.Group) (*Communicator, error) { return nil, errAbsent }

// Start fails.
func (*Communicator) Start(kernel.Start, unsafe.Pointer) error { return errAbsent }

// Err fails.
func (*Communicator) Err() error { return errAbsent }

// Close fails.
func (*Communicator) Close(bool) error { return errAbsent }
