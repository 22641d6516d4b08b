package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/nvidia"
	"github.com/lingo/lingo/internal/units"
	"github.com/lingo/lingo/runtime"
)

func newDevices() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "devices",
		Short: "List the CPU and the GPUs, or check a GPU",
		Long:  `List the CPU and the GPUs, or say why no GPU can be used.`,
		Example: `  lingo devices
  lingo devices --check`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var format string
	check := cmd.Flags().Bool("check", false, "run every op on the GPU, and compare it with the CPU")
	large := cmd.Flags().Bool("large", false, "with --check, add the sizes of real models")
	peak := cmd.Flags().Bool("peak", false, "measure the most multiply-adds that the CPU can do, and how fast it reads memory")
	threads := cmd.Flags().Int("threads", 0, "with --peak, use `N` threads (default: one for each core)")
	cmd.MarkFlagsMutuallyExclusive("check", "peak")
	addChoice(cmd, &format, "format", "how to print the results", formatText, formatJSON)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *large && !*check {
			fmt.Fprintln(cmd.ErrOrStderr(), "lingo: --large needs --check")
			return reported(exitUsage)
		}
		if cmd.Flags().Changed("threads") && !*peak {
			fmt.Fprintln(cmd.ErrOrStderr(), "lingo: --threads needs --peak")
			return reported(exitUsage)
		}
		var noGPU error
		if !runtime.GPUBuild {
			noGPU = handOverToGPU(cmd)
		}
		found, err := runtime.Devices()
		if err != nil {
			return err
		}
		if noGPU != nil {
			found.NoGPU = noGPU.Error()
		}
		if *peak {
			flops, err := runtime.CPUPeak(*threads)
			if err != nil {
				return err
			}
			bytes, err := runtime.CPUBandwidth(*threads)
			if err != nil {
				return err
			}
			found.CPUPeakGFLOPS, found.CPUBandwidthGBPS = flops/1e9, bytes/1e9
		}
		switch out := cmd.OutOrStdout(); {
		case *check && found.NoGPU != "":
			return fmt.Errorf("there is no GPU to check: %s", found.NoGPU)
		case *check:
			return checkGPU(out, format, *large)
		case format == formatJSON:
			return json.NewEncoder(out).Encode(found)
		default:
			_, err := io.WriteString(out, listDevices(found, *threads))
			return err
		}
	}
	return cmd
}

func listDevices(found *runtime.Inventory, threads int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s free\n", found.CPU, units.Scaled(found.CPUFreeBytes, "B"))
	if threads > 0 {
		fmt.Fprintf(&b, "measured with --threads %d\n", threads)
	}
	if found.CPUPeakGFLOPS > 0 {
		fmt.Fprintf(&b, "peak of the CPU: %.1f GFLOP/s in float32\n", found.CPUPeakGFLOPS)
		fmt.Fprintf(&b, "bandwidth of its memory: %.1f GB/s\n", found.CPUBandwidthGBPS)
	}
	for _, gpu := range found.GPUs {
		fmt.Fprintf(&b, "cuda %d (%s, compute capability %s): %s free of %s\n",
			gpu.Index, gpu.Name, gpu.Capability, units.Scaled(gpu.FreeBytes, "B"), units.Scaled(gpu.TotalBytes, "B"))
	}
	if found.Driver != "" {
		fmt.Fprintf(&b, "driver for CUDA %s, NVRTC %s, cuBLAS %s\n", found.Driver, cmp.Or(found.NVRTC, "?"), cmp.Or(found.CuBLAS, "?"))
	}
	switch {
	case found.NoGPU == "":
	case len(found.GPUs) > 0 || nvidia.Present():
		fmt.Fprintf(&b, "a GPU is present, but cannot be used: %s\n", found.NoGPU)
	default:
		fmt.Fprintf(&b, "no GPU was found, and none could be used: %s\n", found.NoGPU)
	}
	return b.String()
}

// checkGPU prints each check as JSON, or as text those that fail and a count.
func checkGPU(out io.Writer, format string, large bool) error {
	var checked, failed int
	var writeErr error
	err := runtime.CheckGPU(large, func(c runtime.OpCheck) {
		if checked++; c.Fault != "" {
			failed++
		}
		if format == formatJSON {
			writeErr = cmp.Or(writeErr, json.NewEncoder(out).Encode(c))
		} else if c.Fault != "" {
			fmt.Fprintf(out, "FAIL %s: %s\n", c.Name, c.Fault)
		}
	})
	switch err = cmp.Or(err, writeErr); {
	case err != nil:
		return err
	case failed > 0:
		return fmt.Errorf("the GPU fails %d of %d checks against the CPU", failed, checked)
	case format == formatText:
		fmt.Fprintf(out, "the GPU agrees with the CPU in all %d checks\n", checked)
	}
	return nil
}
