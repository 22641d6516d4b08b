package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
)

const pairsConfig = `def _similarity(p, scope, batch):
    a, b = [scope.call(p.encoder, batch[side]) for side in ("first", "second")]
    miss = nn.sum(a * b, axis = -1) * nn.rsqrt(nn.sum(a * a, axis = -1) * nn.sum(b * b, axis = -1) + 1e-9) - batch["score"]
    return {"loss": miss * miss}

Similarity = task(fields = {"encoder": field([layer])}, forward = _similarity)

def _tidy(p, row):
    return {"first": row["first"].lower(), "second": row["second"].lower(), "score": float(row["score"]) / 5}

Tidy = transform(apply = _tidy)

def experiment(file, dim = 256, epochs = 1):
    text = TextFeature(tokenizer = BPETokenizer(vocab_size = 4000))
    return Similarity(
        input = {"train": Records(file_pattern = file, transforms = [Tidy()], features = {"first": text, "second": text, "score": NumberFeature()}, batch_size = 32)},
        encoder = [Embedding(dim = dim), SequencePool()],
        train = Train(max_epochs = epochs, learning_rate = 1e-3, summary_interval_steps = 1000),
    )
`

// benchRecords shows how the memory of Records grows with its file, and how fast it feeds a
// model of sentence pairs through a transform.
func benchRecords(ctx context.Context, args []string) (err error) {
	flags := flag.NewFlagSet("bench records", flag.ExitOnError)
	rows := flags.Int("rows", 50_000, "rows in the smaller file")
	rounds, err := parseRounds(flags, args, 1)
	if err != nil {
		return err
	}
	w, err := newWorkspace(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.close()) }()

	config, run := filepath.Join(w.scratch, "pairs.star"), filepath.Join(w.scratch, "run")
	if err := os.WriteFile(config, []byte(pairsConfig), 0o600); err != nil {
		return err
	}
	train := func(file string, dim, epochs int) *probe {
		return &probe{command: []string{w.lingo, "train", config, "--device", cpu, "--logdir", run,
			"--arg", "file=" + file, "--arg", fmt.Sprint("dim=", dim), "--arg", fmt.Sprint("epochs=", epochs)}, before: func() error { return os.RemoveAll(run) }}
	}
	const tiny, usual = 1, 256 // the embedding's width
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Printf("%s\n\npeak MB in one epoch of a tiny model\n", machine())
	fmt.Fprintf(table, "format\t%d rows\t%d rows\tgrowth\n", *rows, 10**rows)
	var small string
	for _, format := range []string{"jsonl", "csv"} {
		var peaks [2]float64
		for i, n := range []int{10 * *rows, *rows} {
			small = filepath.Join(w.scratch, fmt.Sprintf("pairs-%d.%s", n, format))
			p := train(small, tiny, 1)
			if err := errors.Join(writePairs(small, n), measure(ctx, rounds, p)); err != nil {
				return err
			}
			peaks[i] = slices.Max(p.peakBytes) / 1e6
		}
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.2f\n", format, peaks[1], peaks[0], peaks[0]/peaks[1])
	}
	fmt.Fprint(table, "The target is a growth of at most 1.2.\n\n")

	// What further epochs add is free of all that a run does once.
	const further = 4
	once, more, model, modelMore := train(small, tiny, 1), train(small, tiny, 1+further), train(small, usual, 1), train(small, usual, 1+further)
	if err := measure(ctx, rounds, once, more, model, modelMore); err != nil {
		return err
	}
	rate := func(ms float64) float64 { return float64(*rows) / ms * 1e3 }
	fmt.Fprintln(table, "work\trows/s")
	fmt.Fprintf(table, "start-up, vocabulary, transform, tokens and one epoch of the tiny model\t%.0f\n", rate(median(once.ms)))
	fmt.Fprintf(table, "a further epoch of the tiny model\t%.0f\n", further*rate(median(more.ms)-median(once.ms)))
	fmt.Fprintf(table, "a further epoch with embeddings of %d\t%.0f\n", usual, further*rate(median(modelMore.ms)-median(model.ms)))
	fmt.Fprintln(table, "The first is paid once, before the first step.\nThe second is a floor for the rate of feeding, and the target is that it is above the third.")
	return table.Flush()
}

// writePairs writes rows of two sentences of ten words and a score, in the format that the name has.
func writePairs(path string, rows int) error {
	random, words := rand.New(rand.NewPCG(1, 2)), make([]string, 5000)
	for i := range words {
		for range 2 + random.IntN(7) {
			words[i] += string(rune('a' + random.IntN(26)))
		}
	}
	zipf := rand.NewZipf(random, 1.1, 2, uint64(len(words)-1))
	sentence := func() string {
		s := []string{"The"}
		for range 4 + random.IntN(11) {
			s = append(s, words[zipf.Uint64()])
		}
		return strings.Join(s, " ")
	}
	header, format := "first,second,score\n", "%s,%s,%.1f\n"
	if strings.HasSuffix(path, ".jsonl") {
		header, format = "", `{"first": %q, "second": %q, "score": %.1f}`+"\n"
	}
	return writeLines(path, header, rows, func(int) string { return fmt.Sprintf(format, sentence(), sentence(), 5*random.Float64()) })
}

func writeLines(path, header string, n int, line func(i int) string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	_, _ = out.WriteString(header) // Flush reports it
	for i := range n {
		_, _ = out.WriteString(line(i))
	}
	return errors.Join(out.Flush(), file.Close())
}
