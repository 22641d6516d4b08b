package family

import (
	"fmt"
	"slices"
	"strings"
)

// A Call is one of a family's function, which returns a task with a published model's layers and weights.
// Its expressions are Starlark text.
type Call struct {
	Source    string // the model, pinned to a revision
	File      string // to load
	Function  string
	Arguments []Argument // the first is source
	Head      string
	Classes   []string // the names of a published head's classes

	Inputs    string     // the feature that the model reads
	Tokenizer string     // of a model that reads text
	Context   int        // the most tokens that it reads
	Image     []Argument // the shape and the preprocess of one that reads images

	needsTensors bool // the config alone does not decide the arguments
}

// An Argument is a name, and the text of its value.
type Argument struct{ Name, Value string }

func (a Argument) String() string { return a.Name + " = " + a.Value }

// Load returns the statement that loads the function.
func (c *Call) Load() string { return fmt.Sprintf("load(%q, %q)", c.File, c.Function) }

// Text returns the call, with a line for each argument.
func (c *Call) Text(more ...Argument) string {
	var b strings.Builder
	for _, a := range slices.Concat(c.Arguments, more) {
		fmt.Fprintf(&b, "    %s,\n", strings.ReplaceAll(a.String(), "\n", "\n    "))
	}
	return c.Function + "(\n" + b.String() + ")"
}

// Experiment returns a file that has the model as it is. Its one split, test, names no real data.
func (c *Call) Experiment() string {
	return fmt.Sprintf("%s\n\nexperiment = %s\n", c.Load(), c.Text(Argument{"input", `{"test": ` + c.input() + "}"}))
}

func (c *Call) input() string {
	if c.Image != nil {
		classes := c.Classes
		if classes == nil { // which would be looked for in the folder
			classes = []string{"any"}
		}
		return fmt.Sprintf(`ImageFolder(folder = "images", batch_size = 1, %s, %s, classes = %s)`, c.Image[0], c.Image[1], listOf(classes))
	}
	labels := map[string]string{
		Classifier: `ClassFeature(column = "label", classes = ` + listOf(c.Classes) + ")",
		Tagger:     `ClassFeature(column = "label", per_word_of = "inputs", classes = ` + listOf(c.Classes) + ")",
		Regressor:  `NumberFeature(column = "label")`,
		Seq2Seq:    c.Inputs + `.set(column = "target")`,
	}[c.Head]
	features, rows := `"inputs": `+c.Inputs+`.set(column = "text")`, 8
	if labels != "" {
		features += `, "labels": ` + labels
	}
	if c.Head == LanguageModel {
		rows = 1
	}
	return fmt.Sprintf(`Records(file_pattern = "texts.csv", batch_size = %d, features = {%s})`, rows, features)
}
