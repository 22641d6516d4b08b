package family

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/store/hub"
)

// The JSON files of a model.
const (
	ConfigFile     = "config.json"              // its family and its sizes
	ImagesFile     = "preprocessor_config.json" // how its images are prepared
	AdapterFile    = "adapter_config.json"      // of PEFT, which transformers lays over the weights
	generationFile = "generation_config.json"
	modulesFile    = "modules.json" // of sentence-transformers, whose modules each have a folder
)

// sideFiles say how a model's input is prepared, and what is made of its output.
var sideFiles = []string{ImagesFile, generationFile, modulesFile, "sentence_bert_config.json", "config_sentence_transformers.json"}

// A Description is what a family gets to know of a model. Its JSON is as encoding/json decodes it, with json.Number.
type Description struct {
	Source  string // pinned
	Config  map[string]any
	Files   map[string]any   // the other JSON files, by name
	Tensors map[string][]int // their shapes; nil unless a head is asked for, or the family asks for them
}

// Describe reads a model's JSON files.
func Describe(ctx context.Context, m *hub.Model) (*Description, error) {
	d := &Description{Source: m.Pinned(), Files: map[string]any{}}
	if has, _ := m.Has(ctx, AdapterFile); has { // Any error comes again below.
		return nil, fmt.Errorf("%s has an adapter of PEFT (%s), which lingo does not load; use merge_and_unload of PEFT, and save_pretrained in another folder", m, AdapterFile)
	}
	if err := readJSON(ctx, m, ConfigFile, &d.Config); err != nil {
		return nil, err
	}
	names := slices.Clone(sideFiles)
	var modules []struct{ Path string }
	if readJSON(ctx, m, modulesFile, &modules) == nil { // Any error comes again below.
		for _, module := range modules {
			names = append(names, path.Join(module.Path, ConfigFile))
		}
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == ConfigFile }) {
		var content any
		if err := readJSON(ctx, m, name, &content); err == nil {
			d.Files[name] = content
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return d, nil
}

// Pools reports whether the files say how an embedding is made of the encoder's vectors.
func (d *Description) Pools() bool { return d.Files[modulesFile] != nil }

// FilesOf returns those of the other files that still hold for a head.
func (d *Description) FilesOf(head string) map[string]any {
	files := maps.Clone(d.Files)
	maps.DeleteFunc(files, func(name string, _ any) bool {
		if name == generationFile {
			return head != LanguageModel && head != Seq2Seq
		}
		return name != ImagesFile && head != Embedding
	})
	return files
}

func readJSON[T any](ctx context.Context, m *hub.Model, name string, into *T) error {
	content, err := m.Read(ctx, name)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(content, []byte("\ufeff"))))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("%s: %s is cut short, or is not the JSON that transformers writes: %w", m, name, err)
	}
	return nil
}

// classes returns the names of a published head's classes. A name that comes again gets its number.
func (d *Description) classes() (names []string) {
	labels, _ := d.Config["id2label"].(map[string]any)
	count := 2
	if n, err := strconv.Atoi(fmt.Sprint(d.Config["num_labels"])); err == nil {
		count = n
	}
	taken := map[string]bool{}
	for id := range cmp.Or(len(labels), count) {
		name := fmt.Sprint("LABEL_", id)
		if label := labels[strconv.Itoa(id)]; label != nil && label != "" {
			name = fmt.Sprint(label)
		}
		if taken[strings.ToLower(name)] {
			name = fmt.Sprintf("%s (%d)", name, id)
		}
		names, taken[strings.ToLower(name)] = append(names, name), true
	}
	return names
}

// literal spells decoded JSON in Starlark.
func literal(v any) string {
	switch v := v.(type) {
	case nil:
		return "None"
	case bool:
		return params.Format(params.Bool(v))
	case string:
		return strconv.Quote(v)
	case []any:
		return listOf(v)
	case []int:
		return listOf(v)
	case map[string]any:
		return dictOf(v)
	case map[string][]int:
		return dictOf(v)
	}
	return fmt.Sprint(v) // a number
}

func listOf[T any](list []T) string {
	items := make([]string, len(list))
	for i, item := range list {
		items[i] = literal(item)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func dictOf[T any](dict map[string]T) string {
	var items []string
	for _, key := range slices.Sorted(maps.Keys(dict)) {
		items = append(items, literal(key)+": "+literal(dict[key]))
	}
	return "{" + strings.Join(items, ", ") + "}"
}
