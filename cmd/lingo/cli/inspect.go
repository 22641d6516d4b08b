package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/runs"
	"github.com/lingo/lingo/internal/sheet"
	"github.com/lingo/lingo/runtime"
)

func newInspect() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect EXP",
		Short: "Show one batch as the model sees it, and what each layer makes of it",
		Long: `Show one batch as the model sees it: its features, its tokens and which of them
count in the loss, and each layer's activations and gradients.

The batch is the one that training would take next, with its augmentation. The
weights are those of the run's newest checkpoint, or else those that a run would
start from. It writes nothing to the run folder.`,
		Example: `  lingo inspect experiment.star --images batch.png
  lingo inspect runs/NAME-HASH --split test --format json`,
	}
	var (
		opts           runtime.InspectOptions
		format, images string
		shown          uint
	)
	exp := takeExperiment(cmd)
	addRunFlags(cmd, &opts.RunOptions)
	cmd.Flags().StringVar(&opts.Split, "split", "", "take the batch from the split `S` (default train)")
	complete(cmd, "split", exp.completeSplit)
	addTaskFlag(cmd, &opts.Task)
	addBestFlag(cmd, &opts.Best)
	cmd.Flags().UintVar(&shown, "samples", 4, "show the tokens, columns and classes of the first `N` samples")
	complete(cmd, "samples", cobra.NoFileCompletions)
	cmd.Flags().StringVar(&images, "images", "", "draw the batch's images on one sheet, in `FILE.png`")
	addChoice(cmd, &format, "format", "how to print the results", formatText, formatJSON)

	cmd.RunE = exp.running(&opts.RunOptions, func(ctx context.Context, e *runtime.Experiment) error {
		if images != "" && !strings.HasSuffix(strings.ToLower(images), "."+formatPNG) {
			return usageError{fmt.Errorf("--images: got %s, want the name of a .png file", images)}
		}
		found, err := e.Inspect(ctx, opts)
		if err != nil {
			return err
		}
		if images != "" {
			if err := writeWhole(images, nil, func(w io.Writer) error { return drawBatch(w, found) }); err != nil {
				return err
			}
			cmd.PrintErrf("drew the batch's %s in %s, row by row\n", counted(len(found.Samples), "image", "images"), images)
		}
		found.Samples = found.Samples[:min(shown, uint(len(found.Samples)))]
		if format == formatJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(found)
		}
		return writeInspection(cmd.OutOrStdout(), found)
	})
	return cmd
}

// legibleSide is the size in pixels up to which small images are enlarged.
const legibleSide = 96

// drawBatch draws the first feature that is images. Values beyond 0 to 1 are scaled to fit.
func drawBatch(w io.Writer, found *runtime.Inspection) error {
	for _, f := range found.Features {
		if !sheet.IsImage(f.Shape[1:]) {
			continue
		}
		var s sheet.Sheet
		for image := range slices.Chunk(sheet.Fitted(f.Data), len(f.Data)/f.Shape[0]) {
			if err := s.Add(f.Shape[1:], image); err != nil {
				return err
			}
		}
		s.Enlarge(legibleSide)
		return s.WritePNG(w)
	}
	return usageError{errors.New("--images needs a feature of shape [batch, height, width, channels], with 1, 3 or 4 channels, and the batch has none")}
}

func writeInspection(w io.Writer, found *runtime.Inspection) error {
	const columns = "SHAPE\tMEAN\tSTD\tMIN\tMAX\tZEROS"
	stats := func(s runtime.TensorStats) string {
		zeros := fmt.Sprintf("%.0f%%", 100*s.Zeros)
		if s.NotFinite > 0 {
			zeros += fmt.Sprintf(" (%d not finite)", s.NotFinite)
		}
		return fmt.Sprintf("%v\t%.3g\t%.3g\t%.3g\t%.3g\t%s", s.Shape, s.Mean, s.Std, s.Min, s.Max, zeros)
	}
	table := tabwriter.NewWriter(w, 0, 0, len(gap), ' ', 0)
	fmt.Fprintf(table, "step %d, %s: loss %.5g\n", found.Step, runtime.Record{Task: found.Task, Split: found.Split}.Source(), found.Loss)
	fmt.Fprintln(table, "\nFEATURE\t"+columns)
	for _, f := range found.Features {
		fmt.Fprintf(table, "%s\t%s\n", f.Name, stats(f.Stats))
	}
	for i, s := range found.Samples {
		writeSample(table, i+1, s)
	}
	fmt.Fprintln(table, "\nLAYER\tCLASS\t"+columns+"\tGRAD\tWEIGHTS\tWEIGHT GRAD")
	for _, l := range found.Layers {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", l.Name, l.Class, stats(l.Output), spellNorm(l.GradientNorm), spellNorm(l.WeightNorm), spellNorm(l.WeightGrad))
	}
	return table.Flush()
}

func spellNorm[T ~float32](norm *T) string {
	if norm == nil {
		return "-"
	}
	return fmt.Sprintf("%.4g", *norm)
}

// writeSample quotes each token, and brackets those that count in the loss.
func writeSample(w io.Writer, number int, s runtime.InspectedSample) {
	if len(s.Classes)+len(s.Texts)+len(s.Columns) == 0 {
		return
	}
	fmt.Fprintf(w, "\nsample %d", number)
	if s.Weight != nil {
		fmt.Fprintf(w, ", with weight %g", *s.Weight)
	}
	fmt.Fprintln(w)
	for _, text := range s.Texts {
		tokens, counted := make([]string, len(text.Tokens)), 0
		for i, token := range text.Tokens {
			if tokens[i] = strconv.Quote(token); text.Counted != nil && text.Counted[i] {
				tokens[i], counted = "["+tokens[i]+"]", counted+1
			}
		}
		if text.Counted != nil {
			tokens = append(tokens, fmt.Sprintf(" (the %d in brackets count in the loss)", counted))
		}
		fmt.Fprintf(w, "  %s\t%s\n", text.Feature, strings.Join(tokens, " "))
	}
	for _, c := range s.Columns {
		fmt.Fprintf(w, "  %s\t%.5g\n", runs.Printable(c.Name), c.Value)
	}
	for _, feature := range slices.Sorted(maps.Keys(s.Classes)) {
		fmt.Fprintf(w, "  %s\t%q\n", feature, s.Classes[feature])
	}
}
