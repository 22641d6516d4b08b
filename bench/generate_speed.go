package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lingo/lingo/runtime"
)

// speeds are in tokens a second.
type speeds struct{ Prompt, Generation float64 }

// An entrant is a system with one choice of settings.
type entrant struct {
	name               string
	run                func() (speeds, error)
	prompt, generation []float64 // by round
}

func (e *entrant) round() error {
	s, err := e.run()
	e.prompt, e.generation = append(e.prompt, s.Prompt), append(e.generation, s.Generation)
	return err
}

func leastBy[T any](all []T, by func(T) float64) T {
	return slices.MinFunc(all, func(a, b T) int { return cmp.Compare(by(a), by(b)) })
}

// fastest returns the entrants that read a prompt and that generate the fastest.
func fastest(entrants []*entrant) (reader, writer *entrant) {
	return leastBy(entrants, func(e *entrant) float64 { return -median(e.prompt) }), leastBy(entrants, func(e *entrant) float64 { return -median(e.generation) })
}

// A contest is the entrants for one model in one type.
type contest struct {
	label               string
	flops, bytes        float64 // of a prompt's token, and of a generated one
	lingo               *entrant
	llama, transformers []*entrant
}

// run has all take part in the first round, and then lingo and the best of llama.cpp.
// transformers takes too long to start for more rounds, so it repeats within its one.
func (r *contest) run(rounds int) error {
	entrants := slices.Concat(r.llama, []*entrant{r.lingo}, r.transformers)
	for range rounds {
		for _, e := range entrants {
			if err := e.round(); err != nil {
				return err
			}
		}
		reader, writer := fastest(r.llama)
		r.llama = slices.Compact([]*entrant{reader, writer})
		entrants = append(slices.Clip(r.llama), r.lingo)
	}
	return nil
}

// speed measures the reading of a prompt, and generation.
func (b *generateBench) speed(ctx context.Context) error {
	if err := b.convert(ctx); err != nil {
		return err
	}
	var contests []*contest
	var peak, bandwidth float64
	for _, m := range b.models {
		for _, t := range dtypes {
			r, err := b.contest(ctx, m, t)
			if err != nil {
				return err
			}
			flops, err := runtime.CPUPeak(b.threads)
			if err != nil {
				return err
			}
			bytes, err := runtime.CPUBandwidth(b.threads)
			if err != nil {
				return err
			}
			contests, peak, bandwidth = append(contests, r), max(peak, flops), max(bandwidth, bytes)
		}
	}
	const columns = "model\ttype\tlingo\tllama.cpp\ttransformers\tratio to the faster\t%s\tllama.cpp's best settings\n"
	fmt.Fprintf(b.out, "\nTokens a second in a prompt of %d\n"+columns, promptTokens, fmt.Sprintf("of %.0f GFLOP/s", peak/1e9))
	for _, r := range contests {
		fmt.Fprintln(b.out, r.row(func(e *entrant) float64 { return median(e.prompt) }, r.flops/peak))
	}
	fmt.Fprintf(b.out, "\nTokens a second in generating %d\n"+columns, generatedTokens, fmt.Sprintf("of %.1f GB/s", bandwidth/1e9))
	for _, r := range contests {
		fmt.Fprintln(b.out, r.row(func(e *entrant) float64 { return median(e.generation) }, r.bytes/bandwidth))
	}
	return nil
}

// row takes the least time that a token could take on this machine.
func (r *contest) row(speed func(*entrant) float64, leastSeconds float64) string {
	slowness := func(e *entrant) float64 { return -speed(e) }
	llama, transformers := leastBy(r.llama, slowness), "-"
	if r.transformers != nil {
		transformers = fmt.Sprintf("%.1f", speed(leastBy(r.transformers, slowness)))
	}
	ours, best := speed(r.lingo), speed(leastBy(slices.Concat(r.llama, r.transformers), slowness))
	return fmt.Sprintf("%s\t%.1f\t%.1f\t%s\t%.2f\t%.0f%%\t%s", r.label, ours, speed(llama), transformers, ours/best, 100*ours*leastSeconds, llama.name)
}

func (b *generateBench) contest(ctx context.Context, m languageModel, t dtype) (*contest, error) {
	g, err := openGenerator("hf://"+m.source, b.threads, t.name)
	if err != nil {
		return nil, err
	}
	defer g.Close()
	r := &contest{label: m.name + "\t" + t.name, flops: m.promptFLOPs() / promptTokens, bytes: m.bytes(t), transformers: b.transformersEntrants(ctx, m, t)}
	r.lingo = &entrant{run: func() (speeds, error) { return lingoSpeeds(ctx, g) }}
	if r.llama, err = b.llamaEntrants(ctx, m, t); err != nil {
		return nil, err
	}
	return r, r.run(b.rounds)
}

// lingoSpeeds warms up as llama-bench does: with the whole prompt, and with one token.
func lingoSpeeds(ctx context.Context, g *runtime.Generator) (s speeds, _ error) {
	for range 2 {
		began := time.Now()
		if _, err := g.Generate(ctx, strings.Repeat(" the", promptTokens), runtime.DecodeOptions{MaxTokens: 1}, nil); err != nil {
			return s, err
		}
		s.Prompt = promptTokens / time.Since(began).Seconds()
	}
	const untimed = 2 // The prompt gives the first token, and the second waits for its plan.
	var times []time.Time
	result, err := g.Generate(ctx, "1, 2, 3,", runtime.DecodeOptions{MaxTokens: untimed + generatedTokens}, func(string) error {
		times = append(times, time.Now())
		return nil
	})
	if err == nil && result.Ended {
		err = fmt.Errorf("the model ended its text after %d tokens", len(result.IDs))
	}
	if err != nil {
		return s, err
	}
	s.Generation = generatedTokens / times[untimed+generatedTokens-1].Sub(times[untimed-1]).Seconds()
	return s, nil
}
