package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

var (
	//go:embed torch/to_gguf.py
	ggufScript string
	//go:embed torch/generate.py
	generateScript string
)

// llamaBuilds returns the folders of llama.cpp's programs. "" stands for the path.
func (b *generateBench) llamaBuilds() []string {
	if b.llama == "" {
		return []string{""}
	}
	return filepath.SplitList(b.llama)
}

func (b *generateBench) gguf(m languageModel, t dtype) string {
	return filepath.Join(b.scratch, m.name, t.name+".gguf")
}

// completionLine has llama.cpp continue a text greedily, and do nothing else that would delay it.
func (b *generateBench) completionLine(build string, m languageModel, t dtype, tokens int) []string {
	return []string{
		filepath.Join(build, "llama-completion"), "-m", b.gguf(m, t), "-t", fmt.Sprint(b.threads), "-p", shortPrompt,
		"-n", fmt.Sprint(tokens), "--temp", "0", "-c", "256", "--no-warmup", "-no-cnv", "-fit", "off",
	}
}

// convert writes the models for llama.cpp, once, and checks that it then writes the text that lingo does.
func (b *generateBench) convert(ctx context.Context) error {
	const tokens = 16
	if b.converted {
		return nil
	}
	for _, m := range b.models {
		ours, err := output(commandOf(ctx, b.greedyLine(m, dtypes[0], tokens))) // which downloads the model if it must
		if err != nil {
			return err
		}
		folder := filepath.Join(b.scratch, m.name)
		if err := os.Mkdir(folder, 0o700); err != nil {
			return err
		}
		if _, err := output(exec.CommandContext(ctx, pythonBuilds(b.python)[0], "-c", ggufScript, m.source, folder)); err != nil {
			return err
		}
		for _, build := range b.llamaBuilds() {
			theirs, err := output(commandOf(ctx, append(b.completionLine(build, m, dtypes[0], tokens), "-ctk", "f32", "-ctv", "f32", "-fa", "off")))
			if err != nil {
				return err
			}
			if theirs != ours {
				return fmt.Errorf("%s: llama.cpp writes %q, but lingo %q", m.name, theirs, ours)
			}
		}
	}
	b.converted = true
	return nil
}

// llamaEntrants returns one for each build, with flash attention and without, and with any BLAS and without.
func (b *generateBench) llamaEntrants(ctx context.Context, m languageModel, t dtype) (entrants []*entrant, _ error) {
	for i, build := range b.llamaBuilds() {
		program := filepath.Join(build, "llama-bench")
		devices, err := output(exec.CommandContext(ctx, program, "--list-devices"))
		if err != nil {
			return nil, err
		}
		settings := []string{"-fa 0 -dev none", "-fa 1 -dev none"}
		if strings.Contains(devices, "BLAS") {
			settings = append(settings, "-fa 1 -dev BLAS")
		}
		for _, setting := range settings {
			line := append([]string{
				program, "-m", b.gguf(m, t), "-t", fmt.Sprint(b.threads), "-p", fmt.Sprint(promptTokens), "-n", fmt.Sprint(generatedTokens), "-r", "1", "-o", "json",
			}, strings.Fields(setting)...)
			entrants = append(entrants, &entrant{name: fmt.Sprintf("build %d %s", i+1, setting), run: func() (speeds, error) { return runLlamaBench(commandOf(ctx, line)) }})
		}
	}
	return entrants, nil
}

func runLlamaBench(cmd *exec.Cmd) (speeds, error) {
	tests, err := outputAs[[]struct {
		Speed float64 `json:"avg_ts"`
	}](cmd)
	if err == nil && len(tests) != 2 {
		err = fmt.Errorf("%s ran %d tests, want a prompt and a generation", cmd, len(tests))
	}
	if err != nil {
		return speeds{}, err
	}
	return speeds{tests[0].Speed, tests[1].Speed}, nil
}

// transformersEntrants returns one for each build of PyTorch, or none in 8 bits.
func (b *generateBench) transformersEntrants(ctx context.Context, m languageModel, t dtype) (entrants []*entrant) {
	if !slices.Contains([]string{"float32", "bfloat16"}, t.name) {
		return nil
	}
	for _, python := range pythonBuilds(b.python) {
		line := []string{python, "-c", generateScript, m.source, t.name, fmt.Sprint(b.threads), fmt.Sprint(promptTokens), fmt.Sprint(generatedTokens)}
		entrants = append(entrants, &entrant{run: func() (speeds, error) { return outputAs[speeds](commandOf(ctx, line)) }})
	}
	return entrants
}
