package model

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/data/seen"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/task"
)

// sharedPercent is how much of a split may have trained a model before that is a
// warning. Public data sets have a few samples in two splits.
const sharedPercent = 5

// Samples returns those that train a new run of the model: the samples of its
// training data, by task, and those that trained its warm starts and teachers.
func (m *Model) Samples(training map[string]*feed.Feed) (*seen.Record, error) {
	record, err := ownSamples(training)
	if err != nil {
		return nil, err
	}
	var done []rundir.Dir
	for _, load := range m.loads() {
		dir, _, err := locateSource(load.From)
		switch {
		case err != nil:
			return nil, err
		case dir == "":
			record.Unknown = append(record.Unknown, seen.Unknown{What: load.From.Source.String(), Why: "it is outside its run folder"})
		case !slices.Contains(done, dir):
			theirs, err := SamplesOf(dir)
			if err != nil {
				return nil, load.From.Errorf("source", "%v", err)
			}
			record.Inherit(theirs)
			done = append(done, dir)
		}
	}
	return record, nil
}

func ownSamples(training map[string]*feed.Feed) (*seen.Record, error) {
	var record seen.Record
	for _, name := range slices.Sorted(maps.Keys(training)) {
		err := training[name].Keys(input.Pass{Training: true}, record.Own.Add)
		if errors.Is(err, feed.ErrUnlisted) {
			record.Unknown = append(record.Unknown, seen.Unknown{What: "the model as " + Split{name, task.TrainSplit}.InputPath(""), Why: err.Error()})
		} else if err != nil {
			return nil, err
		}
	}
	return &record, nil
}

// StoredSamples returns the content of a run's [rundir.SamplesFile].
func StoredSamples(dir rundir.Dir) (*seen.Record, error) {
	content, err := os.ReadFile(dir.Join(rundir.SamplesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is missing; %s", dir.Join(rundir.SamplesFile), rundir.AssetAdvice)
	} else if err != nil {
		return nil, err
	}
	record, err := seen.Parse(content)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w; %s", dir.Join(rundir.SamplesFile), err, rundir.AssetAdvice)
	}
	return record, nil
}

// SamplesOf returns those that train a run. Its file counts only if a checkpoint lists
// it, since the first release leaves a stale one in place. Otherwise they are read from
// its training data, provided that this is still what it was.
func SamplesOf(dir rundir.Dir) (*seen.Record, error) {
	if listed, err := dir.Lists(rundir.SamplesFile); err != nil {
		return nil, err
	} else if listed {
		return StoredSamples(dir)
	}
	record, err := rereadSamples(dir)
	if err != nil {
		why := fmt.Sprintf("it has not stored its samples, and %v", err)
		record = &seen.Record{Unknown: []seen.Unknown{{What: string(dir), Why: why, Changed: errors.Is(err, errChanged)}}}
	}
	return record, nil
}

var errChanged = errors.New("its training data has changed")

func rereadSamples(dir rundir.Dir) (*seen.Record, error) {
	unreadable := errors.New("its training data cannot be read")
	info, errInfo := dir.Info()
	m, err := modelOf(dir)
	if errInfo != nil || err != nil {
		return nil, unreadable
	}
	training := map[string]*feed.Feed{}
	for _, t := range m.Tasks.Members {
		if !t.Trains {
			continue
		}
		data, err := m.OpenTraining(t, 1)
		if err != nil {
			return nil, unreadable
		}
		defer func() { _ = data.Close() }() // It was only read.
		if data.Size().Fingerprint != info.Fingerprints[Split{t.Name, task.TrainSplit}.String()] {
			return nil, errChanged
		}
		training[t.Name] = data
	}
	return m.SamplesSoFar(dir, training)
}

// SamplesSoFar is [Model.Samples] for a run that began without storing them. Its
// warm starts may have been trained further since, or anew.
func (m *Model) SamplesSoFar(dir rundir.Dir, training map[string]*feed.Feed) (*seen.Record, error) {
	record, err := ownSamples(training)
	if err == nil && len(m.loads()) > 0 {
		record.Unknown = append(record.Unknown, seen.Unknown{What: "the warm starts or the teacher of " + string(dir), Why: "that run began without a " + rundir.SamplesFile})
	}
	return record, err
}

// modelOf returns the model that a run has trained, with its assets.
func modelOf(dir rundir.Dir) (*Model, error) {
	saved, err := Saved(dir)
	if err != nil {
		return nil, err
	}
	m, err := saved.Build()
	if err != nil {
		return nil, err
	}
	return m.WithAssetsOf(dir)
}

// CountOverlap counts those of the first so many samples of a split that a record has.
func CountOverlap(record *seen.Record, split Split, data *feed.Feed, samples int) (o seen.Overlap, err error) {
	if split.Name != task.TrainSplit {
		err = data.Keys(input.Pass{Limit: samples}, func(key uint64) { record.Count(&o, key) })
	}
	return o, err
}

// DescribeOverlap returns what there is to say of a split's overlap with the training of
// the subject, or nil. It is a warning if the split's result cannot pass for held out.
func (m *Model) DescribeOverlap(split Split, o seen.Overlap, subject string) *params.Error {
	if o.Trained == 0 {
		return nil
	}
	count := fmt.Sprintf("%d of the %d samples", o.Trained, o.Samples)
	if o.Checked < o.Samples {
		count = fmt.Sprintf("about %d of the %d samples (%d of a random %d)", o.Estimate(), o.Samples, o.Trained, o.Checked)
	}
	message, cure := "are in the training data of "+subject, "remove them from one side, or split a table's rows with portion_by, and a time series with start and end"
	if o.Trained == o.Checked {
		cure = "give it other data, or begin its name with train if it is meant to measure that"
	}
	if o.Inherited > 0 {
		cure = "evaluate on data that none of these runs has trained on"
		if message += fmt.Sprintf(" or, for %d of them, of its warm start or teacher", o.Inherited); o.Inherited == o.Trained {
			message = fmt.Sprintf("are in the training data of the warm start or the teacher of %s", subject)
		}
	}
	// A split such as train_eval is there to measure the training data.
	minor := 100*o.Trained <= sharedPercent*o.Checked || strings.HasPrefix(split.Name, task.TrainSplit)
	if !minor {
		message += ", so its result cannot count as held out; " + cure
	}
	in := m.Tasks.Member(split.Task).TaskBase().Input[split.Name]
	found := params.ErrorAt(params.Origin{}, in.InputBase().Errorf("", "%s %s", count, message))
	found.Warning, found.Note = true, minor
	return found
}

// DescribeUnknown tells of each part of a training whose samples are not known.
func DescribeUnknown(record *seen.Record) (findings params.Errors) {
	for _, part := range record.Unknown {
		message := fmt.Sprintf("cannot tell whether evaluated samples have trained %s, since %s", part.What, part.Why)
		if part.Changed {
			message += "; if a portion of that data is evaluated, they probably have, so restore the data or train anew"
		}
		findings = append(findings, &params.Error{Msg: message, Warning: true, Note: !part.Changed})
	}
	return findings
}
