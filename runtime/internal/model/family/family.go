// Package family finds the Starlark function that builds a published model, and the arguments that give it its sizes.
package family

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lingo/lingo/library"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/model/published"
	"github.com/lingo/lingo/runtime/internal/store/hub"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/starlark"
)

// foldersVariable lists folders with the user's own families.
const foldersVariable = "LINGO_FAMILIES"

// modelTypes is the global in which a family's file has a function for each model_type that it reads.
const modelTypes = "MODEL_TYPES"

// The values of [Want.Head].
const (
	LanguageModel = "language_model"
	Seq2Seq       = "seq2seq"
	MaskedLM      = "masked_lm"
	Classifier    = "classifier"
	Regressor     = "regressor"
	Tagger        = "tagger"
	Embedding     = "embedding"
)

// Want says what is to be made of a model. The zero value takes it as it is published.
type Want struct {
	Head    string
	Classes int    // of a classifier or a tagger
	Dir     string // the folder of the file that will have the call, if not the working directory
}

// Resolve reads a model's config and the shapes of its weights, and has its family turn those into a call.
// Notes on the config go to log.
func Resolve(ctx context.Context, name string, want Want, log io.Writer) (*Call, error) {
	m, err := hub.Open(ctx, name)
	if err != nil {
		return nil, usage.Wrap(err)
	}
	d, err := Describe(ctx, m)
	if err != nil {
		return nil, usage.Wrap(err)
	}
	// What the config alone rules out should not wait for the weights to download.
	call, err := d.Call(want, log)
	if err != nil || want.Head == "" && !call.needsTensors {
		return call, err
	}
	files, err := published.OpenFiles(ctx, m)
	if err != nil {
		return nil, usage.Wrap(err)
	}
	defer files.Close()
	d.Tensors = files.Shapes()
	return d.Call(want, nil)
}

// Call has the model's family read it.
func (d *Description) Call(want Want, log io.Writer) (*Call, error) {
	modelType, _ := d.Config["model_type"].(string)
	file, err := find(modelType)
	if err != nil {
		return nil, usage.Errorf("%s: %w", d.Source, err)
	}
	c := &Call{Source: relativeTo(want.Dir, d.Source), File: file}
	head, classes := "None", "None"
	if want.Head != "" {
		head = strconv.Quote(want.Head)
	}
	if want.Classes > 0 {
		classes = strconv.Itoa(want.Classes)
	}
	model := literal(map[string]any{"source": c.Source, "config": d.Config, "files": d.Files, "tensors": d.Tensors})
	lines, err := run(file, fmt.Sprintf(reading, modelType, model, head, classes), func(note string) { usage.Logf(log, "warning: %s: %s", d.Source, note) })
	if mistake, ok := errors.AsType[*params.Error](err); ok && (library.Holds(file) || mistake.Origin.Pos.File == driver) {
		return nil, usage.Errorf("%s: %s", d.Source, strings.TrimPrefix(mistake.Msg, "fail: "))
	} else if err != nil {
		return nil, err
	}
	c.take(lines)
	if want.Classes == 0 && (c.Head == Classifier || c.Head == Tagger) {
		c.Classes = d.classes()
	}
	return c, nil
}

// reading prints the parts of a [Call].
const reading = `
found = ` + modelTypes + `[%q](%s, %s, %s)
print("function", found["function"])
print("head", found.get("head") or found["arguments"]["head"])
print("needs_tensors", found.get("needs_tensors", False))
print("inputs", repr(found["inputs"]))
for name, value in found["arguments"].items():
    print("argument", name, repr(value))
for name in ["tokenizer", "max_length", "shape", "preprocess"]:
    if hasattr(found["inputs"], name):
        print(name, repr(getattr(found["inputs"], name)))
`

func (c *Call) take(lines []string) {
	c.Arguments = []Argument{{"source", strconv.Quote(c.Source)}}
	for _, line := range lines {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "function":
			c.Function = value
		case "head":
			c.Head = value
		case "needs_tensors":
			c.needsTensors = value == "True"
		case "inputs":
			c.Inputs = value
		case "argument":
			name, value, _ := strings.Cut(value, " ")
			c.Arguments = append(c.Arguments, Argument{name, value})
		case "tokenizer":
			c.Tokenizer = value
		case "max_length":
			c.Context, _ = strconv.Atoi(value) // None is no limit.
		default:
			c.Image = append(c.Image, Argument{key, value})
		}
	}
}

// find returns the file that reads a model_type. The user's own come before the library's.
func find(modelType string) (string, error) {
	var files, known []string
	for _, folder := range filepath.SplitList(os.Getenv(foldersVariable)) {
		folder, err := filepath.Abs(folder)
		if err != nil {
			return "", err
		}
		entries, err := os.ReadDir(folder)
		if err != nil {
			return "", fmt.Errorf("%s: %w", foldersVariable, err)
		}
		for _, e := range entries {
			if filepath.Ext(e.Name()) == ".star" {
				files = append(files, filepath.ToSlash(filepath.Join(folder, e.Name())))
			}
		}
	}
	for _, file := range append(files, library.Names()...) {
		if text, err := read(file); err != nil {
			return "", err
		} else if !strings.Contains("\n"+string(text), "\n"+modelTypes) {
			continue
		}
		types, err := run(file, "[print(name) for name in "+modelTypes+"]", func(string) {})
		if err != nil || slices.Contains(types, modelType) {
			return file, err
		}
		known = append(known, types...)
	}
	slices.Sort(known)
	return "", fmt.Errorf("its model_type is %q, for which there is no family; lingo has %s, and looks for others in the folders of %s",
		modelType, strings.Join(slices.Compact(known), ", "), foldersVariable)
}

const driver = "<config.json>"

// run evaluates statements that can use a family's MODEL_TYPES, and returns what they print. What the family prints goes to note.
func run(file, statements string, note func(string)) (lines []string, err error) {
	_, err = starlark.Classes(driver, starlark.Options{
		ReadFile: func(name string) ([]byte, error) {
			if name == driver {
				return fmt.Appendf(nil, "load(%q, %q)\n%s\n", file, modelTypes, statements), nil
			}
			return read(name)
		},
		Print: func(at params.Pos, text string) {
			if at.File == driver {
				lines = append(lines, text)
			} else {
				note(text)
			}
		},
	})
	return lines, err
}

func read(file string) ([]byte, error) {
	if library.Holds(file) {
		return library.Read(file)
	}
	return os.ReadFile(file)
}

// relativeTo returns the name that a model has in a file of dir.
func relativeTo(dir, source string) string {
	if !(params.File{Name: source}).IsRelative() {
		return source
	}
	from, errFrom := filepath.Abs(dir)
	to, errTo := filepath.Abs(source)
	if name, err := filepath.Rel(from, to); errors.Join(errFrom, errTo, err) == nil {
		return filepath.ToSlash(name)
	}
	return filepath.ToSlash(to)
}
