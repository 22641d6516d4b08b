package inputs

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/data/table"
)

// maxClasses stops a column of ids from filling memory with its values.
const maxClasses = 1 << 20

// ClassFeature reads a class by its name.
type ClassFeature struct {
	featureBase `doc:"The number of a class for each row, as [batch], or with per_word_of for each token, as [batch, time]."`
	Classes     []string `param:"classes" minlen:"1" doc:"The names, in the order of their classes. None means the training files' values, sorted."`
	PerWordOf   string   `param:"per_word_of" doc:"Names a text feature TEXT. A cell then has a class for each of its words, as a list or separated by spaces, and each token gets its word's. TEXT/word_starts is 1 at the first token of each word."`

	text   *TextFeature
	fitted []string
	index  table.CategoryIndex
}

func init() { registry.Register(ClassFeature{}) }

// Validate checks the names of the classes.
func (f *ClassFeature) Validate() error { return checkClasses(&f.Node, f.Classes) }

// align finds the text whose words have the classes.
func (f *ClassFeature) align(features map[string]Feature) error {
	if f.PerWordOf == "" {
		return nil
	}
	var isText bool
	if f.text, isText = features[f.PerWordOf].(*TextFeature); !isText {
		return f.Errorf("per_word_of", "got %q, want the name of a TextFeature%s", f.PerWordOf, params.Hint(f.PerWordOf, slices.Sorted(maps.Keys(features))))
	}
	f.text.tagged = true
	return nil
}

// names returns those of the classes, or nil until they are known.
func (f *ClassFeature) names() []string {
	if f.Classes != nil {
		return f.Classes
	}
	return f.fitted
}

func (f *ClassFeature) layout(rows, time int, _ input.Limits) []input.Feature {
	layout := input.Feature{Name: f.name, Shape: []int{rows}, Vocabulary: len(f.names())}
	if f.names() == nil {
		layout.Vocabulary = input.UnknownVocabulary
	}
	if f.text != nil {
		layout.Shape = append(layout.Shape, time)
	}
	return []input.Feature{layout}
}

// cells returns the names that a cell holds.
func (f *ClassFeature) cells(cell rows.Value) (names []string, err error) {
	items := []rows.Value{cell}
	if f.text != nil && cell.Kind == rows.List {
		items = cell.Items
	} else if f.text != nil && cell.IsScalar() {
		return strings.Fields(rows.Tidy(cell.String())), nil
	}
	for _, item := range items {
		name := rows.Tidy(item.String())
		if !item.IsScalar() || item.Kind == rows.Bytes || name == "" || item.Kind == rows.Float && name == "NaN" {
			return nil, fmt.Errorf("got %s, want a class; fill it in, or drop the row in a transform", item.Describe())
		}
		names = append(names, name)
	}
	return names, nil
}

func (f *ClassFeature) survey(found *table.Categories, cell rows.Value) error {
	names, err := f.cells(cell)
	for _, name := range names {
		if found.Add(name); found.Len() > maxClasses {
			return fmt.Errorf("makes more than %d classes; is the column one of ids, or of text?", maxClasses)
		}
	}
	return err
}

// fit returns the classes, given those that the data has and those of a warm start. It keeps
// the latter if they cover the data, and never gives one of them another number.
func (f *ClassFeature) fit(found *table.Categories, earlier []string) ([]string, error) {
	if f.Classes != nil {
		return f.Classes, nil
	}
	names, index := found.Names(), table.IndexCategories(earlier)
	covered, moved := true, ""
	for class, name := range names {
		was, known := index.Find(name)
		if covered = covered && known; known && was != class {
			moved = name
		}
	}
	switch {
	case covered && earlier != nil:
		return earlier, nil
	case moved != "":
		return nil, f.Errorf("classes", "the data has classes that the warm start lacks, so %q would get another number; list them, with its %q first", moved, earlier)
	}
	return names, nil
}

func (f *ClassFeature) adopt(fitted []string) error {
	switch {
	case f.Classes == nil && fitted == nil:
		return f.Errorf("classes", "are unknown, since training has no such feature; list them")
	case f.Classes != nil && fitted != nil && !slices.Equal(f.Classes, fitted):
		return f.Errorf("classes", "got %q, but training has %q; keep those in every split, so that a class means the same in each", f.Classes, fitted)
	}
	f.fitted = fitted
	f.index = table.IndexCategories(f.names())
	return nil
}

func (f *ClassFeature) encode(s *sample, cell rows.Value, limits input.Limits) error {
	names, err := f.cells(cell)
	if err != nil {
		return err
	}
	classes := make([]int, len(names))
	for i, name := range names {
		var known bool
		if classes[i], known = f.index.Find(name); !known {
			return fmt.Errorf("%.60q is not one of the classes%s", name, params.Hint(name, f.names()))
		}
	}
	if f.text != nil {
		classes, err = f.spread(s.row, classes, limits)
	}
	put(s, classes...)
	return err
}

// spread gives each token of a row's text the class of its word.
func (f *ClassFeature) spread(row rows.Row, classes []int, limits input.Limits) ([]int, error) {
	cell, errCell := cellOf(row, f.text.column())
	content, errText := textOf(cell)
	if err := errors.Join(errCell, errText); err != nil {
		return nil, err
	}
	words := wordsOf(cell, content)
	if len(words) != len(classes) {
		return nil, fmt.Errorf("has %d classes, but %q has %d words", len(classes), f.text.column(), len(words))
	}
	if len(words) == 0 {
		return nil, nil
	}
	e, err := f.text.encoding(row, cell, limits)
	for token, word := range e.word {
		e.word[token] = classes[word]
	}
	return e.word, err
}

func (f *ClassFeature) placeholder(file *rows.File) rows.Value {
	if f.text != nil {
		return rows.TextOf("")
	}
	return zeroIn(file)
}
