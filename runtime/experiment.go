// Package runtime turns an experiment into a run: it is what lingo's commands
// call. [Open] is the way in, for a .star file and a run folder alike, and
// [OpenTrained] also takes a bundle.
//
// Importing the package registers the classes that come with lingo. It has no logic of
// its own: each name forwards to a stage under internal, where the fields of the
// option types are documented too.
package runtime

import (
	"context"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/starter"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/starlark"
)

// An Experiment is an evaluated config.
type Experiment struct {
	// Params is the config as it was written: inherited values are None.
	Params *params.Params
	// Warnings are those of evaluating the config.
	Warnings params.Errors
	// Files are the names of the files that were read, the main one first.
	Files []string

	source model.Source
}

func experimentOf(c model.Config, err error) (*Experiment, error) {
	if err != nil {
		return nil, err
	}
	return &Experiment{c.Params, c.Warnings, c.Files, c.Source}, nil
}

func (e *Experiment) config() model.Config {
	return model.Config{Params: e.Params, Warnings: e.Warnings, Files: e.Files, Source: e.source}
}

type (
	// Options says how to evaluate an experiment's file: with which Args and Sets,
	// where to Log, and whether ReadFile replaces the disk.
	Options = model.Options
	// A UsageError is a request that cannot be met as it was made. A mistake within
	// a config is a [params.Error] instead, and any other error is a failure.
	UsageError = usage.Error
)

// BundleExtension is the usual end of a bundle's name.
const BundleExtension = model.BundleExtension

// EvalRule is the [params.Origin.Rule] of the values that evaluation derives.
const EvalRule = model.EvalRule

// Open evaluates a .star file, or the config of a run folder. It reads no data.
func Open(path string, opts Options) (*Experiment, error) {
	return experimentOf(model.Open(path, opts))
}

// OpenTrained is [Open] for those who only need [Experiment.Predictor] or
// [Experiment.Generate], and so also takes a bundle from [Predictor.Export].
func OpenTrained(path string, opts Options) (*Experiment, error) {
	return experimentOf(model.OpenTrained(path, opts))
}

// DeclaredClasses returns the classes that a .star file, and those that it loads,
// declare. The file needs no experiment.
func DeclaredClasses(path string) ([]*params.Class, error) {
	return starlark.Classes(path, starlark.Options{})
}

// Init writes a starter experiment in dir, which it makes if it must, and
// returns the file's path. It never overwrites a file.
func Init(dir string) (string, error) { return starter.Init(dir) }

// InitFromTable is [Init] for an experiment that predicts the column label of
// a table. Its notes tell of the choices that could surprise.
func InitFromTable(dir, file, label string) (path string, notes []string, err error) {
	return InitFromTableWith(dir, file, label, TableOptions{})
}

// TableOptions says how to read a table.
type TableOptions = starter.TableOptions

// InitFromTableWith is [InitFromTable] for a file that needs options.
func InitFromTableWith(dir, file, label string, opts TableOptions) (path string, notes []string, err error) {
	return starter.FromTable(dir, file, label, opts)
}

// InitTranslator is [Init] for an experiment that translates each line of the file source
// into the same line of target. An empty encoding means UTF-8.
func InitTranslator(dir, source, target, encoding string) (path string, err error) {
	return starter.Translator(dir, source, target, encoding)
}

// ModelOptions says what to tune a published model on, and how.
type ModelOptions = starter.ModelOptions

// InitFromModel is [InitFromTable] for an experiment that tunes a published model: hf://ORG/NAME, or a folder.
func InitFromModel(ctx context.Context, dir, model string, opts ModelOptions) (path string, notes []string, err error) {
	return starter.FromModel(ctx, dir, model, opts)
}

// Resolved returns a copy of the Params with inherited values filled in.
func (e *Experiment) Resolved() *params.Params { return e.config().Resolved() }

// Minimal returns a copy of the Params without the values that would be the same
// if they were left out. It is the form in which to compare experiments.
func (e *Experiment) Minimal() *params.Params { return e.config().Minimal() }

// Tasks returns the sorted names of the tasks of a MultiTask, and nil for any other experiment.
func (e *Experiment) Tasks() []string { return e.config().Tasks() }

// Splits returns the names of the experiment's inputs, in order. In a MultiTask
// they are "task/split".
func (e *Experiment) Splits() []string { return model.Names(e.config().Splits()) }

// PeriodicSplits returns those that are evaluated during training: all but the ones that train, and eval.final_splits.
func (e *Experiment) PeriodicSplits() []string { return model.Names(e.config().PeriodicSplits()) }

// MoreIsBetter reports whether eval.metrics measures a split, named as by
// [Experiment.Splits], with a metric of that name of which more is better.
func (e *Experiment) MoreIsBetter(split, metric string) (bool, error) {
	splits, err := e.config().FindSplits(split)
	if err != nil || len(splits) == 0 {
		return false, err
	}
	m, err := e.config().Build()
	return err == nil && m.MoreIsBetter(splits[0].Task, metric), err
}

// ForEval returns the experiment as it is for evaluating a split: in a MultiTask,
// that of one task or, given only its name, that of each. It reads no data, so it
// also returns the paths of the values that await a count of it.
func (e *Experiment) ForEval(split string) (derived *Experiment, uncounted []string, err error) {
	c, uncounted, err := e.config().ForEval(split)
	derived, err = experimentOf(c, err)
	return derived, uncounted, err
}
