// Package report makes one self-contained HTML page that compares runs.
package report

import (
	"bytes"
	"context"
	_ "embed" // for the template
	"errors"
	"fmt"
	"html/template"
	"path/filepath"
	"slices"
	"sync"

	"github.com/lingo/lingo/internal/outline"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
)

//go:embed page.html
var pageSource string

// The template is parsed on demand, so that other commands start no slower.
var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Parse(pageSource))
})

// A Report is a set of runs, which it reads anew for each page. It is not safe
// for concurrent use.
type Report struct {
	Folders []string
	Options runtime.ConfusionOptions
	// Warn, if set, is told of each part that a page has to go without.
	Warn func(folder, message string)

	classified map[string]classification // by folder
}

// A classification is a run's matrices, which hold while its basis is the same.
type classification struct {
	basis    string
	matrices []matrix
}

type page struct {
	Live        bool
	Runs        []run
	Results     table
	Charts      []chart
	Differences table
}

type run struct {
	*runtime.Snapshot
	Label, Folder, Color string
	Config               string
	Layers               [][5]string
	Totals               string
	Matrices             []matrix
	Gaps                 []string // what is missing, and why
}

// HTML returns the page.
func (r *Report) HTML(ctx context.Context) ([]byte, error) { return r.render(ctx, false) }

func (r *Report) render(ctx context.Context, live bool) ([]byte, error) {
	p := page{Live: live}
	for i, label := range labels(r.Folders) {
		snapshot, err := runtime.ReadSnapshot(r.Folders[i])
		if err != nil {
			return nil, err
		}
		p.Runs = append(p.Runs, run{Snapshot: snapshot, Label: label, Folder: r.Folders[i], Color: color(i)})
	}
	for i := range p.Runs {
		if err := r.addModel(ctx, &p.Runs[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", r.Folders[i], err)
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p.Results, p.Charts, p.Differences = results(p.Runs), charts(p.Runs), differences(p.Runs)
	var out bytes.Buffer
	err := pageTemplate().Execute(&out, p)
	return out.Bytes(), err
}

// addModel fills in what the page says of one run alone. Only options that do not
// suit the run are an error.
func (r *Report) addModel(ctx context.Context, to *run) error {
	lacks := func(part string, cause error) {
		message := fmt.Sprintf("no %s: %v", part, cause)
		to.Gaps = append(to.Gaps, message)
		if r.Warn != nil && ctx.Err() == nil {
			r.Warn(to.Folder, message)
		}
	}
	if to.LogDamage != "" {
		lacks("complete log", errors.New(to.LogDamage))
	}
	to.Config = params.Star(to.Experiment.Params)
	if d, err := to.Experiment.Describe(); err != nil {
		lacks("layer table", err)
	} else {
		to.Layers, to.Totals = outline.Rows(d), outline.Totals(d)
	}
	var err error
	if to.Matrices, err = r.matrices(ctx, to); errors.As(err, new(*runtime.UsageError)) {
		return err
	} else if err != nil {
		lacks("confusion matrix", err)
	}
	return nil
}

// matrices classifies a run's data, unless its config and checkpoints are as they last were.
func (r *Report) matrices(ctx context.Context, of *run) ([]matrix, error) {
	c := classification{basis: fmt.Sprint(of.Checkpoints, of.Config)}
	if r.Options.Best { // a record can change which one is the best
		c.basis += fmt.Sprint(len(of.Records))
	}
	if known := r.classified[of.Folder]; known.basis == c.basis {
		return known.matrices, nil
	}
	confusions, err := of.Confusions(ctx, r.Options)
	if err != nil {
		return nil, err
	}
	for _, confusion := range confusions {
		c.matrices = append(c.matrices, newMatrix(confusion))
	}
	if r.classified == nil {
		r.classified = map[string]classification{}
	}
	r.classified[of.Folder] = c
	return c.matrices, nil
}

// labels names each folder by its last element, unless two would then be alike.
func labels(folders []string) []string {
	var names []string
	for _, folder := range folders {
		name := filepath.Base(folder)
		if slices.Contains(names, name) {
			return folders
		}
		names = append(names, name)
	}
	return names
}

// color returns the color of the ith run. The first few suit color-blind readers.
func color(i int) string {
	palette := []string{"#2b7bd6", "#e8772e", "#13a47e", "#cc5fa0", "#d4a800", "#7e62d9", "#56b4e9", "#8a8f98"}
	if i < len(palette) {
		return palette[i]
	}
	channel := func(stride int) int { return 48 + i*stride%160 }
	return fmt.Sprintf("#%02x%02x%02x", channel(67), channel(101), channel(43))
}
