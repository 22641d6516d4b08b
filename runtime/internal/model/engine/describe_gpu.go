package engine

import (
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

// A GPUCost is what a card does in a training step.
type GPUCost = kernel.Cost

// countOnGPU raises d's GPU cost to that of each training step, if the steps are planned for a GPU.
// It supposes a card that has every fast kernel.
func (d *Description) countOnGPU(tasks *multitask.Set, steps []*step) error {
	for _, s := range steps {
		if d.GPU == nil || s.mode != training {
			continue
		}
		cost, err := kernel.Count(s.plan, kernel.Launch{
			TF32: tasks.Root.Cluster.Worker.AllowTF32, Allows: kernel.AllowAll, Offers: func(kernel.Gemm) bool { return true },
		})
		if err != nil {
			return err
		}
		d.GPU.Launches, d.GPU.TrafficBytes = max(d.GPU.Launches, cost.Launches), max(d.GPU.TrafficBytes, cost.TrafficBytes)
	}
	return nil
}
