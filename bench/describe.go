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

const denseStack = `experiment = Classifier(
    input = {"train": IdxImages(images = "i", labels = "l", shape = [32, 32, 1], batch_size = 64)},
    layers = [Flatten()] + [Dense(units = %d, activation = "relu") for _ in range(%d)],
    num_classes = 10,
    train = Train(max_steps = 1, learning_rate = 1e-3),
)
`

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
	huge, err := w.stackProbe("describe", hugeLayers, hugeUnits)
	if err != nil {
		return err
	}
	if err := measure(ctx, rounds, huge); err != nil {
		return err
	}
	fmt.Printf("%s\nmedians of --rounds %d\n\n", machine(), rounds)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "command\tlayers\tparameters\t%s\tgrowth\n", probeColumns)
	fmt.Fprintf(table, "describe\t%d\t%d\t%s\t\n", hugeLayers, stackParameters(hugeLayers, hugeUnits), huge.cells())

	lengths := []int{100, 1_000, 10_000}
	for _, command := range []string{"show", "describe"} {
		probes := make([]*probe, len(lengths))
		for i, layers := range lengths {
			if probes[i], err = w.stackProbe(command, layers, smallUnits); err != nil {
				return err
			}
		}
		if err := measure(ctx, rounds, probes...); err != nil {
			return err
		}
		for i, p := range probes {
			growth := ""
			if i > 0 {
				growth = fmt.Sprintf("%.1f", median(p.ms)/median(probes[i-1].ms))
			}
			fmt.Fprintf(table, "%s\t%d\t%d\t%s\t%s\n", command, lengths[i], stackParameters(lengths[i], smallUnits), p.cells(), growth)
		}
	}
	fmt.Fprintln(table, "\nThe targets are 1000 ms and 200 MB for the first row, and a growth of about 10.")
	fmt.Fprintln(table, "growth: the time over that of the row above, which has a tenth of the layers.")
	return table.Flush()
}

// stackProbe writes a config of dense layers, and returns a probe of a command on it.
func (w *workspace) stackProbe(command string, layers, units int) (*probe, error) {
	file := filepath.Join(w.scratch, fmt.Sprintf("dense-%dx%d.star", layers, units))
	p := &probe{command: []string{w.lingo, command, file}, want: fmt.Sprintf("layers[%d].units", layers)}
	if command == "describe" {
		p.command, p.want = append(p.command, "--format", "json"), fmt.Sprint(stackParameters(layers, units))
	}
	return p, os.WriteFile(file, fmt.Appendf(nil, denseStack, units, layers), 0o600)
}

// stackParameters counts the weights and biases of denseStack.
func stackParameters(layers, units int) int {
	const pixels, classes = 32 * 32, 10
	return (pixels+1)*units + (layers-1)*(units+1)*units + (units+1)*classes
}
