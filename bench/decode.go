package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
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

func openGenerator(model string, threads int, frozenDtype string) (*runtime.Generator, error) {
	e, err := runtime.OpenTrained(model, runtime.Options{})
	if err != nil {
		return nil, err
	}
	return e.Generator(runtime.PredictorOptions{RunOptions: runtime.RunOptions{Device: runtime.DeviceCPU, Threads: threads, FrozenDtype: frozenDtype}})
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
