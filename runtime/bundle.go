package runtime

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/data/text"
	"github.com/lingo/lingo/runtime/internal/store/bundle"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/starlark"
)

// BundleExtension is the usual end of a bundle's name.
const BundleExtension = ".lingo"

// OpenTrained is [Open] for those who only need [Experiment.Predictor] or
// [Experiment.Generate], and so also takes a bundle from [Predictor.Export].
func OpenTrained(path string, opts Options) (*Experiment, error) {
	if !isBundle(path) {
		return Open(path, opts)
	}
	if len(opts.Args)+len(opts.Sets) > 0 {
		return nil, usagef("%s is a bundle, whose config --arg and --set cannot change", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // It was only read.
	stat, err := f.Stat()
	if err != nil {
		return nil, err
	}
	b, err := bundle.Read(f, stat.Size())
	if err != nil {
		return nil, fmt.Errorf("cannot read the bundle %s: %w", path, err)
	}
	e, err := experimentOf(b, path)
	if err != nil {
		// Not wrapped: its lines are not those of a file that the user could mend.
		return nil, fmt.Errorf("cannot use the bundle %s: %s", path, err.Error())
	}
	return e, nil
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

// experimentOf evaluates a bundle's config, which gets to read no file.
func experimentOf(b *bundle.Bundle, path string) (*Experiment, error) {
	result, err := starlark.Load(path, starlark.Options{ReadFile: func(string) ([]byte, error) { return b.Config, nil }})
	if err != nil {
		return nil, err
	}
	e := &Experiment{Params: result.Params, Files: []string{path}, dir: filepath.Dir(path), bundle: b}
	if (b.Task == "") != (len(e.Tasks()) == 0) {
		return nil, fmt.Errorf("its task %q does not fit its config", b.Task)
	}
	e, err = e.withFacts(func(member multitask.Member) ([]byte, error) {
		facts := b.Learned[rundir.FactsFileOf(member.Name)]
		return facts, adopt(member, facts)
	})
	if err != nil {
		return nil, err
	}
	return e.withVocabularies(func(member multitask.Member) (*text.Vocabulary, error) {
		return text.ParseVocabulary(b.Learned[rundir.VocabularyFileOf(member.Name)])
	})
}
