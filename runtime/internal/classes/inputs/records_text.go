package inputs

import (
	"fmt"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/rows"
)

// A Text is a row that a model is to write a text for.
type Text struct {
	Place     string  // its file and its number there
	IDs       []int32 // of the source or the prompt
	Reference string  // the right text, as it is stored
	Ends      []int32 // the tokens that end the right text, besides the model's own
}

// HasReferences reports whether each row has a right text.
func (r *Records) HasReferences() bool {
	_, source := r.Features[input.Inputs].(*TextFeature)
	_, target := r.Features[input.Labels].(*TextFeature)
	return source && target
}

// Texts returns the first limit rows, or all for 0, in the order of the files. None is too long for that.
func (r *Records) Texts(limits input.Limits, limit int) (texts []Text, err error) {
	_, err = r.each(false, func(row rows.Row, _ bool) error {
		if len(texts) == limit && limit > 0 {
			return nil
		}
		t, err := r.source(row, limits)
		if err == nil {
			err = withCell(row, r.Features[input.Labels], func(cell rows.Value) (err error) {
				t.Reference, err = textOf(cell)
				return err
			})
		}
		texts = append(texts, t)
		return err
	})
	return texts, err
}

// EachNewText calls visit for each row of a file that has no references.
func (r *Records) EachNewText(path string, limits input.Limits, visit func(Text) error) error {
	return r.eachNew(path, []Feature{r.Features[input.Inputs]}, func(row rows.Row) error {
		t, err := r.source(row, limits)
		if err != nil {
			return err
		}
		return visit(t)
	})
}

func (r *Records) source(row rows.Row, limits input.Limits) (Text, error) {
	t := Text{Place: fmt.Sprintf("%s, row %d,", row.File.Name, row.Number)}
	err := withCell(row, r.Features[input.Inputs], func(cell rows.Value) (err error) {
		t.IDs, err = r.sourceIDs(row, cell, limits)
		return err
	})
	return t, err
}

// SourceIDs returns the ids that the feature inputs makes of a text.
func (r *Records) SourceIDs(content string, limits input.Limits) ([]int32, error) {
	return r.sourceIDs(rows.Row{File: &rows.File{Name: "the prompt"}}, rows.TextOf(content), limits)
}

func (r *Records) sourceIDs(row rows.Row, cell rows.Value, limits input.Limits) ([]int32, error) {
	e, err := r.Features[input.Inputs].(*TextFeature).encoding(row, cell, limits)
	return e.ids, err
}
