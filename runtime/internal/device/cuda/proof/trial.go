package proof

import (
	"fmt"
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

// A Device is one whose choice of kernels can be forced.
type Device interface {
	device.Device
	// ForceKernels gives later routines this kernel.Launch.Allows and TF32, with no proof.
	// A card still uses no kernel that it lacks the instructions for.
	ForceKernels(allows func(kernel.Fast) bool, tf32 bool)
}

// Try is a Card.Try on a device that is used for nothing else.
func Try(d Device, f kernel.Fast) (fault string, err error) {
	var want [][]float32
	for _, trial := range f.Trials() {
		in := inputsOf(trial, want)
		d.ForceKernels(nil, true)
		if want, err = run(d, trial, in); err != nil {
			return "", fmt.Errorf("with the plain kernel: %w", err)
		}
		reached := false
		d.ForceKernels(func(other kernel.Fast) bool {
			reached = reached || other.Name == f.Name
			return other.Name == f.Name
		}, true)
		got, err := run(d, trial, in)
		if err != nil {
			return fmt.Sprintf("in %s, %v", trial.Op.Name(), err), nil
		}
		if !reached {
			return "", fmt.Errorf("its trial of %s does not reach it", trial.Op.Name())
		}
		for i := range want {
			if at := firstWrong(got[i], want[i], trial.Tolerance); at >= 0 {
				return fmt.Sprintf("element %d of result %d of %s is %v, and %v with the plain kernel", at, i, trial.Op.Name(), got[i][at], want[i][at]), nil
			}
		}
	}
	return "", nil
}

// inputsOf gives values to all of a trial's inputs, from the results of the trial before.
func inputsOf(trial kernel.Trial, before [][]float32) []kernel.Operand {
	in := slices.Clone(trial.In)
	for i := range in {
		if in[i].Values == nil {
			in[i].Values, before = before[0], before[1:]
		}
	}
	return in
}

// run returns the trial's results. What is not written stays NaN.
func run(d device.Device, trial kernel.Trial, in []kernel.Operand) (results [][]float32, err error) {
	var tensors []device.Tensor
	for _, o := range slices.Concat(in, trial.Results()) {
		words := make([]float32, o.DType.Words(o.Shape))
		buffer, err := d.Alloc(len(words))
		if err != nil {
			return nil, err
		}
		defer buffer.Free()
		if o.Values == nil {
			o.Values = slices.Repeat([]float32{float32(math.NaN())}, o.Shape.Size())
		}
		o.DType.Encode(o.Shape, words, o.Values)
		buffer.Write(words)
		tensors = append(tensors, device.Tensor{Shape: o.Shape, Buffer: buffer, DType: o.DType})
	}
	out := tensors[len(in):]
	runner, err := d.Bind(device.Routine{Launches: []device.Launch{{Op: trial.Op, In: tensors[:len(in)], Out: out}}})
	if err != nil {
		return nil, err
	}
	defer runner.Free()
	if err := runner.Start(nil); err != nil {
		return nil, err
	}
	for _, t := range out {
		results = append(results, slices.Clone(t.Values()))
	}
	_, err = d.Collect()
	return results, err
}

// firstWrong returns the first index at which got is too far from want, or -1.
func firstWrong(got, want []float32, tolerance float64) int {
	limit := tolerance * float64(max(slices.Max(want), -slices.Min(want)))
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= limit) {
			return i
		}
	}
	return -1
}
