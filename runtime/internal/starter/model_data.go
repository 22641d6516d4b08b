package starter

import (
	"cmp"
	"errors"
	"fmt"
	"mime"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/data/picture"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/model/family"
)

// A kind is one of the forms of data that a published model is tuned on.
type kind string

const (
	images       kind = "images"
	stream       kind = "stream" // one long text
	texts        kind = "texts"  // a text in each row
	labelled     kind = "labelled"
	completions  kind = "completions"
	conversation kind = "messages"
	preferences  kind = "preferences"
)

func (k kind) answers() bool { return k == completions || k == conversation || k == preferences }

// data is how an experiment reads a user's file.
type data struct {
	Kind       kind
	About      string // words the kind
	File, Test string // Test is "" if a part of File is held out

	// The columns. Instruction and Given make the prompt, if they are set.
	Text, Pair, Prompt, Instruction, Given, Rejected, Target string
	Lines                                                    bool // the file has no columns, but a text on each line

	Classes        []string
	Mark           string // the decimal mark of a quantity
	Guessed        bool   // the file is read as Windows-1252
	DropUnlabelled bool
	Chat           bool

	measures
	want      family.Want
	needsChat bool
	notes     []string
}

func (d *data) notef(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

// recognize finds the kind of the data, and the head that it needs. call is that of the model as it is published.
func recognize(opts ModelOptions, call *family.Call) (d *data, err error) {
	d = &data{File: opts.From, measures: unmeasured(call.Context)}
	readsText := call.Tokenizer != ""
	switch extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(opts.From), ".gz")); {
	case opts.From == "":
		d.suppose(call)
	case !readsText && (opts.Label != "" || opts.Columns != nil):
		return nil, errors.New("the model reads images, whose classes are their folders; leave out --label and --columns")
	case !readsText:
		err = d.readImages(call)
	case holdsImages(opts.From):
		return nil, fmt.Errorf("%s has images, but the model reads text; use one such as ViT or ResNet", opts.From)
	case opts.Label != "":
		err = d.readLabelled(opts, call)
	case (extension == ".txt" || extension == ".md") && opts.Columns == nil:
		d.Kind, d.About, d.Text = stream, "plain text", "text"
		if d.wantWriter(call); d.want.Head == family.MaskedLM {
			d.Kind, d.Lines = texts, true
		}
	default:
		err = d.readColumns(opts, call)
	}
	return d, err
}

// suppose names data that the model could be tuned on as it is published.
func (d *data) suppose(call *family.Call) {
	d.Kind, d.About, d.File, d.Text, d.Classes = texts, "a CSV file with the column text", "train.csv", "text", call.Classes
	switch {
	case call.Tokenizer == "":
		d.Kind, d.About, d.File = images, "a folder of images for each class", "images"
	case call.Head == family.LanguageModel:
		d.Kind, d.About, d.File = stream, "plain text", "train.txt"
	case call.Head == family.Seq2Seq:
		d.Kind, d.About, d.Prompt, d.Text = completions, "a CSV file with the columns prompt and completion", "prompt", "completion"
	case call.Head == family.Embedding:
		d.Kind, d.About, d.Text, d.Pair, d.Target = labelled, "a CSV file with the columns first, second and score", "first", "second", "score"
	case call.Head != family.MaskedLM:
		d.Kind, d.About, d.Target = labelled, "a CSV file with the columns text and label", "label"
	}
	d.notef("without --from, the experiment expects %s: %s", d.File, d.About)
}

// wantWriter asks for the head that learns from the kind of text that d has, which has no label.
func (d *data) wantWriter(call *family.Call) {
	switch {
	case call.Head == family.Seq2Seq && d.Kind == completions:
	case call.Head == family.LanguageModel || d.Kind.answers():
		d.want.Head = family.LanguageModel
	default:
		d.want.Head = family.MaskedLM
	}
}

func (d *data) readImages(call *family.Call) error {
	d.Kind, d.About = images, "images"
	for _, name := range []string{"test", "valid", "validation", "val"} {
		if root := d.File; isFolder(filepath.Join(root, "train")) && isFolder(filepath.Join(root, name)) {
			d.File, d.Test = filepath.Join(root, "train"), filepath.Join(root, name)
		}
	}
	if !isFolder(d.File) {
		return fmt.Errorf("the model reads images, but %s is no folder; give one that has a folder of images for each class", d.File)
	}
	classes, err := picture.Classes(d.File)
	if err != nil {
		return err
	}
	count := 0
	for _, class := range classes {
		d.Classes, count = append(d.Classes, class.Name), count+len(class.Files)
	}
	if len(classes) < 2 {
		return fmt.Errorf("%s has one class only, so there is nothing to predict", d.File)
	}
	if d.holdOut(count); d.Test != "" {
		d.Split = 1
	}
	d.batches = d.Split * float64(count) / imageBatch
	d.wantClasses(call)
	return nil
}

