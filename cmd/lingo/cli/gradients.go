package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/checker"
	"github.com/lingo/lingo/runtime"
)

// A gradientReport is what check --gradients finds.
type gradientReport []fileGradients

type fileGradients struct {
	File    string                  `json:"file"`
	Variant string                  `json:"variant,omitempty"`
	Layers  []runtime.GradientCheck `json:"layers"`
}

// checkGradients takes the sound experiments one at a time, since each uses all cores.
func checkGradients(cmd *cobra.Command, exp *experimentFlags, files []checker.File) (report gradientReport, err error) {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	for _, f := range files {
		for _, variant := range f.Sound {
			opts := exp.options(nil)
			opts.Variant = variant
			e, err := runtime.Open(f.Path, opts)
			if err != nil {
				return nil, err
			}
			layers, err := e.CheckGradients(ctx)
			if err != nil {
				return nil, err
			}
			report = append(report, fileGradients{f.Path, variant, layers})
		}
	}
	return report, nil
}

func (r gradientReport) count(verdict runtime.GradientVerdict) (n int) {
	for _, f := range r {
		for _, l := range f.Layers {
			if l.Verdict == verdict {
				n++
			}
		}
	}
	return n
}

func (r gradientReport) tables() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, f := range r {
		name := f.File
		if f.Variant != "" {
			name = checker.Variant{File: f.File, Args: f.Variant}.String()
		}
		fmt.Fprintf(w, "%s\nlayer\tclass\tpath\treverse\tfinite\tallowed\tstatus\n", name)
		for _, l := range f.Layers {
			status := strings.TrimSuffix(string(l.Verdict)+": "+l.Note, ": ")
			fmt.Fprintf(w, "%s\t%s\t%s\t%.0e\t%.0e\t%.0e\t%s\n", l.Layer, l.Class, l.Path, l.Reverse, l.Finite, l.Allowed, status)
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // to memory
	return b.String()
}

// summary continues the line that sums up a check.
func (r gradientReport) summary() string {
	if len(r) == 0 {
		return ""
	}
	var counts []string
	for _, verdict := range []runtime.GradientVerdict{runtime.GradientsAgree, runtime.GradientsMeant, runtime.GradientsUnsure, runtime.GradientsWrong} {
		if n := r.count(verdict); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", verdict))
		}
	}
	return "; gradients: " + strings.Join(counts, ", ")
}
