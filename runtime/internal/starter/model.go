package starter

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/lingo/lingo/runtime/internal/data/pretrained"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/family"
	"github.com/lingo/lingo/runtime/internal/store/hub"
	"github.com/lingo/lingo/runtime/internal/usage"
)

//go:embed model.star.tmpl
var modelSource string

// ModelOptions says what to tune a published model on, and how.
type ModelOptions struct {
	TableOptions
	From  string    // a file, or a folder of images; "" leaves the data to the user
	Label string    // the column to predict; "" for text that a language model is to write
	LoRA  int       // the rank of the adapters; 0 trains the whole model
	Log   io.Writer // gets what the model's family has to say
}

// A tuning is what the template of a published model is filled with.
type tuning struct {
	ModelOptions
	*data
	Call *family.Call
	Name string

	LearningRate float64
	Steps        int
}

// mostSteps keeps the first run on a large file to minutes on a CPU. A published model needs few to get most of the way.
const mostSteps = 600

// FromModel is [Init] for an experiment that tunes a published model. Its notes tell of the choices that could surprise.
func FromModel(ctx context.Context, dir, name string, opts ModelOptions) (path string, notes []string, err error) {
	t, err := planTuning(ctx, dir, name, opts)
	if err != nil {
		return "", nil, usage.Wrap(err)
	}
	source, err := render(modelSource, t)
	if err != nil {
		return "", nil, err
	}
	if path, err = writeExperiment(dir, source); err != nil || opts.LoRA == 0 {
		return path, t.notes, err
	}
	if _, err := model.Open(path, model.Options{}); err != nil { // Only lora() knows whether there are layers for it.
		reason, _, _ := strings.Cut(err.Error(), "\n")
		return "", nil, errors.Join(usage.Errorf("--lora does not suit this model, so leave it out: %s", reason), os.Remove(path))
	}
	return path, t.notes, nil
}

func planTuning(ctx context.Context, dir, name string, opts ModelOptions) (t *tuning, err error) {
	if opts.LoRA < 0 {
		return nil, fmt.Errorf("--lora: got %d, want a rank of at least 1, such as 8", opts.LoRA)
	}
	if err := opts.check(); err != nil {
		return nil, err
	}
	t = &tuning{ModelOptions: opts}
	if t.Call, err = family.Resolve(ctx, name, family.Want{}, opts.Log); err != nil {
		return nil, err
	}
	if t.data, err = recognize(opts, t.Call); err != nil {
		return nil, err
	}
	pinned := t.Call.Source
	t.want.Dir = dir
	if t.Call, err = family.Resolve(ctx, pinned, t.want, nil); err != nil {
		return nil, fmt.Errorf("for %s: %w", t.About, err)
	}
	if opts.From != "" {
		if err := t.measure(ctx, pinned); err != nil {
			return nil, err
		}
		t.File = seenFrom(dir, t.File)
		if t.Test != "" {
			t.Test = seenFrom(dir, t.Test)
		}
	}
	repository, _, _ := strings.Cut(filepath.Base(name), "@")
	t.Name = cmp.Or(nameOf(repository), "tuned")
	t.planRecipe()
	return t, nil
}

// measure reads the data, for the lengths of its texts and the number of its batches.
func (t *tuning) measure(ctx context.Context, pinned string) error {
	if t.Kind == images {
		return nil
	}
	source, err := hub.Open(ctx, pinned)
	if err != nil {
		return err
	}
	tokenizer, err := pretrained.Load(ctx, source)
	if err != nil {
		return err
	}
	if t.Kind == stream {
		return t.measureStream(tokenizer, t.Encoding)
	}
	if t.Chat = t.Kind.answers() && t.Call.Head == family.LanguageModel && tokenizer.HasChatTemplate(); t.needsChat && !t.Chat {
		return errors.New("the data has messages, but the model has no chat template to write them with; use its instruct variant, or make prompts and completions of them")
	}
	return t.measureRows(tokenizer, t.Call.Context, t.TableOptions)
}

func (t *tuning) planRecipe() {
	passes, whole, adapted := 3.0, 5e-5, 5e-4
	switch {
	case t.Kind == preferences:
		passes, whole, adapted = 1, 5e-6, 5e-5
	case t.Kind == images:
		whole = 1e-4
	case t.Call.Head == family.Seq2Seq:
		whole, adapted = 3e-4, 1e-3
	case t.Call.Head == family.LanguageModel:
		passes = 2
	}
	if t.LearningRate = whole; t.LoRA > 0 {
		t.LearningRate = adapted
	}
	const fewestSteps = 30
	wanted := max(int(math.Ceil(passes*t.batches)), fewestSteps)
	if t.Steps = min(wanted, mostSteps); t.From == "" {
		t.Steps = mostSteps
	} else if wanted > mostSteps {
		t.notef("the run is kept to %d steps; to make the recipe's passes over the data (%g), train with --arg steps=%d", mostSteps, passes, wanted)
	}
}

// Model returns the call of the family's function.
func (t *tuning) Model() string {
	call := t.Call.Text(
		family.Argument{Name: "name", Value: strconv.Quote(t.Name)},
		family.Argument{Name: "input", Value: "splits"},
		family.Argument{Name: "train", Value: "train"},
		family.Argument{Name: "eval", Value: "Eval(interval_steps = max(steps // 4, 1))"},
	)
	return strings.ReplaceAll(call, "\n", "\n    ")
}

// Alpha returns that of the adapters.
func (t *tuning) Alpha() int { return 2 * t.LoRA }
