package cli

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/atomicfile"
	"github.com/lingo/lingo/runtime"
)

const (
	formatCSV   = "csv"
	formatJSONL = "jsonl"
	formatPNG   = "png"
)

// foreignFormats are the extensions of binary files, which no program would open if they held CSV.
var foreignFormats = []string{"jpg", "jpeg", "webp", "gif", "bmp", "tif", "tiff", "npy", "npz", "parquet", "xlsx", "xls", "pt", "pkl", "h5", "pdf"}

func newPredict() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "predict EXP FILE",
		Short: "Write a prediction for each sample of a file",
		Long: `Write a prediction for each sample of a file, in order: a class and the
probability of each, a value, the outputs of a task that was declared in Starlark,
or a line of text from a Seq2Seq, which searches as its eval.decoder says unless
the flags say otherwise.

EXP may also be a bundle from 'lingo export'. FILE is of the kind that the model
was trained on, and needs no labels. With --split, the samples are those of one of
the experiment's splits, and their labels are written beside the predictions.`,
		Example: `  lingo predict runs/NAME-HASH new.csv
  lingo predict model.lingo reviews.txt --format jsonl --output predictions.jsonl
  lingo predict runs/NAME-HASH --samples 64 --output sheet.png`,
	}
	var format, output, split string
	var samples int
	trained := takePredictor(cmd)
	addFrozenFlag(cmd, &trained.opts.RunOptions)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		switch drawn := cmd.Flags().Changed("samples"); {
		case split != "" && (drawn || len(args) != 1):
			return errors.New("--split is in the place of FILE and of --samples; give only EXP with it")
		case split != "":
		case drawn && samples < 1:
			return fmt.Errorf("--samples: got %d, want at least 1", samples)
		case drawn && len(args) != 1:
			return fmt.Errorf("got %d arguments, want only EXP, since --samples is in the place of FILE", len(args))
		case !drawn && len(args) != 2:
			return fmt.Errorf("got %d arguments, want EXP and FILE: a run folder or a bundle, and the samples", len(args))
		}
		return nil
	}
	cmd.ValidArgsFunction = nil // any file
	addChoice(cmd, &format, "format", "how to write the predictions", formatCSV, formatJSONL, formatPNG)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`, once all is predicted; FILE.jsonl or FILE.png implies that format, and a new FOLDER/ a PNG for each sample")
	cmd.Flags().IntVar(&samples, "samples", 0, "in the place of FILE, draw `N` samples of the outputs that need no data")
	complete(cmd, "samples", cobra.NoFileCompletions)
	cmd.Flags().StringVar(&split, "split", "", "in the place of FILE, predict for the split `NAME`, and write its labels too")
	complete(cmd, "split", trained.experiment.completeSplit)
	search := takeSearch(cmd, 0)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(output), "."))
		switch {
		case cmd.Flags().Changed("format"):
		case extension == formatJSONL, extension == formatPNG:
			format = extension
		case slices.Contains(foreignFormats, extension):
			return usageError{fmt.Errorf("--output: cannot write a .%s file; name a .csv, .jsonl or .png file, or a FOLDER/ for images", extension)}
		}
		if namesFolder(output) {
			if cmd.Flags().Changed("format") && format != formatPNG {
				return usageError{fmt.Errorf("--output: got the folder %s, which is for images; name a file for --format %s", output, format)}
			}
			format = formatPNG
		}
		if format == formatPNG && output == "" {
			return usageError{errors.New("--format png needs --output")}
		}
		p, err := trained.open(cmd, args[0])
		if err != nil {
			return err
		}
		defer p.Close()
		if err := configureTranslation(cmd, p, search, format); err != nil {
			return err
		}
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		predict := func(emit func(runtime.Prediction) error) error {
			if split != "" {
				return p.PredictSplit(ctx, split, emit)
			}
			if samples > 0 {
				return p.Sample(ctx, samples, emit)
			}
			return p.Predict(ctx, args[1], emit)
		}
		if format == formatPNG {
			if err := selectImage(p, len(trained.outputs) > 0); err != nil {
				return err
			}
		} else if output != "" && extension == "" && !cmd.Flags().Changed("format") && imageOutputs(p, false) != nil {
			cmd.PrintErrf("note: %s gets the pixels as CSV; for images, write --output %[1]s/ or --output %[1]s.png\n", output)
		}
		if namesFolder(output) {
			return writeImages(output, predict)
		}
		write := func(w io.Writer) error { return writePredictions(w, p, format, predict) }
		if output == "" {
			return write(cmd.OutOrStdout())
		}
		return writeWhole(output, args, write)
	}
	return cmd
}

// configureTranslation gives a Seq2Seq the flags of its search, and refuses them for another model.
func configureTranslation(cmd *cobra.Command, p *runtime.Predictor, search *searchFlags, format string) error {
	opts, given := search.over(p.Decoding())
	switch {
	case !p.Translates() && given != "":
		return usageError{fmt.Errorf("--%s has no effect, since the model writes no text", given)}
	case p.Translates() && cmd.Flags().Changed("format") && format != formatJSONL, p.Translates() && format == formatPNG:
		return usageError{fmt.Errorf("--format: got %s, but a Seq2Seq writes a line of text for each sample; leave it out, or use jsonl", format)}
	case cmd.Flags().Changed("max-tokens") && opts.MaxTokens < 1:
		return usageError{fmt.Errorf("--max-tokens: got %d, want at least 1", opts.MaxTokens)}
	}
	p.SetDecoding(opts)
	return nil
}

func writePredictions(w io.Writer, p *runtime.Predictor, format string, predict func(emit func(runtime.Prediction) error) error) error {
	switch {
	case p.Translates() && format == formatJSONL:
		return predict(func(p runtime.Prediction) error { return writeJSONLine(w, jsonText{Text: p.Text, IDs: p.IDs}) })
	case p.Translates():
		return predict(func(p runtime.Prediction) error {
			_, err := fmt.Fprintln(w, p.Text)
			return err
		})
	case format == formatPNG:
		return writeSheet(w, predict)
	case format == formatJSONL && p.NamesOutputs():
		return predict(jsonOutputs(w))
	case format == formatJSONL:
		return predict(jsonPredictions(w, p.Classes()))
	case p.NamesOutputs():
		return predict(csvOutputs(w))
	}
	return predict(csvPredictions(w, p.Classes()))
}

// predictorFlags are the flags of the commands that use one trained task.
type predictorFlags struct {
	experiment *experimentFlags
	opts       runtime.PredictorOptions
	outputs    []string
}

func takePredictor(cmd *cobra.Command) *predictorFlags {
	f := &predictorFlags{experiment: takeExperiment(cmd)}
	f.experiment.bundles = true
	addRunFlags(cmd, &f.opts.RunOptions)
	addTaskFlag(cmd, &f.opts.Task)
	addBestFlag(cmd, &f.opts.Best)
	cmd.Flags().StringSliceVar(&f.outputs, "outputs", nil, "use only the outputs `NAME,...` of a declared task")
	complete(cmd, "outputs", cobra.NoFileCompletions)
	return f
}

func (f *predictorFlags) open(cmd *cobra.Command, path string) (*runtime.Predictor, error) {
	e, err := f.experiment.openToRun(cmd, path, &f.opts.RunOptions)
	if err != nil {
		return nil, err
	}
	f.opts.Log = cmd.ErrOrStderr()
	p, err := e.Predictor(f.opts)
	if err != nil || len(f.outputs) == 0 {
		return p, err
	}
	if err := p.Select(f.outputs...); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// writeWhole gives a file all that fill writes, or leaves it as it was. It will not replace one of the inputs.
func writeWhole(name string, inputs []string, fill func(io.Writer) error) error {
	if old, err := os.Stat(name); err == nil {
		for _, in := range inputs {
			if stat, err := os.Stat(in); err == nil && os.SameFile(old, stat) {
				return usageError{fmt.Errorf("--output would replace %s, which this command reads; name another file", in)}
			}
		}
	}
	return atomicfile.Stream(name, fill)
}

// asText keeps a spreadsheet from running a user's text as a formula, by the apostrophe that
// marks a cell as text there. A sign alone, or with a number, is no formula.
func asText(cell string) string {
	if _, err := strconv.ParseFloat(cell, 64); len(cell) < 2 || err == nil || !strings.ContainsAny(cell[:1], "=+-@\t\r") {
		return cell
	}
	return "'" + cell
}

func csvPredictions(w io.Writer, classes []string) func(runtime.Prediction) error {
	header := []string{"value"}
	if len(classes) > 0 {
		header = []string{"class"}
		for _, class := range classes {
			header = append(header, "probability_"+class)
		}
	}
	spell := func(x float32) string { return strconv.FormatFloat(float64(x), 'g', -1, 32) }
	out := csv.NewWriter(w)
	return func(p runtime.Prediction) error {
		row := []string{asText(p.Class)}
		if len(classes) == 0 {
			row[0] = strconv.FormatFloat(p.Quantity, 'g', -1, 64)
		}
		for _, probability := range p.Probabilities {
			row = append(row, spell(probability))
		}
		var labels, columns []string
		for _, label := range p.Labels {
			labels, columns = append(labels, cellsOf(label)...), append(columns, columnsOf(label)...)
		}
		rows := [][]string{withKeys(p, append(labels, row...))}
		if header != nil { // It waits for the first row, so that a refusal prints nothing.
			rows, header = slices.Insert(rows, 0, withKeyNames(p, append(columns, header...))), nil
		}
		return out.WriteAll(rows)
	}
}

// keysOf returns the columns that tell which sample a prediction is for.
func keysOf(p runtime.Prediction) (names, values []string) {
	for _, key := range [][2]string{{"file", p.File}, {"series", p.Series}, {"after", p.After}} {
		if key[1] != "" {
			names, values = append(names, key[0]), append(values, key[1])
		}
	}
	return names, values
}

func withKeyNames(p runtime.Prediction, header []string) []string {
	names, _ := keysOf(p)
	return append(names, header...)
}

func withKeys(p runtime.Prediction, row []string) []string {
	_, values := keysOf(p)
	for i, value := range values {
		values[i] = asText(value)
	}
	return append(values, row...)
}

type jsonPrediction struct {
	File          string             `json:"file,omitempty"`
	Label         json.RawMessage    `json:"label,omitempty"`
	Class         string             `json:"class,omitempty"`
	Probabilities map[string]float32 `json:"probabilities,omitempty"`
	Value         *float64           `json:"value,omitempty"`
}

func jsonPredictions(w io.Writer, classes []string) func(runtime.Prediction) error {
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	return func(p runtime.Prediction) error {
		line := jsonPrediction{File: p.File, Class: p.Class, Probabilities: map[string]float32{}}
		if i := slices.IndexFunc(p.Labels, func(o runtime.Output) bool { return o.Name == "label" }); i >= 0 {
			line.Label = appendArray(nil, p.Labels[i].Shape, p.Labels[i].Data, p.Labels[i].Classes)
		}
		if len(classes) == 0 {
			line.Value = &p.Quantity
		}
		for i, class := range classes {
			line.Probabilities[class] = p.Probabilities[i]
		}
		return out.Encode(line)
	}
}