func holdsImages(path string) bool {
	classes, err := picture.Classes(path)
	return err == nil && strings.HasPrefix(mime.TypeByExtension(filepath.Ext(classes[0].Files[0])), "image/")
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// wantClasses asks for a classifier. If the published one has the same classes, they keep its order.
func (d *data) wantClasses(call *family.Call) {
	d.want = family.Want{Head: family.Classifier, Classes: len(d.Classes)}
	if call.Head != family.Classifier || len(call.Classes) != len(d.Classes) {
		return
	}
	ordered := make([]string, len(d.Classes))
	for i, name := range call.Classes {
		at := slices.IndexFunc(d.Classes, func(own string) bool { return strings.EqualFold(own, name) })
		if at < 0 || slices.Contains(ordered, d.Classes[at]) {
			d.notef("the classes %.200q take the places of the published %.200q; if that is the wrong order, change CLASSES", d.Classes, call.Classes)
			return
		}
		ordered[i] = d.Classes[at]
	}
	d.Classes = ordered
}

func (d *data) readLabelled(opts ModelOptions, call *family.Call) error {
	t, dropped, err := readTable(d.File, opts.Label, opts.TableOptions)
	if err != nil {
		return err
	}
	s, err := t.SuggestTexts(opts.Label)
	if err != nil {
		return err
	}
	d.Target, d.Text, d.Classes, d.Mark = opts.Label, s.Features[0], s.Classes, cmp.Or(opts.Decimal, s.LabelMark)
	d.Kind, d.About, d.notes = labelled, "labelled text", slices.Concat(s.Notes, readingNotes(t, dropped))
	d.DropUnlabelled, d.Guessed = dropped > 0, len(t.Guessed) > 0
	switch writes := call.Head == family.LanguageModel || call.Head == family.Seq2Seq; {
	case s.Classes == nil && !s.Regression && !writes:
		return fmt.Errorf("%s, column %q: nearly all its values differ, so they are no classes; to learn to write them, use a model that generates text", d.File, d.Target)
	case s.Classes == nil && !s.Regression || call.Head == family.Seq2Seq:
		if len(s.Features) > 1 || dropped > 0 {
			return fmt.Errorf("%s: to learn to write the column %q, each row needs it, and one other text as its prompt", d.File, d.Target)
		}
		d.Kind, d.About, d.Prompt, d.Text, d.Classes = completions, "prompts and completions", d.Text, d.Target, nil
		d.wantWriter(call)
		return nil
	case s.Regression:
		d.want.Head = family.Regressor
	default:
		d.wantClasses(call)
	}
	if len(s.Features) > 1 {
		d.Pair, d.About = s.Features[1], "labelled pairs of texts"
	}
	return nil
}

var errEnough = errors.New("enough")

// readColumns goes by the names in the first row.
func (d *data) readColumns(opts ModelOptions, call *family.Call) error {
	var first rows.Row
	err := rows.Each(d.File, opts.reading(), func(row rows.Row) error {
		first = row
		return errEnough
	})
	if !errors.Is(err, errEnough) {
		return cmp.Or(err, fmt.Errorf("%s has no rows", d.File))
	}
	column := func(names ...string) string {
		for _, name := range names {
			if i := rows.IndexOf(first.Keys, name); i >= 0 {
				return first.Keys[i]
			}
		}
		return ""
	}
	if d.Prompt = column("prompt", "question", "source"); column("prompt") == "" && column("instruction") != "" {
		d.Prompt, d.Instruction, d.Given = "prompt", column("instruction"), cmp.Or(column("input", "context"), "input")
	}
	answer := column("completion", "output", "response", "answer", "target")
	switch {
	case column("chosen") != "" && column("rejected") != "":
		d.Kind, d.About, d.Text, d.Rejected = preferences, "chosen and rejected answers", column("chosen"), column("rejected")
	case column("messages") != "":
		d.Kind, d.About, d.Text, d.Prompt, d.Instruction, d.needsChat = conversation, "conversations", column("messages"), "", "", true
	case answer != "" && d.Instruction != "":
		d.Kind, d.About, d.Text = completions, "instructions", answer
	case answer != "" && d.Prompt != "":
		d.Kind, d.About, d.Text = completions, "prompts and completions", answer
	case column("label", "labels") != "":
		return fmt.Errorf("%s has the column %q; to predict it, give --label with that name", d.File, column("label", "labels"))
	case column("text") != "":
		d.Kind, d.About, d.Text, d.Prompt, d.Instruction = texts, "plain text", column("text"), "", ""
	default:
		return fmt.Errorf("%s has %s; name the one to predict with --label, or give a file with the columns text; "+
			"prompt and completion; instruction and output; messages; or prompt, chosen and rejected", d.File, first.DescribeColumns())
	}
	for _, name := range []string{d.Prompt, d.Text} {
		cell, _ := first.Get(name)
		d.needsChat = d.needsChat || d.Kind.answers() && cell.Kind == rows.List
	}
	if answer, _ := first.Get(d.Text); d.Kind == preferences && len(answer.Items) > 1 {
		d.Prompt, d.Instruction = "", "" // Each answer comes with its whole conversation.
	} else if d.Kind == preferences && d.Prompt == "" {
		return fmt.Errorf("%s has chosen and rejected answers, but no column prompt or instruction that says to what", d.File)
	}
	used := []string{d.Text, d.Prompt, d.Instruction, d.Given, d.Rejected}
	if unused := slices.DeleteFunc(slices.Clone(first.Keys), func(name string) bool { return slices.Contains(used, name) }); len(unused) > 0 {
		d.notef("the model does not see the columns %.100q; a transform can add one to the text", unused)
	}
	d.wantWriter(call)
	return nil
}
