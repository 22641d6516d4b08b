// Package checker checks many .star files at once.
package checker

import (
	"errors"
	"fmt"
	goruntime "runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
	"github.com/lingo/lingo/starlark"
)

// Options apply to every file.
type Options struct {
	// Options.Variant, unless empty, is checked in place of those that a file lists.
	runtime.Options
	Data bool // open the data too
	// Deadline, unless zero, is when to stop starting on variants, with a warning.
	Deadline time.Time
}

// A Status is the verdict on a file.
type Status string

// Only a Failed file has errors.
const (
	Sound    Status = "ok"
	Library  Status = "library"  // defines no experiment
	Template Status = "template" // its experiment needs an --arg
	Failed   Status = "failed"
)

// A File is a checked file.
type File struct {
	Path   string `json:"path"`
	Status Status `json:"status"`
	// Variants are those that were checked, besides the call without arguments.
	Variants []string `json:"variants,omitempty"`
	// Sound lists the variants that passed, with "" for the call without arguments.
	Sound []string `json:"-"`
}

// A Finding is an error or a warning, and the checked files that lead to it.
type Finding struct {
	*params.Error
	Files []string
	// Variants are those that lead to it, of the files that do not without one.
	Variants []Variant
}

// A Variant is one of a file's.
type Variant struct {
	File string `json:"file"`
	Args string `json:"variant"`
}

func (v Variant) String() string { return v.File + "(" + v.Args + ")" }

// A Report is in the order of the files, however the work was shared out.
type Report struct {
	Files    []File
	Findings []Finding
}

// A call is the check of one variant of a file, or of the file as it is.
type call struct {
	Variant
	file   *File
	status Status // "" if there was no time for it
	found  params.Errors
	others []starlark.Variant
}

// Check checks the files and their variants in parallel. What several have in common,
// as through a file that they load, is one finding.
func Check(paths []string, opts Options) Report {
	report := Report{Files: make([]File, len(paths))}
	calls := make([]*call, len(paths))
	for i, path := range paths {
		report.Files[i].Path = path
		calls[i] = &call{Variant: Variant{path, opts.Variant}, file: &report.Files[i]}
	}
	checkAll(calls, opts)
	var all []*call
	for _, c := range calls {
		all = append(all, c)
		for _, v := range c.others {
			if !v.IsDefault {
				all = append(all, &call{Variant: Variant{c.File, v.String()}, file: c.file})
			}
		}
	}
	checkAll(all, opts)
	byHeadline := map[string]int{}
	for _, c := range all {
		c.file.note(c)
		for _, e := range c.found {
			headline := e.Headline()
			if _, seen := byHeadline[headline]; !seen {
				byHeadline[headline], report.Findings = len(report.Findings), append(report.Findings, Finding{Error: e})
			}
			report.Findings[byHeadline[headline]].note(c.Variant)
		}
	}
	return report
}

// checkAll makes the checks that have not been made.
func checkAll(calls []*call, opts Options) {
	var workers errgroup.Group
	workers.SetLimit(goruntime.GOMAXPROCS(0))
	for _, c := range calls {
		switch {
		case c.status != "":
		case c.Args != "" && !opts.Deadline.IsZero() && time.Now().After(opts.Deadline):
			origin := params.Origin{Pos: params.Pos{File: c.File}}
			c.found = params.Errors{{Origin: origin, Warning: true, Msg: "there was no time to check every variant; run lingo check"}}
		default:
			workers.Go(func() error {
				opts, survey := opts, starlark.Survey{}
				opts.Variant, opts.Survey = c.Args, &survey
				c.status, c.found = checkCall(c.File, opts)
				if c.Args == "" {
					c.others = survey.Variants
				}
				return nil
			})
		}
	}
	_ = workers.Wait() // none fails
}

// note takes in one of the file's calls. The file fails if any does, and is otherwise sound if any is.
func (f *File) note(c *call) {
	if c.status == "" {
		return
	}
	if c.Args != "" {
		f.Variants = append(f.Variants, c.Args)
	}
	if c.status == Sound {
		f.Sound = append(f.Sound, c.Args)
	}
	if f.Status == "" || f.Status == Template || c.status == Failed {
		f.Status = c.status
	}
}

// note adds a call that leads to the finding. Those of a file come together, the plain one first.
func (f *Finding) note(v Variant) {
	isNew := len(f.Files) == 0 || f.Files[len(f.Files)-1] != v.File
	if isNew {
		f.Files = append(f.Files, v.File)
	}
	last := len(f.Variants) - 1
	if v.Args != "" && (isNew || last >= 0 && f.Variants[last].File == v.File && f.Variants[last] != v) {
		f.Variants = append(f.Variants, v)
	}
}

// Affected names the files that lead to the finding, or those of their variants that do.
func (f Finding) Affected() (names []string) {
	variants := f.Variants
	for _, file := range f.Files {
		if len(variants) == 0 || variants[0].File != file {
			names = append(names, file)
		}
		for ; len(variants) > 0 && variants[0].File == file; variants = variants[1:] {
			names = append(names, variants[0].String())
		}
	}
	return names
}

func checkCall(path string, opts Options) (status Status, found params.Errors) {
	defer func() {
		// A fault that one file brings out must not hide the report on the others.
		if fault := recover(); fault != nil {
			status, found = Failed, located(path, fmt.Errorf("internal error: %v", fault))
		}
	}()
	e, err := runtime.Open(path, opts.Options)
	if err != nil {
		return unopened(located(path, err))
	}
	warnings, err := e.Lint()
	if err == nil && opts.Data {
		var more params.Errors
		more, err = e.LintData()
		warnings = append(warnings, more...)
	}
	if err != nil {
		return Failed, append(located(path, err), warnings...)
	}
	return Sound, warnings
}

// unopened judges a file that gave no experiment.
func unopened(errs params.Errors) (Status, params.Errors) {
	mistakes := slices.DeleteFunc(slices.Clone(errs), func(e *params.Error) bool {
		return errors.Is(e, starlark.ErrNoExperiment) || errors.Is(e, starlark.ErrTemplate)
	})
	switch {
	case len(mistakes) > 0:
		return Failed, mistakes
	case errors.Is(errs, starlark.ErrTemplate):
		return Template, nil
	}
	return Library, nil
}

// located splits err into its errors, and attributes to the file each one that has no position.
func located(path string, err error) params.Errors {
	errs, ok := errors.AsType[params.Errors](err)
	file := params.Origin{Pos: params.Pos{File: path}}
	if !ok {
		return params.Errors{params.ErrorAt(file, err)}
	}
	placed := make(params.Errors, len(errs))
	for i, e := range errs {
		placed[i] = params.ErrorAt(file, e)
	}
	return placed
}

// Count returns the number of files with a status.
func (r Report) Count(status Status) (n int) {
	for _, f := range r.Files {
		if f.Status == status {
			n++
		}
	}
	return n
}

// Totals counts the findings.
func (r Report) Totals() (errs, warnings int) {
	for _, f := range r.Findings {
		if !f.Warning {
			errs++
		} else if !f.Note {
			warnings++
		}
	}
	return errs, warnings
}
