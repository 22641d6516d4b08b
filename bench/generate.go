package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/lingo/lingo/runtime"
)

const (
	promptTokens, generatedTokens = 256, 64
	shortPrompt                   = "The capital of France is"
)

// A languageModel is a published one, with the sizes that its work follows from.
type languageModel struct {
	name, source                                      string
	vocabulary, dim, layers, keyWidth, hidden, mlpUps int
}

var languageModels = []languageModel{
	{"gpt2", "openai-community/gpt2", 50257, 768, 12, 768, 3072, 1},
	{"smollm2", "HuggingFaceTB/SmolLM2-135M-Instruct", 49152, 576, 30, 192, 1536, 2},
}

// A dtype is a value of --frozen-dtype.
type dtype struct {
	name  string
	bytes float64 // of a weight
}

var dtypes = []dtype{{"float32", 4}, {"bfloat16", 2}, {"int8", 17.0 / 16}}

func (m languageModel) layerWeights() int {
	return m.dim * (2*m.dim + 2*m.keyWidth + (m.mlpUps+1)*m.hidden)
}

// bytes returns the size of the matrices, all of which a token reads.
func (m languageModel) bytes(t dtype) float64 {
	return t.bytes * float64(m.layers*m.layerWeights()+m.vocabulary*m.dim)
}

// promptFLOPs counts only what no system can skip: of the last layer, a prompt needs just the keys and values.
func (m languageModel) promptFLOPs() float64 {
	attention := promptTokens * m.dim
	return 2 * float64(promptTokens*((m.layers-1)*(m.layerWeights()+attention)+2*m.dim*m.keyWidth)+m.vocabulary*m.dim)
}

// A generateBench holds the flags of bench generate.
type generateBench struct {
	*workspace
	models                        []languageModel
	python, llama, data           string
	threads, rounds, lines, bytes int

	out       *tabwriter.Writer
	converted bool
}

