package main

import (
	"context"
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

// The values of --device.
const (
	cpu  = "cpu"
	cuda = "cuda"
)

// debianData is where Debian's packages put data sets.
const debianData = "/usr/share/datasets"

// syntheticBatches is the length of a made-up epoch.
const syntheticBatches = 100

// trainBench times a training step of lingo and of PyTorch.
type trainBench struct {
	*workspace
	pace
	prebuilt, python, device string
	models                   []model
	data                     string // folders, listed as in $PATH
	compile, tf32, synthetic bool
	avx2, bfloat16, quality  bool
	threads, rounds          int
	budget                   time.Duration

	began     time.Time
	peak      float64 // the most FLOPs a second that the CPU has done so far
	libraries string  // folders with the CUDA libraries of Python's packages
}

func benchTrain(ctx context.Context, args []string) (err error) {
	b := trainBench{device: cpu, rounds: 3, pace: pace{warmup: 10, steps: 40, interval: 10}}
	flags := flag.NewFlagSet("bench train", flag.ExitOnError)
	flags.StringVar(&b.device, "device", b.device, "cpu, or cuda")
	flags.StringVar(&b.data, "data", "", "a `folder` of data sets, searched before those of $LINGO_DATA and "+debianData)
	flags.BoolVar(&b.synthetic, "synthetic", false, "use made-up data of the same shapes")
	flags.BoolVar(&b.avx2, "avx2", false, "hold every trainer to AVX2")
	flags.BoolVar(&b.bfloat16, "bfloat16", true, "also time bfloat16, beside PyTorch's autocast, on some models")
	flags.BoolVar(&b.quality, "quality", false, "also train gpt_tiny to its end, in float32 and in bfloat16")
	if err := b.parseFlags(flags, args, allModels()); err != nil {
		return err
	}
	b.data = dataFolders(b.data)
	if err := b.open(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	if err := b.timeAll(ctx); err != nil {
		return err
	}
	return b.checkGPTTiny(ctx)
}

// dataFolders lists where to look for data sets, as in $PATH.
func dataFolders(first string) string {
	return strings.Join([]string{first, os.Getenv("LINGO_DATA"), debianData}, string(os.PathListSeparator))
}

// parseFlags adds the flags that train and validate share, and reads all. What b has is the default.
func (b *trainBench) parseFlags(flags *flag.FlagSet, args []string, names string) (err error) {
	pythonFlag(flags, &b.python)
	flags.StringVar(&b.prebuilt, "lingo", "", "the lingo `program` to time, in place of a fresh build")
	flags.StringVar(&names, "models", names, "the experiments to time, with commas between")
	flags.BoolVar(&b.compile, "compile", true, "also time torch.compile, whose first round can take minutes; --compile=false leaves it out")
	flags.DurationVar(&b.budget, "budget", b.budget, "stop what would make the whole take longer than this, torch.compile first; 0 never does")
	flags.BoolVar(&b.tf32, "tf32", false, "let every trainer use TF32 on the GPU")
	flags.IntVar(&b.threads, "threads", runtime.GOMAXPROCS(0), "threads for every trainer")
	flags.IntVar(&b.rounds, "rounds", b.rounds, "times to run each trainer, in turn")
	flags.IntVar(&b.warmup, "warmup", b.warmup, "steps of a round that are not timed")
	flags.IntVar(&b.steps, "steps", b.steps, "steps of a round that are timed")
	flags.IntVar(&b.interval, "interval", b.interval, "steps in one timing; the slow models divide this, and with it --warmup and --steps")
	switch err := flags.Parse(args); {
	case err != nil:
		return err
	case b.python == "":
		return errors.New("--python names no program")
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
	if b.models, err = findModels(names); err != nil {
		return fmt.Errorf("--models: %w", err)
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
	if err := errors.Join(os.CopyFS(b.scratch, ownFiles), os.CopyFS(filepath.Join(b.scratch, "experiments"), experiments.Files())); err != nil {
		return err
	}
	if b.device == cuda {
		// Without Python, lingo has the system's libraries, or says that it has none.
		b.libraries, _ = output(exec.CommandContext(ctx, pythonBuilds(b.python)[0], filepath.Join(b.scratch, "torch", "libraries.py")))
	}
	// Each model's made-up data is in a folder of its own, since some share the names of files.
	for i, m := range b.models {
		if b.synthetic || m.noRealData {
			if b.models[i], err = m.withMadeUpData(filepath.Join(b.scratch, "data", m.name), syntheticBatches); err != nil {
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
	builds := b.findBuilds(ctx)
	var (
		comparisons []comparison
		failures    error
	)
	for i, m := range b.models {
		if c, err := b.compare(ctx, m, b.peers(m, builds), len(b.models)-i); err != nil {
			failures = errors.Join(failures, err)
		} else {
			comparisons = append(comparisons, c)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	fmt.Printf("%s\n%s, built with %s\n%s--device %s --avx2=%t --tf32=%t --synthetic=%t --threads %d --rounds %d --warmup %d --steps %d\n\n",
		machine(), lingo, runtime.Version(), describeBuilds(builds), b.device, b.avx2, b.tf32, b.synthetic, b.threads, b.rounds, b.warmup, b.steps)
	return errors.Join(failures, report(os.Stdout, comparisons, b.peak))
}
