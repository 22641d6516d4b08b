package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"text/tabwriter"
)

// The model is tiny, so that the memory is the input's.
const corpusModel = `experiment = LanguageModel(
    input = {"train": %s(file_pattern = %q, tokenizer = WordTokenizer(), %s)},
    embedding = Embedding(dim = 2),
    layers = [],
    train = Train(max_epochs = 1, learning_rate = 1e-3, summary_interval_steps = 1000),
)
`

// benchCorpus shows the peak memory of an epoch over a corpus, and over one ten times as large.
func benchCorpus(ctx context.Context, args []string) (err error) {
	flags := flag.NewFlagSet("bench corpus", flag.ExitOnError)
	megabytes := flags.Int("mb", 3, "size of the smaller corpus")
	switch err := flags.Parse(args); {
	case err != nil:
		return err
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case *megabytes < 1:
		return errors.New("--mb must be positive")
	}
	w, err := newWorkspace(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.close()) }()

	sizes := [2]int{*megabytes, 10 * *megabytes}
	var corpora [2]string
	for i, size := range sizes {
		corpora[i] = filepath.Join(w.scratch, fmt.Sprintf("corpus-%d.txt", size))
		if err := writeCorpus(corpora[i], size*1e6); err != nil {
			return err
		}
	}
	fmt.Printf("%s\npeak MB in one epoch of a tiny model\n\n", machine())
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "input\t%d MB of text\t%d MB of text\tgrowth\n", sizes[0], sizes[1])
	for _, in := range []struct{ class, params string }{
		{"TextStream", "batch_size = 64, seq_len = 32"},
		{"TextLines", "bucket_upper_bound = [16, 32], bucket_batch_limit = [128, 64]"},
	} {
		var peaks [2]float64
		for i, corpus := range corpora {
			if peaks[i], err = w.trainingPeak(ctx, fmt.Sprintf(corpusModel, in.class, corpus, in.params)); err != nil {
				return err
			}
		}
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.2f\n", in.class, peaks[0]/1e6, peaks[1]/1e6, peaks[1]/peaks[0])
	}
	fmt.Fprintln(table, "\nThe target is a growth of about 1.")
	return table.Flush()
}

// trainingPeak trains a config to its end, and returns the most bytes that it held.
func (w *workspace) trainingPeak(ctx context.Context, config string) (float64, error) {
	file := filepath.Join(w.scratch, "corpus.star")
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, w.lingo, "train", file, "--device", cpu)
	cmd.Dir = w.scratch
	if _, err := output(cmd); err != nil {
		return 0, err
	}
	peak := peakMemory(cmd.ProcessState)
	if peak == 0 {
		return 0, errors.New("this system does not report the peak memory of a process")
	}
	return peak, nil
}

// writeCorpus writes lines of random words, up to about the size.
func writeCorpus(path string, size int) error {
	const vocabulary, longestLine = 16, 30
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
	var line []byte
	for ; size > 0; size -= len(line) {
		line = line[:0]
		for range 1 + random.IntN(longestLine) {
			line = append(append(line, "vocable"...), byte('a'+random.IntN(vocabulary)), ' ')
		}
		line[len(line)-1] = '\n'
		_, _ = out.Write(line) // Flush reports it
	}
	return errors.Join(out.Flush(), file.Close())
}
