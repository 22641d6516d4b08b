// Package report makes one self-contained HTML page that compares runs, and figures of their curves.
//
// Go gathers the [content], and the scripts in web draw it. Those that draw a chart
// need no browser, so the same code makes a figure in the page and in [Reading.SVG].
package report

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lingo/lingo/internal/runs"
	"github.com/lingo/lingo/runtime"
)

// A Report is a set of runs, which may change from one [Reading] to the next. It is not safe for concurrent use.
type Report struct {
	Paths   []string // as for [runs.Read]
	Where   []string // as in a [runs.Query]
	Options runtime.ConfusionOptions
	// Warn, if set, is told of each folder that is passed over, and each part that a page has to go without.
	Warn func(message string)

	reader   runtime.RunReader
	seen     map[string]bool     // the folders of all readings so far
	reviewed map[string]reviewed // by folder
}

// A Reading is what the runs of a report held at one moment.
type Reading struct {
	Runs []*runs.Run

	report    *Report
	snapshots map[*runs.Run]*runtime.Snapshot
	warnings  []string
	live      bool // it is for a page that is served
}

// content is all that a page shows.
type content struct {
	Live     bool     `json:"live"`
	Warnings []string `json:"warnings,omitempty"`
	Runs     view     `json:"runs"`
	Groups   *view    `json:"groups,omitempty"` // if any runs differ only in their seeds
	Details  []detail `json:"details,omitempty"`
}

// Read reads the runs, but no data and no weights. It fails only if there is no run to show, and then returns an empty reading.
func (r *Report) Read() (*Reading, error) {
	reading := &Reading{report: r, snapshots: map[*runs.Run]*runtime.Snapshot{}}
	if r.seen == nil {
		r.reader, r.seen, r.reviewed = runtime.NewCachingRunReader(), map[string]bool{}, map[string]reviewed{}
	}
	found, err := runs.Read(r.reader, r.Paths, r.Options.Best, reading.warn)
	missing := maps.Clone(r.seen)
	for _, run := range found {
		snapshot, err := r.reader.Snapshot(run.Folder)
		if err != nil {
			reading.warn(fmt.Sprintf("passing over %s: %v", run.Folder, err))
			continue
		}
		reading.Runs, reading.snapshots[run], r.seen[run.Folder] = append(reading.Runs, run), snapshot, true
		delete(missing, run.Folder)
	}
	for _, folder := range slices.Sorted(maps.Keys(missing)) {
		if !slices.Contains(r.Paths, folder) { // or else it has had its warning
			reading.warn(folder + " has been moved, deleted or damaged")
		}
	}
	if err != nil {
		return reading, err
	}
	if reading.Runs, err = runs.Where(reading.Runs, r.Where); err == nil && len(reading.Runs) == 0 && len(r.Where) > 0 {
		err = fmt.Errorf("--where: no run has %s", strings.Join(r.Where, " and "))
	}
	return reading, err
}

func (r *Reading) warn(message string) {
	if !slices.Contains(r.warnings, message) {
		r.warnings = append(r.warnings, message)
		r.report.warn(message)
	}
}

func (r *Report) warn(message string) {
	if r.Warn != nil {
		first, _, _ := strings.Cut(message, "\n") // the page has the rest
		r.Warn(runs.Printable(first))
	}
}

// Table returns the means over seeds of the named results, or of all. An error is a mistake in the names.
func (r *Reading) Table(metrics []string) (*runs.Table, error) {
	return runs.NewTable(r.Runs, runs.Query{Group: true, Metrics: metrics}, r.warn)
}

func (r *Reading) content(ctx context.Context) (content, error) {
	c := content{Live: r.live}
	each, err := runs.NewTable(r.Runs, runs.Query{}, r.warn)
	if err != nil {
		return c, err
	}
	groups, err := r.Table(nil)
	if err != nil {
		return c, err
	}
	if c.Runs = r.view(each); len(groups.Rows) < len(each.Rows) {
		c.Groups = new(r.view(groups))
	}
	for _, row := range each.Rows {
		d, err := r.report.detail(ctx, row.Runs[0], r.snapshots[row.Runs[0]])
		if err != nil && r.live { // A run that was started later must not stop all the others.
			d.Notes = append(d.Notes, err.Error())
		} else if err != nil {
			return c, fmt.Errorf("%s: %w", row.Runs[0].Folder, err)
		}
		c.Details = append(c.Details, d)
	}
	c.Warnings = r.warnings
	return c, ctx.Err()
}
