package inputs

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/data/table"
	"github.com/lingo/lingo/runtime/internal/data/text"
)

const recordsVersion = 1

// recordStatistics is what [Records] fits, besides the task's vocabulary.
type recordStatistics struct {
	Version  int                          `json:"format_version"`
	Features map[string]featureStatistics `json:"records"`
	Longest  int                          `json:"longest,omitempty"`
}

type featureStatistics struct {
	Classes   []string `json:"classes,omitempty"`
	Mean      float64  `json:"mean,omitempty"`
	Deviation float64  `json:"deviation,omitempty"`
	// Vocabulary is that of the first feature with a tokenizer other than the task's.
	Vocabulary json.RawMessage `json:"vocabulary,omitempty"`
}

// sharing returns the text features whose tokenizers equal t's.
func (r *Records) sharing(t *TextFeature) []*TextFeature {
	return slices.DeleteFunc(r.texts(), func(other *TextFeature) bool { return !text.Equal(other.Tokenizer, t.Tokenizer) })
}

// otherVocabularies returns the first feature of each vocabulary but the task's, which is that of the first text.
func (r *Records) otherVocabularies() []*TextFeature {
	return slices.DeleteFunc(r.texts(), func(t *TextFeature) bool { return t == r.features[0] || r.sharing(t)[0] != t })
}

// Tokenizers implements [text.Input].
func (r *Records) Tokenizers() (all []text.Tokenizer) {
	if texts := r.texts(); len(texts) > 0 {
		for _, t := range r.sharing(texts[0]) {
			all = append(all, t.Tokenizer)
		}
	}
	return all
}

// Corpus implements [text.Input].
func (r *Records) Corpus(input.Limits, *registry.Node) text.Corpus { return r.corpusOf(r.texts()[0]) }

func (r *Records) corpusOf(first *TextFeature) text.Corpus {
	texts := r.sharing(first)
	return text.Corpus{Encoding: r.Encoding, Each: func(visit func(text.Piece)) error {
		_, err := r.each(true, func(row rows.Row, heldOut bool) error {
			for _, t := range texts {
				err := withCell(row, t, func(cell rows.Value) error {
					contents, err := t.contents(row, cell)
					for _, content := range contents {
						visit(text.Piece{Text: []byte(content), EndsLine: true, HeldOut: heldOut, Place: row})
					}
					return err
				})
				if err != nil {
					return err
				}
			}
			return nil
		})
		return err
	}}
}

// Fit implements [input.Fitter]. The task's vocabulary comes first.
func (r *Records) Fit(limits input.Limits) ([]byte, error) { return r.Refit(limits, nil) }

// Refit implements [input.Refitter]. A feature keeps what its namesake learned.
func (r *Records) Refit(limits input.Limits, earlier []byte) ([]byte, error) {
	var kept recordStatistics
	_ = json.Unmarshal(earlier, &kept) // another kind of input leaves nothing to keep
	fitted := recordStatistics{Version: recordsVersion, Features: map[string]featureStatistics{}}
	for _, t := range r.otherVocabularies() {
		content := []byte(kept.Features[t.name].Vocabulary)
		if content == nil {
			v, err := text.Learn(t.Tokenizer, r.corpusOf(t))
			if err != nil {
				return nil, err
			}
			if content, err = v.Marshal(); err != nil {
				return nil, err
			}
		}
		if err := r.adoptVocabulary(t, content); err != nil {
			return nil, err
		}
		fitted.Features[t.name] = featureStatistics{Vocabulary: content}
	}
	s := r.newSurvey(limits)
	if len(s.classes)+len(s.numbers)+len(s.texts) > 0 {
		if _, err := r.each(true, s.add); err != nil {
			return nil, err
		}
		if s.rows == 0 {
			return nil, r.errNoRows()
		}
	}
	fitted.Longest = s.longest
	for f, moments := range s.numbers {
		own := featureStatistics{Mean: moments.Mean, Deviation: moments.Deviation()}
		if theirs := kept.Features[f.base().name]; theirs.Deviation > 0 {
			own = theirs
		}
		fitted.Features[f.base().name] = own
	}
	for _, f := range featuresOf[*ClassFeature](r) {
		classes, err := f.fit(s.classes[f], kept.Features[f.name].Classes)
		if err != nil {
			return nil, err
		}
		fitted.Features[f.name] = featureStatistics{Classes: classes}
	}
	content, err := json.Marshal(fitted)
	return append(content, '\n'), err
}

