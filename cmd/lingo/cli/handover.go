package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/nvidia"
	"github.com/lingo/lingo/internal/sibling"
	"github.com/lingo/lingo/runtime"
)

const howToBuild = "build it with gpu/build in lingo's source, as docs/gpu.md describes"

// openToRun is open for a command that computes. If that may be on a GPU and
// this build has none, the command goes on in the build that has.
func (f *experimentFlags) openToRun(cmd *cobra.Command, path string, opts *runtime.RunOptions) (*runtime.Experiment, error) {
	if runtime.GPUBuild || opts.Device == runtime.DeviceCPU {
		return f.open(cmd, path)
	}
	// Where it can, this comes before the config, which then prints only once.
	if opts.Device == runtime.DeviceCUDA || nvidia.Present() {
		opts.NoGPU = handOverToGPU(cmd)
	}
	e, err := f.open(cmd, path)
	if err == nil && opts.NoGPU == nil && e.AsksForGPU() {
		opts.NoGPU = handOverToGPU(cmd)
	}
	return e, err
}

// handOverToGPU replaces this process with the GPU build, or returns why it cannot.
func handOverToGPU(cmd *cobra.Command) error {
	gpu, err := sibling.Find(cmd.Context(), "gpu")
	if failure, ok := errors.AsType[*sibling.StartError](err); ok {
		if cause := nvidia.Diagnose(failure.Said); cause != "" {
			return fmt.Errorf("%s\n  %w", cause, err)
		}
		return err
	}
	if err != nil {
		return fmt.Errorf("%w; %s", err, howToBuild)
	}
	if err := checkVersion(cmd, gpu); err != nil {
		return fmt.Errorf("%w; %s", err, howToBuild)
	}
	return gpu.Exec()
}

// checkVersion refuses a sibling of another version, and warns where that cannot be told.
func checkVersion(cmd *cobra.Command, p *sibling.Program) error {
	if own := runtime.Version(); p.Version != own {
		mismatch := fmt.Errorf("%s has version %s, but this program has %s", p.Path, p.Version, own)
		if own != runtime.UnknownVersion && p.Version != runtime.UnknownVersion {
			return mismatch
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: %v, so they may differ\n", mismatch)
	}
	return nil
}
