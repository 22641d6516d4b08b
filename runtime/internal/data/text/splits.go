package text

import (
	"maps"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
)

// An Input is an input that may read text, such as one that embeds [Base].
type Input interface {
	input.Input
	// Tokenizers returns those that have the task's vocabulary.
	Tokenizers() []Tokenizer
	// Corpus returns the text that they are given. blame is the input's own node.
	Corpus(limits input.Limits, blame *registry.Node) Corpus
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
			if in, ok := leaf.(Input); ok && len(in.Tokenizers()) > 0 {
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
	return s[0][0].Tokenizers()[0].Vocabulary()
}

// Learn reads the text that the vocabulary comes from. There must be a split.
func (s Splits) Learn(limits input.Limits) (*Vocabulary, error) {
	all := s[0][0].Corpus(limits, &s[0][0].InputBase().Node)
	all.Each = func(visit func(Piece)) error {
		for _, in := range s[0] {
			if err := in.Corpus(limits, &in.InputBase().Node).Each(visit); err != nil {
				return err
			}
		}
		return nil
	}
	return Learn(s[0][0].Tokenizers()[0], all)
}

// Share checks that the tokenizers are all the same, as are any classes, and
// gives the tokenizers v, which may be nil.
func (s Splits) Share(v *Vocabulary) error {
	if err := s.sameClasses(); err != nil {
		return err
	}
	for _, in := range slices.Concat(s...) {
		for _, t := range in.Tokenizers() {
			if err := differs(t, s[0][0]); err != nil {
				return err
			}
			if err := Give(t, v); err != nil {
				return err
			}
		}
	}
	return nil
}

// differs returns an error for the first way in which t is not first's tokenizer.
func differs(t Tokenizer, first Input) error {
	own := t.state().Params()
	changes := params.Diff(first.Tokenizers()[0].state().Params(), own)
	if len(changes) == 0 {
		return nil
	}
	c := changes[0]
	return own.Errorf(c.Path.String(),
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
