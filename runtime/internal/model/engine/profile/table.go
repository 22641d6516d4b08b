package profile

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
)

// String lays s out in tables. The total comes last, where a terminal keeps it in view.
func (s Summary) String() string {
	const figures = "ms/step    time  GFLOP/s  of peak   calls  op"
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s\tpath\tscope\tshapes\n", figures)
	for _, r := range s.Ops {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", s.figures(r), cmp.Or(r.Path, "-"), cmp.Or(r.Scope, "-"), r.Shapes)
	}
	_ = table.Flush() // text cannot fail
	fmt.Fprintf(&text, "\n%s\n", figures)
	for _, r := range s.Kinds {
		fmt.Fprintln(&text, s.figures(r))
	}
	fmt.Fprintf(&text, "%s\n\nMeans of %d steps after %d of warm-up, on %s, whose peak is %.1f GFLOP/s.\n",
		s.figures(s.Total), s.Steps, WarmupSteps, s.Device, s.PeakGFLOPS)
	return text.String()
}

func (s Summary) figures(r Row) string {
	return fmt.Sprintf("%7.3f  %5.1f%%  %7.1f  %6.1f%%  %6.2f  %s", r.MS, 100*r.MS/s.Total.MS, r.GFLOPS, 100*r.OfPeak, r.Calls, r.Name)
}
