package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

// models have both a file in experiments/ and a twin in torch/.
const models = "lenet5,ptb_small,gpt_tiny"

// debianData is where Debian's packages put data sets.
const debianData = "/usr/share/datasets"

// trainBench times a training step of lingo and of PyTorch.
type trainBench struct {
	*workspace
	python                                   string
	data                                     string // folders, listed as in $PATH
	compile                                  bool
	threads, rounds, warmup, steps, interval int
}

func benchTrain(ctx context.Context, args []string) (err error) {
	var b trainBench
	flags := flag.NewFlagSet("bench train", flag.ExitOnError)
	pythonFlag(flags, &b.python)
	chosen := flags.String("models", models, "the experiments to time, with commas between")
	data := flags.String("data", "", "a `folder` of data sets, searched before those of $LINGO_DATA and "+debianData)
	flags.BoolVar(&b.compile, "compile", true, "also time torch.compile, whose first round can take minutes; --compile=false leaves it out")
	flags.IntVar(&b.threads, "threads", runtime.GOMAXPROCS(0), "threads for every trainer")
	flags.IntVar(&b.rounds, "rounds", 5, "times to run each trainer, in turn")
	flags.IntVar(&b.warmup, "warmup", 20, "steps of a round that are not timed")
	flags.IntVar(&b.steps, "steps", 100, "steps of a round that are timed")
	flags.IntVar(&b.interval, "interval", 10, "steps in one timing")
	if err := flags.Parse(args); err != nil {
		return err
	}
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case min(b.threads, b.rounds, b.warmup, b.steps, b.interval) < 1:
		return errors.New("--threads, --rounds, --warmup, --steps and --interval must be positive")
	case b.warmup%b.interval != 0 || b.steps%b.interval != 0:
		return errors.New("--warmup and --steps must be multiples of --interval")
	}
	b.data = strings.Join([]string{*data, os.Getenv("LINGO_DATA"), debianData}, string(os.PathListSeparator))

	if b.workspace, err = newWorkspace(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	heading, err := b.heading(ctx)
	if err != nil {
		return err
	}
	var comparisons []comparison
	for model := range strings.SplitSeq(*chosen, ",") {
		c, err := b.compare(ctx, model)
		if err != nil {
			return err
		}
		comparisons = append(comparisons, c)
	}
	fmt.Println(heading)
	return report(os.Stdout, comparisons)
}

func (b *trainBench) heading(ctx context.Context) (string, error) {
	lingo, err := output(exec.CommandContext(ctx, b.lingo, "--version"))
	if err != nil {
		return "", err
	}
	torch, err := output(b.twin(ctx, "--version"))
	if err != nil {
		return "", fmt.Errorf("%w\nName a Python that has PyTorch with --python or $LINGO_PYTHON", err)
	}
	return fmt.Sprintf("%s\n%s, built with %s; PyTorch %s\nfloat32, --threads %d --rounds %d --warmup %d --steps %d\n",
		machine(), lingo, runtime.Version(), torch, b.threads, b.rounds, b.warmup, b.steps), nil
}

// compare runs the trainers in turn, so that a slow spell of the machine falls on all.
func (b *trainBench) compare(ctx context.Context, model string) (comparison, error) {
	lingo, eager, compiled := &result{name: "lingo"}, &result{name: "PyTorch eager"}, &result{name: "PyTorch compiled"}
	for i := range b.rounds {
		fmt.Fprintf(os.Stderr, "%s: round %d of %d\n", model, i+1, b.rounds)
		if err := lingo.add(b.runLingo(ctx, model)); err != nil {
			return comparison{}, err
		}
		if err := eager.add(b.runTwin(ctx, model)); err != nil {
			return comparison{}, err
		}
		// torch.compile needs a C++ compiler. Without one, the report says so.
		if b.compile && compiled.err == nil {
			compiled.err = compiled.add(b.runTwin(ctx, model, "--compile"))
		}
	}
	c := comparison{model, lingo, []*result{eager}}
	if b.compile {
		c.torch = append(c.torch, compiled)
	}
	return c, ctx.Err()
}
