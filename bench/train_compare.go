package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

const inBFloat16 = "fprop_dtype=bfloat16"

// An alternative is another way for lingo to train a model.
type alternative struct {
	result
	model    model
	contrast string // what the plain way has in its place
}

func (b *trainBench) alternatives(m model) (all []*alternative) {
	if b.bfloat16 && m.bfloat16 {
		all = append(all, &alternative{result{name: "lingo bfloat16"}, m.with(inBFloat16), "float32"})
	}
	if m.inStarlark != "" {
		all = append(all, &alternative{result{name: "lingo with Starlark layers"}, m.rewritten(), "built-in layers"})
	}
	if m.declared != "" {
		m.experiment = m.declared
		all = append(all, &alternative{result{name: "lingo with a Starlark task and optimizer"}, m, "built-in ones"})
	}
	return all
}

// A peer is a way in which to run PyTorch.
type peer struct {
	result
	compile string // torch.compile's mode, if it is used
	twin    *twin  // nil if it could not start
}

func (b *trainBench) peers() []*peer {
	peers := []*peer{{result: result{name: "PyTorch eager"}}}
	if b.compile && b.device == cuda { // first, as the likeliest to be fastest
		peers = append(peers, &peer{result: result{name: "PyTorch compiled, CUDA graphs"}, compile: "reduce-overhead"})
	}
	if b.compile {
		peers = append(peers, &peer{result: result{name: "PyTorch compiled"}, compile: "default"})
	}
	return peers
}

// compare runs the trainers in turn, so that a slow spell of the machine falls on
// all. A peer may fail, as torch.compile does without a C++ compiler; the report
// says so. What is left of the budget is shared among the models that are left.
func (b *trainBench) compare(ctx context.Context, m model, peers []*peer, modelsLeft int) (c comparison, err error) {
	compiling := ctx
	if b.budget > 0 {
		var cancel context.CancelFunc
		compiling, cancel = context.WithTimeout(ctx, (b.budget-time.Since(b.began))/time.Duration(modelsLeft))
		defer cancel()
	}
	c = comparison{model: m.name, lingo: &result{name: "lingo"}}
	if c.flops, err = b.flopsPerStep(ctx, m); err != nil {
		return comparison{}, err
	}
	c.alternatives = b.alternatives(m)
	for _, p := range peers {
		c.torch = append(c.torch, &p.result)
		defer p.stop(compiling)
	}
	for i := range b.rounds {
		fmt.Fprintf(os.Stderr, "%s: round %d of %d\n", m.name, i+1, b.rounds)
		if err := errors.Join(b.measurePeak(ctx), c.lingo.add(b.runLingo(ctx, m))); err != nil {
			return comparison{}, err
		}
		for _, a := range c.alternatives {
			if err := a.add(b.runLingo(ctx, a.model)); err != nil {
				return comparison{}, err
			}
		}
		for _, p := range peers {
			switch { // A twin starts in its turn, or its imports would slow another's round.
			case i > 0:
			case p.compile == "":
				p.twin, p.err = b.startTwin(ctx, m)
			default:
				p.twin, p.err = b.startTwin(compiling, m, "--compile", p.compile)
			}
			if p.err == nil {
				next, err := p.twin.round()
				p.err = p.add(next, 0, err)
			}
			if i == b.rounds-1 {
				p.stop(compiling)
			}
		}
	}
	return c, nil
}

// stop ends the peer's process, if it has one, and notes its memory or why it failed.
func (p *peer) stop(compiling context.Context) {
	if p.twin != nil {
		var err error
		p.peakBytes, err = p.twin.stop()
		p.err, p.twin = cmp.Or(err, p.err), nil
	}
	if p.err != nil && p.compile != "" && compiling.Err() != nil {
		p.err = errors.New("it ran out of time; raise --budget")
	}
}

func (b *trainBench) flopsPerStep(ctx context.Context, m model) (float64, error) {
	description, err := outputAs[struct {
		FLOPs float64 `json:"flops_per_step"`
	}](b.experimentCommand(ctx, "describe", m))
	return description.FLOPs, err
}

// measurePeak raises b.peak to what the CPU does now, if that is more.
func (b *trainBench) measurePeak(ctx context.Context) error {
	if b.device != cpu {
		return nil
	}
	found, err := outputAs[struct {
		GFLOPS float64 `json:"cpu_peak_gflops"`
	}](b.lingoCommand(ctx, "devices", "--peak", "--threads", fmt.Sprint(b.threads), "--format", "json"))
	b.peak = max(b.peak, 1e9*found.GFLOPS)
	return err
}
