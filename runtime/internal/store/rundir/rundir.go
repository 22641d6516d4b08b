// Package rundir keeps a run's files so that a kill at any moment harms none.
//
// Three rules see to that. A file is replaced whole, by a rename, except for
// metrics.jsonl, where a line counts once its newline is there. run.json is
// written first, so a folder without it holds nothing of value. And records
// reach the disk before the checkpoint that follows them does.
//
// What a run decides by is in its checkpoints and in run.json, which have checksums.
// metrics.jsonl is mended from those. TensorBoard's events file is only a copy of
// metrics.jsonl, which each trainer checks before it adds to it.
//
// Anyone may read a [Dir] at any time. Writing takes a [Writer], of which a
// folder has one at most.
package rundir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// Names of files in a run folder.
const (
	ExperimentFile = "experiment.star" // the resolved, runnable config
	InfoFile       = "run.json"
)

const (
	defaultRoot    = "runs"
	paramsFile     = "params.txt"
	metricsFile    = "metrics.jsonl"
	checkpointsDir = "checkpoints"
	lockFile       = ".lock"
	tempPrefix     = ".lingo-tmp-"

	maxNameRunes = 48 // at four bytes each, still within every file system's limit
)

// ErrForeign is wrapped by the error for a path that holds something other than a run.
var ErrForeign = errors.New("not a run folder")

// A Dir is the path of a run folder, which need not exist.
type Dir string

// Default returns the folder for the experiment with that name and hash.
func Default(name, hash string) Dir {
	return Dir(filepath.Join(defaultRoot, sanitize(name)+"-"+hash))
}

// Named returns the runs of any experiment with that name in the default place.
func Named(name string) []Dir {
	infos, _ := filepath.Glob(Default(name, "*").Join(InfoFile)) // a sanitized name is a valid pattern
	dirs := make([]Dir, len(infos))
	for i, info := range infos {
		dirs[i] = Dir(filepath.Dir(info))
	}
	return dirs
}

// Rehashed returns the folders beside d, which ends in a hash and suffix, whose
// names differ from its own in that hash alone.
func (d Dir) Rehashed(suffix string) (dirs []Dir) {
	const hashSize = 8
	parent, own := filepath.Split(string(d))
	prefix := own[:len(own)-len(suffix)-hashSize]
	entries, _ := os.ReadDir(filepath.Clean(parent)) // there may be no runs yet
	for _, e := range entries {
		if name := e.Name(); len(name) == len(own) && strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) &&
			strings.Trim(name[len(prefix):][:hashSize], "0123456789abcdef") == "" {
			dirs = append(dirs, Dir(filepath.Join(parent, name)))
		}
	}
	return dirs
}

// sanitize makes name safe as part of a file name, and in a shell, on any system.
func sanitize(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	})
	runes := []rune(strings.Join(words, "_"))
	if len(runes) == 0 {
		return "run"
	}
	return string(runes[:min(len(runes), maxNameRunes)])
}

// Join returns the path of a file in d.
func (d Dir) Join(name string) string { return filepath.Join(string(d), name) }

// HasRun reports whether a run was started in d. If not, d is free for one: it
// is absent or empty, or its making was cut short. Anything else is an error.
func (d Dir) HasRun() (bool, error) {
	if stat, err := os.Stat(string(d)); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err == nil && !stat.IsDir() {
		return false, fmt.Errorf("%s is %w: it is a file", d, ErrForeign)
	}
	// Listing comes first: whatever it shows of a run, run.json is there by then.
	entries, err := os.ReadDir(string(d))
	if err != nil {
		return false, err
	}
	if _, err := d.Info(); !errors.Is(err, fs.ErrNotExist) {
		return err == nil, err
	}
	for _, e := range entries {
		if !disposable(e.Name()) {
			return false, fmt.Errorf("%s is %w: it has %s but no %s", d, ErrForeign, e.Name(), InfoFile)
		}
	}
	return false, nil
}

// disposable reports whether a folder that holds only such names is as good as empty.
func disposable(name string) bool {
	_, events := parseEventsName(name) // the first release wrote that file before run.json
	return events || name == lockFile || strings.HasPrefix(name, tempPrefix) ||
		name == "lost+found" || name == ".DS_Store" || strings.HasPrefix(name, ".nfs")
}

// sibling returns the nth folder in the series d, d-2, d-3 and so on.
func (d Dir) sibling(n int) (Dir, error) {
	if n == 1 {
		return d, nil
	}
	path := filepath.Clean(string(d))
	if base := filepath.Base(path); base == "." || base == ".." {
		var err error
		if path, err = filepath.Abs(path); err != nil {
			return "", err
		}
	}
	return Dir(fmt.Sprintf("%s-%d", path, n)), nil
}
