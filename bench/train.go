package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/lingo/lingo/experiments"
)

// models have both a file in experiments/ and a twin in torch/.
const models = "lenet5,ptb_small,gpt_tiny"

// The values of --device.
const (
	cpu  = "cpu"
	cuda = "cuda"
)

// debianData is where Debian's packages put data sets.
const debianData = "/usr/share/datasets"

// syntheticBatches is the length of a made-up epoch.
const syntheticBatches = 100

//go:embed torch/*.py
var twins embed.FS

// trainBench times a training step of lingo and of PyTorch.
type trainBench struct {
	*workspace
	prebuilt, python, models, device         string
	data                                     string // folders, listed as in $PATH
	compile, tf32, synthetic                 bool
	threads, rounds, warmup, steps, interval int
	budget                                   time.Duration

	began     time.Time
	sets      map[string][]string // by model, for its data
	libraries string              // folders with the CUDA libraries of Python's packages
}

func benchTrain(ctx context.Context, args []string) (err error) {
	b := trainBench{device: cpu, rounds: 5, warmup: 20, steps: 100, interval: 10}
	flags := flag.NewFlagSet("bench train", flag.ExitOnError)
	flags.StringVar(&b.device, "device", b.device, "cpu, or cuda")
	flags.StringVar(&b.data, "data", "", "a `folder` of data sets, searched before those of $LINGO_DATA and "+debianData)
	flags.BoolVar(&b.synthetic, "synthetic", false, "use made-up data of the same shapes")
	if err := b.parseFlags(flags, args); err != nil {
		return err
	}
	b.data = strings.Join([]string{b.data, os.Getenv("LINGO_DATA"), debianData}, string(os.PathListSeparator))
	if err := b.open(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	return b.timeAll(ctx)
}

// parseFlags adds the flags that train and validate share, and reads all. What b has is the default.
func (b *trainBench) parseFlags(flags *flag.FlagSet, args []string) error {
	pythonFlag(flags, &b.python)
	flags.StringVar(&b.prebuilt, "lingo", "", "the lingo `program` to time, in place of a fresh build")
	flags.StringVar(&b.models, "models", models, "the experiments to time, with commas between")
	flags.BoolVar(&b.compile, "compile", true, "also time torch.compile, whose first round can take minutes; --compile=false leaves it out")
	flags.DurationVar(&b.budget, "budget", b.budget, "stop torch.compile where the whole would take longer than this; 0 never does")
	flags.BoolVar(&b.tf32, "tf32", false, "let every trainer use TF32 on the GPU")
	flags.IntVar(&b.threads, "threads", runtime.GOMAXPROCS(0), "threads for every trainer")
	flags.IntVar(&b.rounds, "rounds", b.rounds, "times to run each trainer, in turn")
	flags.IntVar(&b.warmup, "warmup", b.warmup, "steps of a round that are not timed")
	flags.IntVar(&b.steps, "steps", b.steps, "steps of a round that are timed")
	flags.IntVar(&b.interval, "interval", b.interval, "steps in one timing")
	switch err := flags.Parse(args); {
	case err != nil:
		return err
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case min(b.threads, b.rounds, b.warmup, b.steps, b.interval) < 1:
		return errors.New("--threads, --rounds, --warmup, --steps and --interval must be positive")
	case b.warmup%b.interval != 0 || b.steps%b.interval != 0:
		return errors.New("--warmup and --steps must be multiples of --interval")
	case b.device != cpu && b.device != cuda:
		return fmt.Errorf("--device: got %q, want cpu or cuda", b.device)
	case b.tf32 && b.device != cuda:
		return errors.New("--tf32 needs --device cuda")
	}
	for model := range strings.SplitSeq(b.models, ",") {
		if synthesizers[model] == nil {
			return fmt.Errorf("--models: got %q, want some of %s", model, models)
		}
	}
	return nil
}

// open gives b a workspace with the experiments, the twins and any made-up data.
func (b *trainBench) open(ctx context.Context) (err error) {
	b.began = time.Now()
	if b.prebuilt == "" {
		b.workspace, err = newWorkspace(ctx)
	} else {
		b.workspace, err = workspaceAround(b.prebuilt)
	}
	if err != nil {
		return err
	}
	if err := b.fill(ctx); err != nil {
		return errors.Join(err, b.close())
	}
	return nil
}

func (b *trainBench) fill(ctx context.Context) (err error) {
	if err := errors.Join(os.CopyFS(b.scratch, twins), os.CopyFS(filepath.Join(b.scratch, "experiments"), experiments.Files())); err != nil {
		return err
	}
	if b.device == cuda {
		// Without Python, lingo has the system's libraries, or says that it has none.
		b.libraries, _ = output(exec.CommandContext(ctx, b.python, filepath.Join(b.scratch, "torch", "libraries.py")))
	}
	if b.synthetic {
		b.data, b.sets = filepath.Join(b.scratch, "data"), map[string][]string{}
		for model := range strings.SplitSeq(b.models, ",") {
			if b.sets[model], err = synthesize(b.data, model, syntheticBatches); err != nil {
				return err
			}
		}
	}
	return nil
}

// timeAll prints the table of step times. Without PyTorch, it has lingo's alone.
func (b *trainBench) timeAll(ctx context.Context) error {
	lingo, err := output(b.lingoCommand(ctx, "--version"))
	if err != nil {
		return err
	}
	torch, noTorch := output(b.twin(ctx, "--describe", "--device", b.device))
	if noTorch != nil {
		torch = "no PyTorch"
		fmt.Fprintf(os.Stderr, "PyTorch is left out: %v\nName a Python that has it for --device %s with --python or $LINGO_PYTHON.\n", noTorch, b.device)
	}
	var (
		comparisons []comparison
		failures    error
		chosen      = strings.Split(b.models, ",")
	)
	for i, model := range chosen {
		var peers []*result
		if noTorch == nil {
			peers = b.peers()
		}
		if c, err := b.compare(ctx, model, peers, len(chosen)-i); err != nil {
			failures = errors.Join(failures, err)
		} else {
			comparisons = append(comparisons, c)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	fmt.Printf("%s\n%s, built with %s; %s\nfloat32, --device %s --tf32=%t --synthetic=%t --threads %d --rounds %d --warmup %d --steps %d\n\n",
		machine(), lingo, runtime.Version(), torch, b.device, b.tf32, b.synthetic, b.threads, b.rounds, b.warmup, b.steps)
	return errors.Join(failures, report(os.Stdout, comparisons))
}

// peers returns the ways in which to run PyTorch.
func (b *trainBench) peers() []*result {
	peers := []*result{{name: "PyTorch eager"}}
	if b.compile && b.device == cuda { // first, as the likeliest to be fastest
		peers = append(peers, &result{name: "PyTorch compiled, CUDA graphs", compile: "reduce-overhead"})
	}
	if b.compile {
		peers = append(peers, &result{name: "PyTorch compiled", compile: "default"})
	}
	return peers
}

// compare runs the trainers in turn, so that a slow spell of the machine falls on
// all. A peer may fail, as torch.compile does without a C++ compiler; the report
// says so. What is left of the budget is shared among the models that are left.
func (b *trainBench) compare(ctx context.Context, model string, peers []*result, modelsLeft int) (comparison, error) {
	compiling := ctx
	if b.budget > 0 {
		var cancel context.CancelFunc
		compiling, cancel = context.WithTimeout(ctx, (b.budget-time.Since(b.began))/time.Duration(modelsLeft))
		defer cancel()
	}
	lingo := &result{name: "lingo"}
	for i := range b.rounds {
		fmt.Fprintf(os.Stderr, "%s: round %d of %d\n", model, i+1, b.rounds)
		if err := lingo.add(b.runLingo(ctx, model, b.sets[model]...)); err != nil {
			return comparison{}, err
		}
		for _, peer := range peers {
			switch {
			case peer.err != nil:
			case peer.compile == "":
				peer.err = peer.add(b.runTwin(ctx, model))
			default:
				if peer.err = peer.add(b.runTwin(compiling, model, "--compile", peer.compile)); peer.err != nil && compiling.Err() != nil {
					peer.err = errors.New("it ran out of time; raise --budget")
				}
			}
		}
	}
	return comparison{model, lingo, peers}, nil
}
