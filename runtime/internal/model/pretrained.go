package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/lingo/lingo/library"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/model/family"
	"github.com/lingo/lingo/runtime/internal/model/published"
	"github.com/lingo/lingo/runtime/internal/store/hub"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/runtime/task"
)

// PretrainedFile is the file of a run that has the hashes of the published weights that it started from.
const PretrainedFile = "pretrained.json"

// mapPretrained spells out the rules of each task that names published weights.
func mapPretrained(tasks *multitask.Set) (mappings []published.Mapping, err error) {
	if p := tasks.Root.Pretrained; p != nil && tasks.Members[0].Name != "" {
		return nil, p.Errorf("", "has no effect on a MultiTask; give it to one of the tasks")
	}
	for _, member := range tasks.Members {
		prefixes := map[*task.Base]string{}
		for _, parent := range registry.Find[task.Parent](member.Task) {
			for prefix, child := range parent.Children() {
				prefixes[child.TaskBase()] = prefix
			}
		}
		for _, t := range registry.Find[task.Task](member.Task) {
			if base := t.TaskBase(); base.Pretrained != nil {
				mapping, err := published.NewMapping(base.Pretrained, path.Join(member.Name, prefixes[base]))
				if err == nil {
					err = freezePublished(mapping)
				}
				if err != nil {
					return nil, err
				}
				mappings = append(mappings, mapping)
			}
		}
	}
	return mappings, nil
}

// OpenPretrained opens the model's published weights, or returns nil if it names none.
func (m *Model) OpenPretrained() (*published.Weights, error) {
	w, _, err := m.openPretrained()
	return w, err
}

func (m *Model) openPretrained() (*published.Weights, []*ir.Variable, error) {
	if len(m.Published) == 0 {
		return nil, nil, nil
	}
	variables, err := engine.Variables(m.Root)
	if err != nil {
		return nil, nil, err
	}
	if err := m.checkPretrained(variables); err != nil {
		return nil, nil, err
	}
	w, err := published.Open(context.Background(), m.Published, variables)
	return w, variables, err
}

// checkPretrained refuses published weights of which nothing would be loaded.
func (m *Model) checkPretrained(variables []*ir.Variable) error {
	for _, mapping := range m.Published {
		if fit := published.FitOf([]published.Mapping{mapping}, published.Shapes(variables)); len(fit.Loaded) == 0 {
			return mapping.From.Errorf("", "gives no variable: its rules begin with %s, but the model has %s; set under to their prefix",
				mapping.Tensors[0].Variables[0], published.List(fit.Fresh))
		}
	}
	return nil
}

// OpenPretrainedOf is [Model.OpenPretrained], and refuses other weights than those that a run started from.
func (m *Model) OpenPretrainedOf(dir rundir.Dir) (*published.Weights, error) {
	w, err := m.OpenPretrained()
	if w == nil {
		return nil, err
	}
	if err := m.checkHashes(w, dir); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (m *Model) checkHashes(w *published.Weights, dir rundir.Dir) error {
	var then map[string]string
	content, err := os.ReadFile(dir.Join(PretrainedFile))
	if err == nil {
		err = json.Unmarshal(content, &then)
	}
	if err != nil {
		return fmt.Errorf("cannot use %s: %w; %s", dir.Join(PretrainedFile), err, rundir.AssetAdvice)
	}
	now, err := w.Hashes()
	if err != nil {
		return err
	}
	for _, mapping := range m.Published {
		if at := mapping.From.Path(); now[at] != then[at] {
			return mapping.From.Errorf("source", "its weights (%s) are not those that %s started from (%s); restore those", now[at], dir, then[at])
		}
	}
	return nil
}

// StandsAlone reports whether the model has published weights, and no run to take others from.
func (m *Model) StandsAlone(logdir string) (bool, error) {
	if len(m.Published) == 0 || m.Bundle != nil || m.Run != "" || logdir != "" {
		return false, nil
	}
	if m.AsPublished {
		return true, nil
	}
	dir, err := m.FindRun("")
	if err != nil {
		return false, err
	}
	started, err := HasRun(dir)
	return !started, err
}

// Untrained returns the model as a run would start it, with its published weights. It makes no run.
func (m *Model) Untrained(log io.Writer) (_ *Trained, err error) {
	defer func(asPublished bool) {
		if mistake, ok := errors.AsType[*params.Error](err); ok && asPublished && mistake.Origin.Flag == "" {
			err = usage.Errorf("%s", mistake.Msg) // Its lines are not those of a file that the user could mend.
		}
	}(m.AsPublished)
	if loads := m.loads(); len(loads) > 0 {
		return nil, loads[0].From.Errorf("", "takes effect only in a run, and there is none; train first, or name the run with --logdir")
	}
	m, err = m.fit()
	if err != nil {
		return nil, err
	}
	w, variables, err := m.openPretrained()
	if err != nil {
		return nil, err
	}
	lines := w.Report(nil)
	if m.AsPublished {
		lines = lines[len(m.Published):]
	} else {
		usage.Logf(log, "warning: this experiment has no run, so it is used as it is before training; "+
			"if you have trained it, give the same --arg and --set again, or name the run's folder")
	}
	for _, line := range lines {
		usage.Logf(log, "%s", line)
	}
	return &Trained{Model: m, Weights: engine.Overlay{w, engine.Initial(variables)}, Path: m.Published[0].From.Source.Path(), NewHead: w.Head, close: w.Close}, nil
}

// isPublished reports whether a name is a MODEL, and not a run, whatever else was put in that.
func isPublished(name string) bool {
	if !hub.IsModel(name) {
		return false
	}
	started, _ := rundir.Dir(name).HasRun()
	return !started
}

// lacksScheme reports whether a name is ORG/NAME, as transformers takes it, and is nothing on the disk.
func lacksScheme(name string) bool {
	org, _, found := strings.Cut(name, "/")
	_, err := os.Stat(org)
	return found && errors.Is(err, fs.ErrNotExist) && !slices.Contains([]string{".star", ".lingo"}, path.Ext(name)) && hub.CheckName("hf://"+name) == nil
}

// openPublished returns the experiment that a model is, as it is published.
func openPublished(name string, opts Options) (Config, error) {
	call, err := family.Resolve(context.Background(), name, family.Want{}, opts.Log)
	if err != nil {
		return Config{}, err
	}
	c, err := OpenCall(call, opts)
	if mistake, ok := errors.AsType[*params.Error](err); ok && mistake.Origin.Flag == "" && library.Holds(call.File) {
		// Not wrapped: its lines are not those of a file that the user could mend.
		return Config{}, usage.Errorf("%s: its %s gives no sound model: %s: %s", name, family.ConfigFile, mistake.Path, mistake.Msg)
	}
	c.Files = []string{name}
	return c, err
}

// OpenCall evaluates the experiment of a call of a family's function.
func OpenCall(call *family.Call, opts Options) (Config, error) {
	const file = "<model>"
	opts.ReadFile = func(name string) ([]byte, error) {
		if name == file {
			return []byte(call.Experiment()), nil
		}
		return os.ReadFile(name)
	}
	c, err := Open(file, opts)
	if err == nil {
		c.AsPublished = true
		_, err = c.Build()
	}
	return c, err
}
