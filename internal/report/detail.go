package report

import (
	"context"
	"errors"
	"fmt"

	"github.com/lingo/lingo/internal/outline"
	"github.com/lingo/lingo/internal/runs"
	"github.com/lingo/lingo/internal/sheet"
	"github.com/lingo/lingo/internal/units"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
)

// thumbnailSide is the most pixels that an image has in either direction.
const thumbnailSide = 96

// A detail is what the page says of one run alone.
type detail struct {
	Folder  string      `json:"folder"`
	Config  string      `json:"config"`
	Layers  [][5]string `json:"layers,omitempty"`
	Totals  string      `json:"totals,omitempty"`
	Reviews []review    `json:"reviews,omitempty"`
	Notes   []string    `json:"notes,omitempty"` // what is missing, and why
}

type review struct {
	Split   string   `json:"split"`
	Step    int      `json:"step"`
	Samples int      `json:"samples"`
	Measure string   `json:"measure"`
	Worst   []sample `json:"worst"`
	Matrix  *matrix  `json:"matrix,omitempty"`
}

type sample struct {
	Number    int    `json:"number,omitempty"`
	Image     string `json:"image,omitempty"` // a data URL
	Text      string `json:"text,omitempty"`
	Label     string `json:"label"`
	Predicted string `json:"predicted"`
	Error     string `json:"error"`
}

// reviewed is a run's reviews, which hold while its basis is the same.
type reviewed struct {
	basis   string
	reviews []review
}

// detail fails only for options that do not suit the run.
func (r *Report) detail(ctx context.Context, run *runs.Run, s *runtime.Snapshot) (detail, error) {
	d := detail{Folder: run.Folder, Config: params.Star(s.Experiment.Params)}
	lacks := func(part string, cause error) {
		if d.Notes = append(d.Notes, fmt.Sprintf("There is no %s: %v", part, cause)); ctx.Err() == nil {
			r.warn(fmt.Sprintf("%s has no %s: %v", run.Folder, part, cause))
		}
	}
	if description, err := s.Experiment.Describe(); err != nil {
		lacks("layer table", err)
	} else {
		d.Layers, d.Totals = outline.Rows(description), outline.Totals(description)
	}
	var err error
	switch d.Reviews, err = r.reviews(ctx, run, s, d.Config); {
	case errors.As(err, new(*runtime.UsageError)):
		return d, err
	case err != nil:
		lacks("list of mistakes", err)
	case len(d.Reviews) > 0 && len(run.Results) > 0 && d.Reviews[0].Step != run.Step:
		d.Notes = append(d.Notes, fmt.Sprintf("The results in the table are of step %s. These mistakes are those of the newest checkpoint, at step %s.",
			units.Count(int64(run.Step)), units.Count(int64(d.Reviews[0].Step))))
	}
	return d, nil
}

// reviews predicts with the checkpoint of a run's results, unless nothing has changed since it last did.
func (r *Report) reviews(ctx context.Context, run *runs.Run, s *runtime.Snapshot, config string) ([]review, error) {
	opts := runtime.ReviewOptions{ConfusionOptions: r.Options, SkipFinal: run.State != runtime.RunFinished}
	opts.Best = run.AtBest
	now := reviewed{basis: fmt.Sprint(opts, run.Step, run.Fingerprints, s.Checkpoints, config)}
	if known := r.reviewed[run.Folder]; known.basis == now.basis {
		return known.reviews, nil
	}
	found, err := s.Reviews(ctx, opts)
	if err != nil {
		return nil, err
	}
	for _, from := range found {
		own, err := newReview(from)
		if err != nil {
			return nil, err
		}
		now.reviews = append(now.reviews, own)
	}
	r.reviewed[run.Folder] = now
	return now.reviews, nil
}

func newReview(from runtime.Review) (r review, err error) {
	r = review{Split: from.Split, Step: from.Step, Samples: from.Samples, Measure: from.Measure, Worst: []sample{}}
	if from.Counts != nil {
		r.Matrix = new(newMatrix(from.Confusion))
	}
	for _, s := range from.Worst {
		shown := sample{Number: s.Number, Text: s.Text, Label: s.Label, Predicted: s.Predicted, Error: fmt.Sprintf("%#.4g", s.Error)}
		if s.Image != nil {
			if shown.Image, err = sheet.Thumbnail(s.Image.Shape, s.Image.Data, thumbnailSide); err != nil {
				return r, err
			}
		}
		r.Worst = append(r.Worst, shown)
	}
	return r, nil
}
