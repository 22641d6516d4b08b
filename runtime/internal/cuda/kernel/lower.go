package kernel

import (
	"errors"
	"fmt"

	"github.com/lingo/lingo/runtime/internal/ir"
)

var errNoKernel = errors.New("there is no CUDA kernel for it")

// Lower returns the work that carries a launch out. It fails if the op has no
// kernel, or if the shapes are beyond what a GPU can launch.
func Lower(l Launch) (Work, error) {
	var w Work
	if err := ir.Catch(func() { w = lower(l) }); err != nil {
		return Work{}, fmt.Errorf("cannot run %s on a GPU: %w", l.Op.Name(), err)
	}
	return w, nil
}

// lower and all that it calls give up with ir.Failf.
func lower(l Launch) Work {
	switch l.Op.(type) {
	}
	panic(ir.Failure{Err: errNoKernel})
}
