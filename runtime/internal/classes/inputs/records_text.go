package inputs

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/rows"
)

// A Text is a row that a model is to write a text for.
type Text struct {
	Place     string  // its file and its number there
	IDs       []int32 // of the source or the prompt
	Truncated bool    // max_length has cut the source
	Rest      string  // the end of the prompt that IDs leave out, since training has it in the tokens of the answer
	Reference string  // the right text, as it is stored
	Ends      []int32 // the tokens that end the right text, besides the model's own
}

// HasAnswers reports whether a text of each row is in part a prompt, and in part an answer.
func (r *Records) HasAnswers() bool { return slices.ContainsFunc(r.texts(), (*TextFeature).hasAnswers) }

// HasReferences reports whether each row has a source or a prompt, and the right text for it.
func (r *Records) HasReferences() bool {
	source, ok := r.Features[input.Inputs].(*TextFeature)
	return ok && (source.hasAnswers() || r.TokenizerOf(input.Labels) != nil)
}

// Texts returns the first limit rows, or all for 0, in the order of the files. None is too long for that.
func (r *Records) Texts(limits input.Limits, limit int) (texts []Text, err error) {
	read := r.translation
	if r.Features[input.Inputs].(*TextFeature).hasAnswers() {
		read = r.question
	}
	enough := false
	_, err = r.each(false, func(row rows.Row, _ bool) error {
		if limit > 0 && len(texts) == limit {
			enough = true
			return errors.New("no more rows are needed")
		}
		t, err := read(row, limits)
		texts = append(texts, t)
		return err
	})
	if enough {
		return texts, nil
	}
	return texts, err
}

func (r *Records) translation(row rows.Row, limits input.Limits) (Text, error) {
	t, err := r.source(row, limits)
	if err != nil {
		return t, err
	}
	err = withCell(row, r.Features[input.Labels], func(cell rows.Value) (err error) {
		t.Reference, err = textOf(cell)
		return err
	})
	return t, err
}

// question returns all that comes before a row's last answer, in the tokens that training has for it.
func (r *Records) question(row rows.Row, _ input.Limits) (Text, error) {
	t, f := Text{Place: placeOf(row)}, r.Features[input.Inputs].(*TextFeature)
	tokenize := f.completionTokens
	if f.Chat {
		tokenize = f.chatTokens
	}
	err := withCell(row, f, func(cell rows.Value) error {
		ids, answer, err := tokenize(row, cell)
		if err != nil {
			return err
		}
		end := len(ids)
		for end > 0 && !answer[end-1] {
			end--
		}
		start := end
		for start > 0 && answer[start-1] {
			start--
		}
		if start == end {
			return errors.New("has no answer to compare with; mend or drop the row in a transform")
		}
		t.IDs, t.Ends = ids[:start], ids[end-1:end]
		if f.Chat {
			t.Reference, err = f.lastAnswer(cell)
		} else if t.Reference, err = textOf(cell); err == nil {
			t.Rest, err = f.restOfPrompt(row, t.Reference)
		}
		return err
	})
	return t, err
}

func placeOf(row rows.Row) string { return fmt.Sprintf("%s, row %d,", row.File.Name, row.Number) }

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

func (r *Records) source(row rows.Row, limits input.Limits) (t Text, err error) {
	err = withCell(row, r.Features[input.Inputs], func(cell rows.Value) (err error) {
		t, err = r.encodeSource(row, cell, limits)
		return err
	})
	t.Place = placeOf(row)
	return t, err
}

// Source returns what the feature inputs makes of a text, which no transform sees.
func (r *Records) Source(content string, limits input.Limits) (Text, error) {
	return r.encodeSource(rows.Row{File: &rows.File{Name: "the prompt"}}, rows.TextOf(content), limits)
}

func (r *Records) encodeSource(row rows.Row, cell rows.Value, limits input.Limits) (Text, error) {
	e, err := r.Features[input.Inputs].(*TextFeature).encoding(row, cell, limits)
	return Text{IDs: e.ids, Truncated: e.truncated}, err
}
