// Package starter writes the first experiment of a project, for lingo init.
package starter

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"

	"github.com/lingo/lingo/experiments"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// Init writes a starter experiment in dir, which it makes if it must, and
// returns the file's path. It never overwrites a file.
func Init(dir string) (string, error) { return writeExperiment(dir, experiments.Quickstart()) }

func writeExperiment(dir, source string) (string, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "experiment.star")
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return "", usage.Errorf("%s exists already; move it away, or name another folder", path)
	}
	if err != nil {
		return "", err
	}
	_, err = f.WriteString(source)
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(path) // half a file would block the next attempt
		return "", err
	}
	return path, nil
}

// render fills in a template of an experiment. Whatever a user wrote must go through its function quote.
func render[T any](text string, data T) (string, error) {
	var source strings.Builder
	err := template.Must(template.New("").Funcs(template.FuncMap{"quote": strconv.Quote}).Parse(text)).Execute(&source, data)
	return source.String(), err
}

// nameOf returns a name for an experiment on a file, or "" if the file's own is none.
func nameOf(file string) string {
	name, _, _ := strings.Cut(filepath.Base(file), ".")
	if strings.ContainsAny(name, "*?[{") {
		return ""
	}
	return name
}

// seenFrom returns the name by which a config in dir finds a file.
func seenFrom(dir, file string) string {
	if filepath.IsAbs(file) || strings.Contains(file, "://") {
		return filepath.ToSlash(file)
	}
	absDir, errDir := filepath.Abs(dir)
	absFile, errFile := filepath.Abs(file)
	if relative, err := filepath.Rel(absDir, absFile); errDir == nil && errFile == nil && err == nil {
		return filepath.ToSlash(relative)
	}
	return filepath.ToSlash(absFile)
}
