package text

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
)

// An Input is an input that embeds [Base].
type Input interface {
	input.Input
	TextBase() *Base
}

// A LineInput is an [Input] whose samples are single lines, so that a model never sees across a line end.
type LineInput interface {
	Input
	SamplesAreLines()
}

// Splits are the text inputs of one task, which have one vocabulary between
// them. The first split is the one to learn it from. A split has several inputs
// if it is a mix.
type Splits [][]Input

// SplitsOf returns those of the inputs that read text, by name but with one first.
func SplitsOf(inputs map[string]input.Input, first string) Splits {
	var splits Splits
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		var split []Input
		for _, leaf := range input.Leaves(inputs[name]) {
			if in, ok := leaf.(Input); ok {
				split = append(split, in)
			}
		}
		if split != nil && name == first {
			splits = slices.Insert(splits, 0, split)
		} else if split != nil {
			splits = append(splits, split)
		}
	}
	return splits
}

// Any reports whether the task reads text.
func (s Splits) Any() bool { return len(s) > 0 }

// Fit learns the vocabulary, and returns the content of its file.
func (s Splits) Fit(limits input.Limits) ([]byte, error) {
	v, err := s.Learn(limits)
	if err != nil {
		return nil, err
	}
	return v.Marshal()
}

// Adopt gives the tokenizers the vocabulary that Fit returned.
func (s Splits) Adopt(content []byte) error {
	v, err := ParseVocabulary(content)
	if err != nil {
		return err
	}
	return s.Share(v)
}

// Vocabulary returns the one that the tokenizers were given, or nil.
func (s Splits) Vocabulary() *Vocabulary {
	if !s.Any() {
		return nil
	}
	return s[0][0].TextBase().Tokenizer.state().vocabulary
}

// Learn reads the text that the vocabulary comes from. There must be a split.
func (s Splits) Learn(limits input.Limits) (*Vocabulary, error) {
	var sets []fileSet
	for _, in := range s[0] {
		sets = append(sets, fileSet{in.TextBase().FilePattern, &in.InputBase().Node, "file_pattern"})
	}
	return s[0][0].TextBase().Tokenizer.learn(newCorpus(limits, sets...))
}

// Share checks that the tokenizers are all the same, as are any classes, and
// gives the tokenizers v, which may be nil.
func (s Splits) Share(v *Vocabulary) error {
	if err := s.sameClasses(); err != nil {
		return err
	}
	for _, in := range slices.Concat(s...) {
		t := in.TextBase().Tokenizer
		if err := differs(in, s[0][0]); err != nil {
			return err
		}
		t.state().vocabulary = v
		if v != nil && (v.kind != t.kind() || v.Len() > t.Size()) {
			return fmt.Errorf("its %d tokens of the kind %q do not fit %s", v.Len(), v.kind, params.Format(t.state().Params()))
		}
	}
	return nil
}

// differs returns an error for the first way in which in's tokenizer is not first's.
func differs(in, first Input) error {
	theirs := first.TextBase().Tokenizer.state()
	changes := params.Diff(theirs.Params(), in.TextBase().Tokenizer.state().Params())
	if len(changes) == 0 {
		return nil
	}
	c := changes[0]
	return in.InputBase().Errorf(append(params.Path{{Name: "tokenizer"}}, c.Path...).String(),
		"got %s, but %s has %s; give every split the same tokenizer, so that an id means the same in each",
		params.Format(c.New), first.InputBase().Path(), params.Format(c.Old))
}

// sameClasses checks that the splits that can name their labels do so alike.
func (s Splits) sameClasses() error {
	var (
		first Input
		want  params.Value
	)
	for _, in := range slices.Concat(s...) {
		got, err := in.InputBase().Params().Get("classes")
		switch {
		case err != nil: // it has no such param
		case first == nil:
			first, want = in, got
		case !params.Equal(got, want):
			return in.InputBase().Errorf("classes",
				"got %s, but %s has %s; give every split the same classes, so that a label means the same in each",
				params.Format(got), first.InputBase().Path(), params.Format(want))
		}
	}
	return nil
}
