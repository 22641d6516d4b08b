package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
)

// A memoryCase is one epoch of the Llama with LoRA, in some size and with some ways to save memory.
type memoryCase struct {
	name       string
	args, sets []string
}

// A memoryGroup is cases on the same lines. The time of each is compared with that of the first.
type memoryGroup struct {
	name, title              string
	lines, shortest, longest int // in tokens
	args                     []string
	cases                    []memoryCase
}

const (
	recomputeBlocks = `train.recompute=["block_*"]`
	wholeLogits     = "train.chunk_logits=False"
)

var memoryGroups = []memoryGroup{
	{
		name: "savings", title: "A Llama of 56 M weights, with 50,257 ids, on 4 × 512 tokens", lines: 16, shortest: 512, longest: 512,
		args: []string{"dim=512", "depth=8", "vocab_size=50257", "batch_size=4"},
		cases: []memoryCase{
			{name: "whole logits", sets: []string{wholeLogits}},
			{name: "chunked logits"},
			{name: "and recomputation", sets: []string{recomputeBlocks}},
			{name: "and bfloat16 storage", sets: []string{recomputeBlocks, "storage_dtype=bfloat16", "frozen_dtype=bfloat16"}},
		},
	},
	{
		name: "packing", title: "A Llama of 4 M weights, on lines of 8 to 256 tokens, most of them short", lines: 512, shortest: 8, longest: 256,
		args: []string{"dim=256", "depth=4", "vocab_size=1024", "tokens=256", "batch_size=8"},
		cases: []memoryCase{
			{name: "padded to 256"},
			{name: "in 4 buckets", sets: []string{"input.train.bucket_upper_bound=[32, 64, 128, 256]", "input.train.bucket_batch_limit=[64, 32, 16, 8]"}},
			{name: "packed", args: []string{"pack=True"}},
		},
	},
	{
		name: "llama", title: "A Llama of 1.24 B weights, on 512 tokens, with its checkpoint; the target is 4,000 MB", lines: 2, shortest: 512, longest: 512,
		cases: []memoryCase{
			{name: "frozen in bfloat16, recomputed", sets: []string{"frozen_dtype=bfloat16", recomputeBlocks}},
			{name: "frozen in 8 bits, recomputed", sets: []string{"frozen_dtype=int8", recomputeBlocks}},
		},
	},
}

// benchMemory measures what chunked logits, recomputation and packing save and cost.
func benchMemory(ctx context.Context, args []string) (err error) {
	b := trainBench{device: cpu}
	flags := flag.NewFlagSet("bench memory", flag.ExitOnError)
	flags.StringVar(&b.prebuilt, "lingo", "", "the lingo `program` to measure, in place of a fresh build")
	flags.IntVar(&b.threads, "threads", 2, "the `number` of threads")
	names := flags.String("groups", "savings,packing,llama", "the `groups` to measure; llama needs 5 GB of disk")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if err := b.open(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	fmt.Printf("%s, %d threads\n", machine(), b.threads)
	for name := range strings.SplitSeq(*names, ",") {
		i := slices.IndexFunc(memoryGroups, func(g memoryGroup) bool { return g.name == name })
		if i < 0 {
			return fmt.Errorf("--groups: got %q, want some of %s", name, flags.Lookup("groups").DefValue)
		}
		if err := b.measureGroup(ctx, memoryGroups[i]); err != nil {
			return err
		}
	}
	return nil
}

func (b *trainBench) measureGroup(ctx context.Context, g memoryGroup) error {
	base, err := model{name: g.name, experiment: "llama_lora", synthesize: g.synthesize}.withMadeUpData(filepath.Join(b.scratch, "data", g.name), 0)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\n\tplanned MB\tresident MB\tseconds in steps\tof the first\n", g.title)
	var first float64
	for i, c := range g.cases {
		m := base.with(append(c.sets, "train.summary_interval_steps=1")...)
		m.args = slices.Concat(g.args, c.args)
		planned, err := outputAs[struct {
			PeakBytes float64 `json:"peak_bytes"`
		}](b.experimentCommand(ctx, "describe", m))
		if err != nil {
			return err
		}
		resident, seconds, err := b.trainEpoch(ctx, m)
		if err != nil {
			return err
		}
		if i == 0 {
			first = seconds
		}
		fmt.Fprintf(table, "%s\t%.0f\t%.0f\t%.2f\t%.2f\n", c.name, planned.PeakBytes/1e6, resident/1e6, seconds, seconds/first)
	}
	return table.Flush()
}

// trainEpoch returns the peak resident size of a whole run, and the time of its steps.
func (b *trainBench) trainEpoch(ctx context.Context, m model) (bytes, seconds float64, err error) {
	cmd, logdir, err := b.wholeRunCommand(ctx, m)
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(logdir)) }()
	if _, err := output(cmd); err != nil {
		return 0, 0, err
	}
	metrics, err := os.ReadFile(filepath.Join(logdir, "metrics.jsonl"))
	for line := range strings.Lines(string(metrics)) {
		var record struct {
			StepMS float64 `json:"step_ms"`
		}
		err = errors.Join(err, json.Unmarshal([]byte(line), &record))
		seconds += record.StepMS / 1e3
	}
	return peakMemory(cmd.ProcessState), seconds, err
}

// synthesize makes the group's lines. The logarithm of their lengths is spread evenly.
func (g memoryGroup) synthesize(_ int, random *rand.Rand) dataSet {
	var text []byte
	for range g.lines {
		tokens := float64(g.shortest) * math.Pow(float64(g.longest)/float64(g.shortest), random.Float64())
		for range int(tokens) - 1 { // The line end is a token too.
			text = append(text, 'a'+byte(random.IntN(26)))
		}
		text = append(text, '\n')
	}
	return dataSet{files: map[string][]byte{"made-up/lines.txt": text}}
}
