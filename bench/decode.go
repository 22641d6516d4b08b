package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/lingo/lingo/runtime"
)

//go:embed torch/decode.py
var decodeScript string

// A decodeJob is some prompts for a published model.
type decodeJob struct {
	Model   string // its folder
	Prompts []string
	Chat    bool // each prompt is a user's message
	Options runtime.DecodeOptions
}

// A decoded is what one system has made of a job.
type decoded struct {
	IDs     [][]int32
	Texts   []string
	Seconds float64
}

const translationPrefix = "translate English to German: "

// benchDecode translates with T5, greedily and with beams, and compares the texts and the times with those of transformers.
func benchDecode(ctx context.Context, args []string) error {
	var python string
	flags := flag.NewFlagSet("bench decode", flag.ExitOnError)
	pythonFlag(flags, &python)
	name := flags.String("model", "google-t5/t5-small", "the published `model`, or its folder")
	file := flags.String("file", filepath.Join(os.Getenv("LINGO_DATA"), "multi30k", "test_2016_flickr.en.gz"), "a gzipped `file` of English lines")
	lines, threads := flags.Int("lines", 100, "how many of them"), flags.Int("threads", 2, "the threads of each system")
	if err := flags.Parse(args); err != nil {
		return err
	}
	prompts, err := firstLines(*file, *lines)
	if err != nil {
		return err
	}
	for i := range prompts {
		prompts[i] = translationPrefix + prompts[i]
	}
	jobs := []decodeJob{
		{Model: *name, Prompts: prompts, Options: runtime.DecodeOptions{MaxTokens: 100, Beams: 1}},
		{Model: *name, Prompts: prompts, Options: runtime.DecodeOptions{MaxTokens: 100, Beams: 4}},
	}
	theirs, err := decodeWithTransformers(ctx, python, *threads, jobs)
	if err != nil {
		return err
	}
	if _, err := os.Stat(*name); err != nil {
		*name = "hf://" + *name
	}
	g, err := openGenerator(*name, *threads)
	if err != nil {
		return err
	}
	defer g.Close()
	if _, err := g.Generate(ctx, prompts[0], runtime.DecodeOptions{MaxTokens: 1}, nil); err != nil { // which reads the weights
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s\n\nbeams\tequal lines\tlingo s\ttransformers s\n", machine())
	for i, job := range jobs {
		ours, err := job.decode(ctx, g)
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "%d\t%d of %d\t%.1f\t%.1f\n", job.Options.Beams, len(prompts)-len(ours.differences(theirs[i])), len(prompts), ours.Seconds, theirs[i].Seconds)
	}
	fmt.Fprintln(table, "\nThe target is 98 equal lines of 100.")
	return table.Flush()
}

func firstLines(path string, n int) (lines []string, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	s := bufio.NewScanner(r)
	for len(lines) < max(n, 1) && s.Scan() {
		lines = append(lines, s.Text())
	}
	return lines, s.Err()
}

func openGenerator(model string, threads int) (*runtime.Generator, error) {
	e, err := runtime.OpenTrained(model, runtime.Options{})
	if err != nil {
		return nil, err
	}
	return e.Generator(runtime.PredictorOptions{RunOptions: runtime.RunOptions{Device: runtime.DeviceCPU, Threads: threads}})
}

func (j decodeJob) decode(ctx context.Context, g *runtime.Generator) (d decoded, err error) {
	began, results := time.Now(), make([]runtime.Generation, len(j.Prompts))
	if !j.Chat {
		results, err = g.GenerateAll(ctx, j.Prompts, j.Options)
	}
	for i := 0; j.Chat && i < len(results) && err == nil; i++ {
		results[i], err = g.Chat(ctx, []runtime.Message{{Role: "user", Content: j.Prompts[i]}}, j.Options, nil)
	}
	for _, r := range results {
		d.IDs, d.Texts = append(d.IDs, r.IDs), append(d.Texts, r.Text)
	}
	d.Seconds = time.Since(began).Seconds()
	return d, err
}

func decodeWithTransformers(ctx context.Context, python string, threads int, jobs []decodeJob) ([]decoded, error) {
	request, err := json.Marshal(jobs)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, python, "-c", decodeScript, fmt.Sprint(threads))
	cmd.Stdin = bytes.NewReader(request)
	return outputAs[[]decoded](cmd)
}

// differences returns the prompts for which the ids or the texts are not those of another system.
func (d decoded) differences(other decoded) (prompts []int) {
	for i := range d.IDs {
		if !slices.Equal(d.IDs[i], other.IDs[i]) || d.Texts[i] != other.Texts[i] {
			prompts = append(prompts, i)
		}
	}
	return prompts
}
