package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
)

// result is all the rounds of one trainer on one model.
type result struct {
	name    string
	compile string // torch.compile's mode, if it is used
	rounds  []round
	err     error // why it dropped out
}

func (r *result) add(next round, err error) error {
	if err == nil {
		r.rounds = append(r.rounds, next)
	}
	return err
}

// stepMS is the median of every timing in every round.
func (r *result) stepMS() float64 {
	var all []float64
	for _, round := range r.rounds {
		all = append(all, round.stepMS...)
	}
	return median(all)
}

type comparison struct {
	model string
	lingo *result
	torch []*result
}

func report(w io.Writer, comparisons []comparison) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "model\ttrainer\tstep ms\trounds\tratio\tpeak MB\tloss")
	var failures strings.Builder
	for _, c := range comparisons {
		finished, baseline := []*result{c.lingo}, math.Inf(1)
		for _, r := range c.torch {
			if r.err != nil {
				fmt.Fprintf(&failures, "\n%s failed on %s and is left out: %v\n", r.name, c.model, r.err)
				continue
			}
			finished, baseline = append(finished, r), min(baseline, r.stepMS())
		}
		for _, r := range finished {
			fmt.Fprintf(table, "%s\t%s\n", c.model, r.row(baseline))
		}
	}
	fmt.Fprintln(table, "\nratio: the step time over that of the fastest PyTorch; less is better.")
	fmt.Fprintln(table, "rounds: the lowest and highest median of a round. peak MB: of the host's memory.")
	fmt.Fprint(table, failures.String())
	return table.Flush()
}

func (r *result) row(baseline float64) string {
	var medians, peaks []float64
	for _, round := range r.rounds {
		medians, peaks = append(medians, median(round.stepMS)), append(peaks, round.peakBytes)
	}
	peak := "?"
	if bytes := slices.Max(peaks); bytes > 0 {
		peak = fmt.Sprintf("%.0f", bytes/1e6)
	}
	ratio := "?"
	if !math.IsInf(baseline, 0) {
		ratio = fmt.Sprintf("%.2f", r.stepMS()/baseline)
	}
	return fmt.Sprintf("%s\t%.2f\t%.2f-%.2f\t%s\t%s\t%.3f", r.name,
		r.stepMS(), slices.Min(medians), slices.Max(medians), ratio, peak, r.rounds[0].lastLoss())
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
