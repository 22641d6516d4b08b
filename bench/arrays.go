package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// The model is tiny, so that the memory is the input's.
const arraysModel = `experiment = Classifier(
    input = {"train": Npy(features = "x.npy", labels = "y.npy", shape = [%d], batch_size = 64)},
    num_classes = 2,
    train = Train(max_epochs = 1, learning_rate = 1e-3, summary_interval_steps = 1000),
)
`

// benchArrays shows the time and the peak memory of an epoch over a .npy file, and over one ten times as large.
func benchArrays(ctx context.Context, args []string) (err error) {
	const width = 4096
	flags := flag.NewFlagSet("bench arrays", flag.ExitOnError)
	megabytes := flags.Uint("mb", 300, "size of the smaller file")
	if err := flags.Parse(args); err != nil {
		return err
	}
	w, err := newWorkspace(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.close()) }()

	fmt.Printf("%s\none epoch of a tiny model\n\n", machine())
	for _, size := range []int{int(*megabytes), 10 * int(*megabytes)} {
		count := size * 1e6 / (4 * width)
		if err := errors.Join(writeZeros(filepath.Join(w.scratch, "x.npy"), count, width), writeZeros(filepath.Join(w.scratch, "y.npy"), count, 1)); err != nil {
			return err
		}
		start := time.Now()
		peak, err := w.trainingPeak(ctx, fmt.Sprintf(arraysModel, width))
		if err = errors.Join(err, os.RemoveAll(filepath.Join(w.scratch, "runs"))); err != nil {
			return err
		}
		fmt.Printf("%d MB of float32: %.1f s, peak %.0f MB\n", size, time.Since(start).Seconds(), peak/1e6)
	}
	return nil
}

// writeZeros writes a .npy file of float32, which takes no room on most disks.
func writeZeros(path string, rows, columns int) error {
	header := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d)}\n", rows, columns)
	start := fmt.Appendf([]byte("\x93NUMPY\x01\x00"), "%c\x00%s", len(header), header)
	if err := os.WriteFile(path, start, 0o600); err != nil {
		return err
	}
	return os.Truncate(path, int64(len(start))+4*int64(rows)*int64(columns))
}
