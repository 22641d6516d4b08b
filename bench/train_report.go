package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// result is all the rounds of one trainer on one model.
type result struct {
	name      string
	bfloat16  bool
	rounds    []round
	peakBytes float64 // 0 if it is not known
	err       error   // why it dropped out
}

func (r *result) add(next round, peakBytes float64, err error) error {
	if err == nil {
		r.rounds, r.peakBytes = append(r.rounds, next), max(r.peakBytes, peakBytes)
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
	model        string
	flops        float64 // of a step
	lingo        *result
	alternatives []*alternative
	torch        []*result
}

// A baseline is what a row is measured against. What is not known is 0.
type baseline struct {
	stepMS, bytes float64
	peakMS        float64 // a step at the processor's peak
}

// baseline returns the best of the PyTorches that have r's precision. Only
// lingo's own FLOPs are known, and the peak is that of float32.
func (c comparison) baseline(r *result, peak float64) (base baseline) {
	if peak > 0 && !r.bfloat16 && !slices.Contains(c.torch, r) {
		base.peakMS = 1e3 * c.flops / peak
	}
	for _, torch := range c.torch {
		if torch.err == nil && torch.bfloat16 == r.bfloat16 {
			base.stepMS, base.bytes = leastKnown(base.stepMS, torch.stepMS()), leastKnown(base.bytes, torch.peakBytes)
		}
	}
	return base
}

// report prints the table. peak is in FLOPs a second, or 0.
func report(w io.Writer, comparisons []comparison, peak float64) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "model\ttrainer\tstep ms\trounds\tspeed-up\tof peak\tpeak MB\tmemory\tloss")
	var notes strings.Builder
	for _, c := range comparisons {
		finished := []*result{c.lingo}
		for _, a := range c.alternatives {
			finished = append(finished, &a.result)
			fmt.Fprintf(&notes, "\nOn %s, %s is %.2f times as fast as lingo's %s.", c.model, a.name, c.lingo.stepMS()/a.stepMS(), a.contrast)
		}
		for _, r := range c.torch {
			if r.err != nil {
				fmt.Fprintf(&notes, "\n%s failed on %s and is left out: %v", r.name, c.model, r.err)
				continue
			}
			finished = append(finished, r)
		}
		for _, r := range finished {
			fmt.Fprintf(table, "%s\t%s\n", c.model, r.row(c.baseline(r, peak)))
		}
	}
	fmt.Fprintln(table, "\nrounds: the lowest and highest median of a round. speed-up: over the fastest PyTorch of that precision.")
	fmt.Fprintf(table, "of peak: the FLOPs that lingo executes, as a share of the processor's %s GFLOP/s in float32.\n", quotient("%.1f", peak, 1e9))
	fmt.Fprintln(table, "peak MB: of the host's memory. memory: that over the leanest PyTorch's.")
	fmt.Fprintln(table, notes.String())
	return table.Flush()
}

func (r *result) row(base baseline) string {
	var medians []float64
	for _, round := range r.rounds {
		medians = append(medians, median(round.stepMS))
	}
	ms := r.stepMS()
	return fmt.Sprintf("%s\t%.2f\t%.2f-%.2f\t%s\t%s\t%s\t%s\t%.3f", r.name, ms, slices.Min(medians), slices.Max(medians),
		quotient("%.2f", base.stepMS, ms), quotient("%.0f%%", 100*base.peakMS, ms),
		quotient("%.0f", r.peakBytes, 1e6), quotient("%.2f", r.peakBytes, base.bytes), r.rounds[0].lastLoss())
}

// quotient formats a/b, unless either is unknown.
func quotient(format string, a, b float64) string {
	if a == 0 || b == 0 {
		return "?"
	}
	return fmt.Sprintf(format, a/b)
}

func leastKnown(a, b float64) float64 {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
