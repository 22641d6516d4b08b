package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"
)

// A probe is a command that is timed from its start to its exit.
type probe struct {
	command []string
	want    string       // what its output must hold, to show that it did the job
	dir     string       // to run it in; "" is the working directory
	status  int          // that it must exit with
	before  func() error // unless nil, prepares each run

	ms, cpuMs, peakBytes []float64
}

// measure runs the probes in turn, so that a slow spell of the machine falls on
// all. A first round, which fills the caches, is not counted.
func measure(ctx context.Context, rounds int, probes ...*probe) error {
	for round := range rounds + 1 {
		for _, p := range probes {
			if p.before != nil {
				if err := p.before(); err != nil {
					return err
				}
			}
			cmd := exec.CommandContext(ctx, p.command[0], p.command[1:]...)
			var stderr bytes.Buffer
			cmd.Dir, cmd.Stderr = p.dir, &stderr
			start := time.Now()
			out, err := cmd.Output()
			elapsed := time.Since(start)
			if cmd.ProcessState.ExitCode() != p.status {
				return failure(cmd, cmp.Or(err, fmt.Errorf("it succeeded, want exit status %d", p.status)), &stderr)
			}
			if !bytes.Contains(out, []byte(p.want)) {
				return fmt.Errorf("%s did not print %q", cmd, p.want)
			}
			if round > 0 {
				p.ms, p.peakBytes = append(p.ms, elapsed.Seconds()*1e3), append(p.peakBytes, peakMemory(cmd.ProcessState))
				p.cpuMs = append(p.cpuMs, (cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()).Seconds()*1e3)
			}
		}
	}
	return nil
}

const probeColumns = "ms\trange\tpeak MB"

func (p *probe) cells() string {
	peak := "?"
	if most := slices.Max(p.peakBytes); most > 0 {
		peak = fmt.Sprintf("%.0f", most/1e6)
	}
	return fmt.Sprintf("%.1f\t%.1f-%.1f\t%s", median(p.ms), slices.Min(p.ms), slices.Max(p.ms), peak)
}

// parseRounds adds the flag --rounds, and parses args.
func parseRounds(flags *flag.FlagSet, args []string, byDefault int) (int, error) {
	rounds := flags.Int("rounds", byDefault, "times to run each command, in turn")
	switch err := flags.Parse(args); {
	case err != nil:
		return 0, err
	case flags.NArg() > 0:
		return 0, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case *rounds < 1:
		return 0, errors.New("--rounds must be positive")
	}
	return *rounds, nil
}

// benchShow times lingo show, and Hydra printing a like config.
func benchShow(ctx context.Context, args []string) (err error) {
	var python string
	flags := flag.NewFlagSet("bench show", flag.ExitOnError)
	pythonFlag(flags, &python)
	rounds, err := parseRounds(flags, args, 21)
	if err != nil {
		return err
	}
	const probeHydra = "import hydra, platform; print(hydra.__version__, 'on Python', platform.python_version())"
	const advice = "Name a Python that has hydra-core with --python or $LINGO_PYTHON; Hydra 1.3 does not start on Python 3.14"
	version, err := output(exec.CommandContext(ctx, python, "-c", probeHydra))
	if err != nil {
		return fmt.Errorf("%w\n%s", err, advice)
	}
	w, err := newWorkspace(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.close()) }()

	lingo := &probe{command: []string{w.lingo, "show", filepath.Join(w.root, "experiments", "lenet5.star")}, want: "units = 300"}
	hydra := &probe{command: []string{python, filepath.Join(w.root, "bench", "hydra", "app.py"), "--cfg", "job"}, want: "units: 300"}
	if err := measure(ctx, rounds, lingo, hydra); err != nil {
		return fmt.Errorf("%w\n%s", err, advice)
	}
	fmt.Printf("%s\nHydra %s; medians of --rounds %d\n\n", machine(), version, rounds)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "command\t%s\nlingo show\t%s\nHydra --cfg job\t%s\n", probeColumns, lingo.cells(), hydra.cells())
	fmt.Fprintf(table, "\nlingo is %.1f times as fast; the target is 20.\n", median(hydra.ms)/median(lingo.ms))
	return table.Flush()
}
