package model

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lingo/lingo/runtime/internal/store/bundle"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/starlark"
)

// BundleExtension is the usual end of a bundle's name.
const BundleExtension = ".lingo"

// A Bundle is the file that a config was read from, with the weights in it. The file
// stays open for as long as the config is in use, since an experiment is never closed.
type Bundle struct {
	Task    string
	Outputs []string // the names of those that it was exported with
	Weights *checkpoint.File
}

// OpenTrained is [Open], and also takes a bundle or a published model.
func OpenTrained(path string, opts Options) (Config, error) {
	if isPublished(path) {
		return openPublished(path, opts)
	}
	if lacksScheme(path) {
		return Config{}, usage.Errorf("%s: no such file or directory; a model of the hub is named hf://%s", path, path)
	}
	if !isBundle(path) {
		return Open(path, opts)
	}
	if len(opts.Args)+len(opts.Sets) > 0 {
		return Config{}, usage.Errorf("%s is a bundle, whose config --arg and --set cannot change", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return Config{}, err
	}
	c, err := readBundle(f, path)
	if err != nil {
		_ = f.Close() // It was only read.
	}
	return c, err
}

func readBundle(f *os.File, path string) (Config, error) {
	stat, err := f.Stat()
	if err != nil {
		return Config{}, err
	}
	b, weights, err := bundle.Read(f, stat.Size())
	if err != nil {
		return Config{}, fmt.Errorf("cannot read the bundle %s: %w", path, err)
	}
	c, err := configOf(b, path)
	if err != nil {
		// Not wrapped: its lines are not those of a file that the user could mend.
		return Config{}, fmt.Errorf("cannot use the bundle %s: %s", path, err.Error())
	}
	c.Bundle = &Bundle{Task: b.Task, Weights: weights}
	for _, port := range b.Outputs {
		c.Bundle.Outputs = append(c.Bundle.Outputs, port.Name)
	}
	return c, nil
}

// configOf evaluates a bundle's config, which gets to read no file.
func configOf(b *bundle.Bundle, path string) (Config, error) {
	result, err := starlark.Load(path, starlark.Options{ReadFile: func(string) ([]byte, error) { return b.Config, nil }})
	if err != nil {
		return Config{}, err
	}
	c := Config{Params: result.Params, Files: []string{path}, Source: Source{Dir: filepath.Dir(path), Assets: b.Assets}}
	if !slices.Contains(c.taskNames(), b.Task) {
		return Config{}, fmt.Errorf("its task %q does not fit its config", b.Task)
	}
	_, err = c.Build()
	return c, err
}

// isBundle goes by a file's name too, since damage may be at its start.
func isBundle(path string) bool {
	if stat, err := os.Stat(path); err != nil || !stat.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	var start [len(bundle.Magic)]byte
	_, _ = f.ReadAt(start[:], 0) // A shorter file does not match.
	return string(start[:]) == bundle.Magic || filepath.Ext(path) == BundleExtension
}
