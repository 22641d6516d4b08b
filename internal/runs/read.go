// Package runs sets runs side by side. [Read] finds them, and [NewTable] gives each run,
// or each group of seeds, a row with what sets it apart and with its results.
package runs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
)

// A Run is what was read of one folder.
type Run struct {
	runtime.Overview
	Folder string

	minimal, resolved *params.Params
	group             string // the same for runs that differ only in their seeds
}

// Read returns the runs that are, or lie directly within, the paths. With best, their
// results are those of their best checkpoints. It tells warn of each path that it
// passes over, and fails only if there is no run at all.
func Read(reader runtime.RunReader, paths []string, best bool, warn func(message string)) ([]*Run, error) {
	var all []*Run
	seen, withoutBest := map[string]bool{}, 0
	for _, path := range paths {
		folders, err := foldersIn(path)
		if err != nil {
			warn(Printable(fmt.Sprintf("passing over %s: %v", path, err)))
		}
		for _, folder := range folders {
			place := identity(folder)
			if seen[place] {
				continue
			}
			seen[place] = true
			e, overview, err := reader.Overview(folder, best)
			if err != nil {
				warn(Printable(fmt.Sprintf("passing over %s: %v", folder, err)))
				continue
			}
			if overview.LogDamage != "" {
				warn(Printable(overview.LogDamage))
			}
			if best && !overview.KeepsBest {
				withoutBest++
			}
			all = append(all, &Run{overview, folder, e.Minimal(), e.Resolved(), fmt.Sprint(GroupKey(e), overview.Fingerprints)})
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("there is no run in %s; give run folders, or the folders that hold them", strings.Join(paths, ", "))
	}
	if withoutBest > 0 {
		warn(fmt.Sprintf("--best: %d of %d runs were trained without train.keep_best, and show their last results", withoutBest, len(all)))
	}
	return all, nil
}

// foldersIn returns the folders within path if it holds runs, and otherwise path itself.
func foldersIn(path string) (folders []string, err error) {
	if isRun(path) {
		return []string{filepath.Clean(path)}, nil
	}
	entries, err := os.ReadDir(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, cause.Err
	}
	for _, e := range entries {
		folder := filepath.Join(path, e.Name())
		if stat, err := os.Stat(folder); err == nil && stat.IsDir() && !strings.HasPrefix(e.Name(), ".") {
			folders = append(folders, folder)
		}
	}
	if !slices.ContainsFunc(folders, isRun) {
		return []string{path}, err // reading it says what is amiss
	}
	return folders, err
}

// Expand replaces each of the paths that is a folder of runs with those runs.
func Expand(paths []string) (all []string) {
	for _, path := range paths {
		if folders, _ := foldersIn(path); !isRun(path) && slices.ContainsFunc(folders, isRun) {
			all = append(all, slices.DeleteFunc(folders, func(f string) bool { return !isRun(f) })...)
		} else {
			all = append(all, path) // opening it says what is amiss
		}
	}
	return all
}

// WithParents adds to paths each folder of which they name all the runs, as a shell makes of
// "runs/*". [Read] then finds the runs that are started there later.
func WithParents(paths []string) []string {
	named := map[string]bool{}
	for _, path := range paths {
		named[filepath.Clean(path)] = true
	}
	all, tried := slices.Clone(paths), map[string]bool{}
	for _, path := range paths {
		parent := filepath.Dir(filepath.Clean(path))
		if tried[parent] || !isRun(path) {
			continue
		}
		tried[parent] = true
		if folders, err := foldersIn(parent); err == nil && !slices.ContainsFunc(folders, func(f string) bool { return !named[f] }) {
			all = append(all, parent)
		}
	}
	return all
}

func isRun(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, "run.json"))
	return err == nil
}

// identity returns what all the names of a folder have in common.
func identity(folder string) string {
	if abs, err := filepath.Abs(folder); err == nil {
		folder = abs
	}
	if target, err := filepath.EvalSymlinks(folder); err == nil {
		return target
	}
	return folder
}

// measures returns the results that are worth comparing, as "split/metric".
func (r *Run) measures() (names []string, values map[string]float64) {
	values = map[string]float64{}
	for _, record := range r.Results {
		for _, m := range record.Numbers() {
			if !strings.HasPrefix(m.Name, "num_") && !slices.Contains(bookkeeping, m.Name) {
				name := record.Series() + "/" + m.Name
				names, values[name] = append(names, name), m.Value
			}
		}
	}
	return names, values
}

// IsValidation reports whether a split, which may have its task before it, has a name that is usual for validation.
func IsValidation(split string) bool {
	return slices.Contains([]string{"dev", "val", "valid", "validation"}, split[strings.LastIndex(split, "/")+1:])
}

var bookkeeping = []string{"epoch", "grad_norm", "learning_rate", "step_ms", "task_step", "skipped_steps"}