func (r *Records) errNoRows() error {
	switch {
	case r.Portion != nil:
		return r.Errorf("portion", "leaves none of the rows; widen it, or try another portion_seed")
	case len(r.Transforms) > 0:
		return r.Errorf("transforms", "leave none of the rows; does apply end with a return?")
	}
	return r.Errorf("file_pattern", "the data has no rows")
}

// A survey gathers what features learn from the rows.
type survey struct {
	limits  input.Limits
	classes map[*ClassFeature]*table.Categories
	numbers map[Feature]*table.Moments
	texts   []*TextFeature
	all     []Feature

	rows, longest int
}

func (r *Records) newSurvey(limits input.Limits) *survey {
	s := &survey{limits: limits, all: r.features, classes: map[*ClassFeature]*table.Categories{}, numbers: map[Feature]*table.Moments{}}
	for _, f := range featuresOf[*ClassFeature](r) {
		if f.Classes == nil {
			s.classes[f] = &table.Categories{}
		}
	}
	for _, f := range featuresOf[*NumberFeature](r) {
		if f.Standardize || f.name == input.Labels && limits.Regression {
			s.numbers[f] = &table.Moments{}
		}
	}
	if f, ok := r.Features[input.Labels].(*ArrayFeature); ok && limits.Regression {
		s.numbers[f] = &table.Moments{}
	}
	if r.fixedLength() == 0 {
		s.texts = r.texts()
	}
	return s
}

// add takes classes from every row, so that the other portions have none that is new.
func (s *survey) add(row rows.Row, heldOut bool) error {
	if !heldOut {
		s.rows++
	}
	for _, f := range s.all {
		err := withCell(row, f, func(cell rows.Value) (err error) {
			switch f := f.(type) {
			case *ClassFeature:
				if found := s.classes[f]; found != nil {
					return f.survey(found, cell)
				}
			case *NumberFeature:
				if moments := s.numbers[f]; moments != nil && !heldOut {
					x, err := f.parse(cell)
					moments.Add(x)
					return err
				}
			case *ArrayFeature:
				if moments := s.numbers[f]; moments != nil && !heldOut {
					values, err := f.parse(cell)
					for _, x := range values {
						moments.Add(x)
					}
					return err
				}
			case *TextFeature:
				if s.texts != nil && !heldOut {
					scratch := sample{row: row}
					err = f.encode(&scratch, cell, s.limits)
					s.longest = max(s.longest, scratch.length)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Adopt implements [input.Fitter].
func (r *Records) Adopt(content []byte) error {
	var fitted recordStatistics
	switch err := json.Unmarshal(content, &fitted); {
	case fitted.Version > recordsVersion:
		return text.ErrNewer
	case err != nil || fitted.Features == nil || fitted.Longest < 0 || fitted.Longest > maxTokens:
		return errors.New("it is damaged, or not that of Records")
	}
	for _, t := range r.otherVocabularies() {
		if err := r.adoptVocabulary(t, fitted.Features[t.name].Vocabulary); err != nil {
			return err
		}
	}
	for _, f := range featuresOf[*ClassFeature](r) {
		if err := f.adopt(fitted.Features[f.name].Classes); err != nil {
			return err
		}
	}
	for _, f := range featuresOf[*NumberFeature](r) {
		if f.fitted = fitted.Features[f.name]; f.Standardize && f.fitted.Deviation <= 0 {
			return f.Errorf("standardize", "is set, but not in training; give every split the same")
		}
	}
	for _, f := range featuresOf[*ArrayFeature](r) {
		f.fitted = fitted.Features[f.name]
	}
	r.longest, r.fitted = fitted.Longest, true
	if r.longest == 0 {
		r.longest = defaultLongest
	}
	return nil
}

// defaultLongest sizes the planned buckets where training's params limit its text, and this split's do not.
const defaultLongest = 8

func (r *Records) adoptVocabulary(first *TextFeature, content []byte) error {
	if content == nil {
		return first.Errorf("tokenizer", "is not one that training has for this feature; give every split the same, so that an id means the same in each")
	}
	v, err := text.ParseVocabulary(content)
	for _, t := range r.sharing(first) {
		if err == nil {
			err = text.Give(t.Tokenizer, v)
		}
	}
	if err != nil {
		return fmt.Errorf("the vocabulary of %q: %w", first.name, err)
	}
	return nil
}
