// Package checker checks many .star files at once.
package checker

import (
	"errors"
	"fmt"
	goruntime "runtime"
	"slices"
	"sync"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
	"github.com/lingo/lingo/starlark"
)

// Options apply to every file.
type Options struct {
	Args, Sets []string // as in runtime.Options
	Data       bool     // open the data too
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
}

// A Finding is an error or a warning, and the checked files that lead to it.
type Finding struct {
	*params.Error
	Files []string
}

// A Report is in the order of the files, however the work was shared out.
type Report struct {
	Files    []File
	Findings []Finding
}

// Check checks the files in parallel. What several have in common, as through a
// file that they load, is one finding.
func Check(paths []string, opts Options) Report {
	report := Report{Files: make([]File, len(paths))}
	found := make([]params.Errors, len(paths))
	slots := make(chan struct{}, goruntime.GOMAXPROCS(0))
	var workers sync.WaitGroup
	for i, path := range paths {
		slots <- struct{}{}
		workers.Go(func() {
			defer func() { <-slots }()
			report.Files[i].Path = path
			report.Files[i].Status, found[i] = checkFile(path, opts)
		})
	}
	workers.Wait()

	byHeadline := map[string]int{}
	for i, path := range paths {
		for _, e := range found[i] {
			headline := e.Headline()
			at, seen := byHeadline[headline]
			if !seen {
				byHeadline[headline] = len(report.Findings)
				report.Findings = append(report.Findings, Finding{e, []string{path}})
			} else if f := &report.Findings[at]; f.Files[len(f.Files)-1] != path {
				f.Files = append(f.Files, path)
			}
		}
	}
	return report
}

func checkFile(path string, opts Options) (status Status, found params.Errors) {
	defer func() {
		// A fault that one file brings out must not hide the report on the others.
		if fault := recover(); fault != nil {
			status, found = Failed, located(path, fmt.Errorf("internal error: %v", fault))
		}
	}()
	e, err := runtime.Open(path, runtime.Options{Args: opts.Args, Sets: opts.Sets})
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
		if f.Warning {
			warnings++
		}
	}
	return len(r.Findings) - warnings, warnings
}
