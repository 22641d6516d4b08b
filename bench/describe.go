package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"text/tabwriter"
)

const stackConfig = `def _dense(p, scope, x):
    return nn.relu(nn.matmul(x, scope.weight("w", [x.shape[-1], p.units])) + scope.bias("b", [p.units]))

StarlarkDense = layer(doc = "Dense, in Starlark.", fields = {"units": field(int, doc = "Width.")}, forward = _dense)

units = %d

experiment = Classifier(
    input = {"train": IdxImages(images = "i", labels = "l", shape = [32, 32, 1], batch_size = 64)},
    layers = [Flatten(), Dense(units = units, activation = "relu")] + [%s for _ in range(%d - 1)],
    num_classes = 10,
    train = Train(max_steps = 1, learning_rate = 1e-3, optimizer = Adam()),
)
`

// A block is what a stack repeats. Each has the parameters of one Dense.
type block struct{ name, expression string }

var (
	denseBlock    = block{"dense", `Dense(units = units, activation = "relu")`}
	residualBlock = block{"residual", `Residual(layers = [Dense(units = units, activation = "relu")])`}
	starlarkBlock = block{"starlark", `StarlarkDense(units = units)`}
)

// benchDescribe times describe on a huge model, and show and describe on ever longer ones.
func benchDescribe(ctx context.Context, args []string) (err error) {
	rounds, err := parseRounds(flag.NewFlagSet("bench describe", flag.ExitOnError), args, 5)
	if err != nil {
		return err
	}
	w, err := newWorkspace(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.close()) }()

	const hugeLayers, hugeUnits, smallUnits = 61, 4096, 16
	huge, err := w.stackProbe("describe", denseBlock, hugeLayers, hugeUnits)
	if err != nil {
		return err
	}
	if err := measure(ctx, rounds, huge); err != nil {
		return err
	}
	fmt.Printf("%s\nmedians of --rounds %d\n\n", machine(), rounds)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "command\tkind\tlayers\tparameters\t%s\tgrowth\tCPU ms\tCPU growth\n", probeColumns)
	fmt.Fprintf(table, "describe\tdense\t%d\t%d\t%s\t\t%.1f\t\n", hugeLayers, stackParameters(hugeLayers, hugeUnits), huge.cells(), median(huge.cpuMs))

	lengths := []int{100, 1_000, 10_000}
	for _, series := range []struct {
		command string
		block   block
	}{{"show", denseBlock}, {"describe", denseBlock}, {"describe", residualBlock}, {"describe", starlarkBlock}} {
		probes := make([]*probe, len(lengths))
		for i, layers := range lengths {
			if probes[i], err = w.stackProbe(series.command, series.block, layers, smallUnits); err != nil {
				return err
			}
		}
		if err := measure(ctx, rounds, probes...); err != nil {
			return err
		}
		for i, p := range probes {
			growth, cpuGrowth := "", ""
			if i > 0 {
				growth = fmt.Sprintf("%.1f", median(p.ms)/median(probes[i-1].ms))
				cpuGrowth = fmt.Sprintf("%.1f", median(p.cpuMs)/median(probes[i-1].cpuMs))
			}
			fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\t%s\t%.1f\t%s\n", series.command, series.block.name,
				lengths[i], stackParameters(lengths[i], smallUnits), p.cells(), growth, median(p.cpuMs), cpuGrowth)
		}
	}
	fmt.Fprintln(table, "\nThe targets are 1000 ms and 200 MB for the first row, and a growth of at most 11.")
	fmt.Fprintln(table, "growth: the time over that of the row above, which has a tenth of the layers.")
	fmt.Fprintln(table, "CPU: user and system time on all cores, which other work on the machine disturbs less.")
	return table.Flush()
}

// stackProbe writes a config that stacks a block, and returns a probe of a command on it.
func (w *workspace) stackProbe(command string, b block, layers, units int) (*probe, error) {
	file := filepath.Join(w.scratch, fmt.Sprintf("%s-%dx%d.star", b.name, layers, units))
	p := &probe{command: []string{w.lingo, command, file}, want: fmt.Sprintf("layers[%d].units", layers)}
	if command == "describe" {
		p.command, p.want = append(p.command, "--format", "json"), fmt.Sprint(stackParameters(layers, units))
	}
	return p, os.WriteFile(file, fmt.Appendf(nil, stackConfig, units, b.expression, layers), 0o600)
}

// stackParameters counts the weights and biases of stackConfig.
func stackParameters(layers, units int) int {
	const pixels, classes = 32 * 32, 10
	return (pixels+1)*units + (layers-1)*(units+1)*units + (units+1)*classes
}
