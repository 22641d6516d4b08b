package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/tabwriter"
)

// variant is an experiment whose model no other has, so that no result can be reused.
const variant = `load("../base.star", base = "experiment")

experiment = base.copy(name = "variant_%d")
experiment.layers[-1].units = %d
`

// benchDiff times lingo diff --base over repositories of variations on LeNet-5, and lingo
// show. Given another build, such as a release, it runs the two in turn.
func benchDiff(ctx context.Context, args []string) (err error) {
	flags := flag.NewFlagSet("bench diff", flag.ExitOnError)
	released := flags.String("released", "", "a lingo `program` to compare with")
	size := flags.Int("experiments", 1000, "how many the repository has")
	rounds, err := parseRounds(flags, args, 5)
	if err != nil {
		return err
	}
	w, err := newWorkspace(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	programs := []string{w.lingo}
	if *released != "" {
		path, err := exec.LookPath(*released)
		if err == nil {
			path, err = filepath.Abs(path)
		}
		if err != nil {
			return err
		}
		programs = append(programs, path)
	}
	// These are the release's own files, which both programs can read.
	experiments := filepath.Join(w.root, "release", "compat", "testdata", "experiments")
	base, err := os.ReadFile(filepath.Join(experiments, "lenet5.star"))
	if err != nil {
		return err
	}
	dir := filepath.Join(w.scratch, "repository")
	if err := commitVariants(ctx, dir, base, *size); err != nil {
		return err
	}

	fmt.Printf("%s\n%d experiments; medians of --rounds %d, and ten times as many for show\n\n", machine(), *size, rounds)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "command\tms\tCPU ms\treleased ms\tCPU ms\tratio\tCPU ratio\ttarget")
	diff := []string{"diff", "--base", "HEAD", "--format", "json", "variants"}
	const showRounds = 10
	for _, job := range []struct {
		name, base string
		probe      probe
		rounds     int
		target     float64
	}{
		{"diff, nothing changed", string(base), probe{command: diff, want: fmt.Sprintf(`"unchanged": %d`, *size)}, rounds, 1.5},
		{"diff, a comment added", string(base) + "# new\n", probe{command: diff, want: fmt.Sprintf(`"unchanged": %d`, *size)}, rounds, 1.5},
		{"diff, the base changed", strings.Replace(string(base), "kernel = 5", "kernel = 3", 1), probe{command: diff, want: `"unchanged": 0`, status: 1}, rounds, 1.5},
		{"show lenet5", string(base), probe{command: []string{"show", "base.star"}, want: "units = 300"}, showRounds * rounds, 1.1},
		{"show llama_tiny", string(base), probe{command: []string{"show", filepath.Join(experiments, "llama_tiny.star")}, want: "max_steps"}, showRounds * rounds, 1.1},
	} {
		if err := os.WriteFile(filepath.Join(dir, "base.star"), []byte(job.base), 0o666); err != nil {
			return err
		}
		var probes []*probe
		for _, program := range programs {
			p := job.probe
			p.command, p.dir = append([]string{program}, p.command...), dir
			probes = append(probes, &p)
		}
		if err := measure(ctx, job.rounds, probes...); err != nil {
			return err
		}
		ours := probes[0]
		fmt.Fprintf(table, "%s\t%.1f\t%.1f", job.name, median(ours.ms), median(ours.cpuMs))
		for _, theirs := range probes[1:] {
			fmt.Fprintf(table, "\t%.1f\t%.1f\t%.2f\t%.2f\t%.1f", median(theirs.ms), median(theirs.cpuMs),
				median(ours.ms)/median(theirs.ms), median(ours.cpuMs)/median(theirs.cpuMs), job.target)
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}

func commitVariants(ctx context.Context, dir string, base []byte, n int) error {
	if err := os.MkdirAll(filepath.Join(dir, "variants"), 0o777); err != nil {
		return err
	}
	err := os.WriteFile(filepath.Join(dir, "base.star"), base, 0o666)
	for i := 0; i < n && err == nil; i++ {
		err = os.WriteFile(filepath.Join(dir, "variants", fmt.Sprintf("%d.star", i)), fmt.Appendf(nil, variant, i, 100+i), 0o666)
	}
	if err != nil {
		return err
	}
	const settings = "-c user.name=bench -c user.email=bench@example.com -c commit.gpgsign=false "
	for _, command := range []string{"init", "add .", "commit --no-verify -m variants"} {
		git := exec.CommandContext(ctx, "git", strings.Fields(settings+command)...)
		git.Dir = dir
		if _, err := output(git); err != nil {
			return err
		}
	}
	return nil
}
