package cli

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/atomicfile"
	"github.com/lingo/lingo/runtime"
)

const (
	formatCSV   = "csv"
	formatJSONL = "jsonl"
)

func newPredict() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "predict EXP FILE",
		Short: "Write a prediction for each sample of a file",
		Long: `Write a prediction for each sample of a file, in order: a class and the
probability of each, or a value.

EXP may also be a bundle from 'lingo export'. FILE is of the kind that the model
was trained on, and needs no labels.`,
		Example: `  lingo predict runs/NAME-HASH new.csv
  lingo predict model.lingo reviews.txt --format jsonl --output predictions.jsonl`,
	}
	var format, output string
	trained := takePredictor(cmd)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 2 {
			return fmt.Errorf("got %d arguments, want EXP and FILE: a run folder or a bundle, and the samples", len(args))
		}
		return nil
	}
	cmd.ValidArgsFunction = nil // any file
	addChoice(cmd, &format, "format", "how to write the predictions", formatCSV, formatJSONL)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`, once all is predicted; FILE.jsonl implies that format")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("format") && filepath.Ext(output) == "."+formatJSONL {
			format = formatJSONL
		}
		p, err := trained.open(cmd, args[0])
		if err != nil {
			return err
		}
		defer p.Close()
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		predict := func(w io.Writer) error {
			if format == formatJSONL {
				return p.Predict(ctx, args[1], jsonPredictions(w, p.Classes()))
			}
			return p.Predict(ctx, args[1], csvPredictions(w, p.Classes()))
		}
		if output == "" {
			return predict(cmd.OutOrStdout())
		}
		return writeWhole(output, args, predict)
	}
	return cmd
}

// predictorFlags are the flags of the commands that use one trained task.
type predictorFlags struct {
	experiment *experimentFlags
	opts       runtime.PredictorOptions
}

func takePredictor(cmd *cobra.Command) *predictorFlags {
	f := &predictorFlags{experiment: takeExperiment(cmd)}
	f.experiment.bundles = true
	addRunFlags(cmd, &f.opts.RunOptions)
	cmd.Flags().StringVar(&f.opts.Task, "task", "", "use the task `NAME` of a MultiTask")
	complete(cmd, "task", cobra.NoFileCompletions)
	addBestFlag(cmd, &f.opts.Best)
	return f
}

func (f *predictorFlags) open(cmd *cobra.Command, path string) (*runtime.Predictor, error) {
	e, err := f.experiment.openToRun(cmd, path, &f.opts.RunOptions)
	if err != nil {
		return nil, err
	}
	f.opts.Log = cmd.ErrOrStderr()
	return e.Predictor(f.opts)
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
	if err := atomicfile.Check(name); err != nil {
		return err
	}
	var content bytes.Buffer
	if err := fill(&content); err != nil {
		return err
	}
	return atomicfile.Write(name, content.Bytes())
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
		row := []string{p.Class}
		if len(classes) == 0 {
			row[0] = spell(p.Value)
		}
		for _, probability := range p.Probabilities {
			row = append(row, spell(probability))
		}
		rows := [][]string{withFile(p, p.File, row)}
		if header != nil { // It waits for the first row, so that a refusal prints nothing.
			rows, header = slices.Insert(rows, 0, withFile(p, "file", header)), nil
		}
		return out.WriteAll(rows)
	}
}

// withFile puts a cell first in a row, if the sample has a file.
func withFile(p runtime.Prediction, cell string, row []string) []string {
	if p.File == "" {
		return row
	}
	return append([]string{cell}, row...)
}

type jsonPrediction struct {
	File          string             `json:"file,omitempty"`
	Class         string             `json:"class,omitempty"`
	Probabilities map[string]float32 `json:"probabilities,omitempty"`
	Value         *float32           `json:"value,omitempty"`
}

func jsonPredictions(w io.Writer, classes []string) func(runtime.Prediction) error {
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	return func(p runtime.Prediction) error {
		line := jsonPrediction{File: p.File, Class: p.Class, Probabilities: map[string]float32{}}
		if len(classes) == 0 {
			line.Value = &p.Value
		}
		for i, class := range classes {
			line.Probabilities[class] = p.Probabilities[i]
		}
		return out.Encode(line)
	}
}