// benchGenerate measures generation beside llama.cpp and transformers.
func benchGenerate(ctx context.Context, args []string) (err error) {
	b := &generateBench{out: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	// A process inherits the peak memory of its parent, so the start comes before this one loads a model.
	names := []string{"start", "speed", "perplexity", "beams"}
	parts := []func(context.Context) error{b.start, b.speed, b.perplexity, b.beams}
	flags := flag.NewFlagSet("bench generate", flag.ExitOnError)
	pythonFlag(flags, &b.python)
	flags.StringVar(&b.llama, "llama", os.Getenv("LINGO_LLAMA"), "the `folder` of llama.cpp's programs, if they are not on the path; also $LINGO_LLAMA. Several builds may be listed as in $PATH")
	flags.StringVar(&b.data, "data", os.Getenv("LINGO_DATA"), "the `folder` that has wikitext-2 and multi30k; also $LINGO_DATA")
	wanted := flags.String("parts", strings.Join(names, ","), "the `parts` to run")
	models := flags.String("models", "gpt2,smollm2", "the language `models`")
	flags.IntVar(&b.threads, "threads", 2, "the threads of each system")
	flags.IntVar(&b.lines, "lines", 100, "how many lines T5 translates")
	flags.IntVar(&b.bytes, "bytes", 20000, "how much of wikitext-2's test split the perplexities are of")
	if b.rounds, err = parseRounds(flags, args, 3); err != nil {
		return err
	}
	for name := range strings.SplitSeq(*models, ",") {
		i := slices.IndexFunc(languageModels, func(m languageModel) bool { return m.name == name })
		if i < 0 {
			return fmt.Errorf("--models: got %q, want gpt2 or smollm2", name)
		}
		b.models = append(b.models, languageModels[i])
	}
	chosen := strings.Split(*wanted, ",")
	if i := slices.IndexFunc(chosen, func(name string) bool { return !slices.Contains(names, name) }); i >= 0 {
		return fmt.Errorf("--parts: got %q, want some of %v", chosen[i], names)
	}
	if b.workspace, err = newWorkspace(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	fmt.Printf("%s, %d threads\n", machine(), b.threads)
	for i, part := range parts {
		if slices.Contains(chosen, names[i]) {
			if err := errors.Join(part(ctx), b.out.Flush()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *generateBench) lingoLine(verb, experiment string, t dtype, flags ...string) []string {
	return append([]string{b.lingo, verb, experiment, "--device", "cpu", "--threads", fmt.Sprint(b.threads), "--frozen-dtype", t.name}, flags...)
}

func (b *generateBench) greedyLine(m languageModel, t dtype, tokens int) []string {
	return b.lingoLine("generate", "hf://"+m.source, t, "--prompt", shortPrompt, "--temperature", "0", "--max-tokens", fmt.Sprint(tokens))
}

func commandOf(ctx context.Context, line []string) *exec.Cmd {
	return exec.CommandContext(ctx, line[0], line[1:]...)
}

// start times commands that write one token.
func (b *generateBench) start(ctx context.Context) error {
	if err := b.convert(ctx); err != nil {
		return err
	}
	fmt.Fprint(b.out, "\nFrom the command's start to its end, with one token\nmodel\ttype\tlingo ms\tllama.cpp ms\tratio\tlingo MB\tllama.cpp MB\tallowed MB\n")
	for _, m := range b.models {
		for _, t := range dtypes {
			probes := []*probe{{command: b.greedyLine(m, t, 1), want: shortPrompt + " "}}
			for _, build := range b.llamaBuilds() {
				probes = append(probes, &probe{command: b.completionLine(build, m, t, 1), want: shortPrompt + " "})
			}
			if err := measure(ctx, b.rounds+2, probes...); err != nil {
				return err
			}
			ours, theirs := probes[0], leastBy(probes[1:], func(p *probe) float64 { return median(p.ms) })
			fmt.Fprintf(b.out, "%s\t%s\t%.0f\t%.0f\t%.2f\t%.0f\t%.0f\t%.0f\n", m.name, t.name, median(ours.ms), median(theirs.ms), median(ours.ms)/median(theirs.ms),
				slices.Max(ours.peakBytes)/1e6, slices.Max(theirs.peakBytes)/1e6, 1.2*m.bytes(t)/1e6+100)
		}
	}
	return nil
}

// perplexity evaluates each model in each type, on the start of wikitext-2.
func (b *generateBench) perplexity(ctx context.Context) error {
	text, err := os.ReadFile(filepath.Join(b.data, "wikitext-2", "test.txt"))
	if err != nil {
		return err
	}
	file := filepath.Join(b.scratch, "wikitext.txt")
	if err := os.WriteFile(file, []byte(strings.ToValidUTF8(string(text[:min(max(b.bytes, 0), len(text))]), "")), 0o600); err != nil {
		return err
	}
	experiment := filepath.Join(b.root, "bench", "experiments", "perplexity.star")
	fmt.Fprint(b.out, "\nPerplexity on wikitext-2\nmodel\ttype\ttokens\tperplexity\tchange\n")
	for _, m := range b.models {
		var exact float64
		for i, t := range dtypes {
			result, err := outputAs[struct {
				Perplexity float64
				Tokens     json.Number `json:"num_predictions"`
			}](commandOf(ctx, b.lingoLine("eval", experiment, t, "--arg", "model="+m.name, "--arg", "text="+file, "--format", "json")))
			if err != nil {
				return err
			}
			if i == 0 {
				exact = result.Perplexity
			}
			fmt.Fprintf(b.out, "%s\t%s\t%s\t%.3f\t%+.2f%%\n", m.name, t.name, result.Tokens, result.Perplexity, 100*(result.Perplexity/exact-1))
		}
	}
	return nil
}

// beams translates with T5, and compares the texts and the times with those of transformers.
func (b *generateBench) beams(ctx context.Context) error {
	const t5 = "google-t5/t5-small"
	prompts, err := firstLines(filepath.Join(b.data, "multi30k", "test_2016_flickr.en.gz"), b.lines)
	if err != nil {
		return err
	}
	for i := range prompts {
		prompts[i] = translationPrefix + prompts[i]
	}
	g, err := openGenerator("hf://"+t5, b.threads, "")
	if err != nil {
		return err
	}
	defer g.Close()
	if _, err := g.Generate(ctx, prompts[0], runtime.DecodeOptions{MaxTokens: 1}, nil); err != nil { // which reads the weights
		return err
	}
	var jobs []decodeJob
	for _, beams := range []int{1, 4} {
		jobs = append(jobs, decodeJob{Model: t5, Prompts: prompts, Options: runtime.DecodeOptions{MaxTokens: 100, Beams: beams}})
	}
	ours, theirs := make([][]decoded, len(jobs)), make([][]decoded, len(jobs))
	for _, python := range pythonBuilds(b.python) {
		results, err := decodeWithTransformers(ctx, python, b.threads, jobs)
		if err != nil {
			return err
		}
		for i, job := range jobs {
			own, err := job.decode(ctx, g)
			if err != nil {
				return err
			}
			ours[i], theirs[i] = append(ours[i], own), append(theirs[i], results[i])
		}
	}
	fmt.Fprint(b.out, "\nTranslating with t5-small\nbeams\tequal lines\tlingo s\ttransformers s\tspeedup\n")
	seconds := func(d decoded) float64 { return d.Seconds }
	for i, job := range jobs {
		own, peer := leastBy(ours[i], seconds), leastBy(theirs[i], seconds)
		fmt.Fprintf(b.out, "%d\t%d of %d\t%.1f\t%.1f\t%.2f\n", job.Options.Beams, len(prompts)-len(own.differences(peer)), len(prompts), own.Seconds, peer.Seconds, peer.Seconds/own.Seconds)
	}
	return nil
}
