package published

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/lingo/lingo/runtime/internal/store/hub"
	"github.com/lingo/lingo/runtime/internal/store/safetensors"
)

// The files in which save_pretrained keeps weights.
const (
	WeightsFile = "model.safetensors"
	IndexFile   = "model.safetensors.index.json"
)

// Files are the safetensors of a model, whole or in shards. They must be closed.
type Files struct {
	model   *hub.Model
	shards  []*os.File
	tensors map[string]stored
}

type stored struct {
	safetensors.Entry
	header *safetensors.Header
}

// OpenFiles downloads a model's weights if it must, and reads their headers.
func OpenFiles(ctx context.Context, m *hub.Model) (*Files, error) {
	names, err := shardNames(ctx, m)
	if err != nil {
		return nil, err
	}
	f := &Files{model: m, tensors: map[string]stored{}}
	for _, name := range names {
		if err := f.add(ctx, name); err != nil {
			f.Close()
			return nil, err
		}
	}
	return f, nil
}

func (m Mapping) openFiles(ctx context.Context) (*Files, error) {
	model, err := hub.Open(ctx, m.From.Source.Path())
	if err != nil {
		return nil, err
	}
	return OpenFiles(ctx, model)
}

func shardNames(ctx context.Context, m *hub.Model) ([]string, error) {
	_, absent := m.Path(ctx, WeightsFile)
	if !errors.Is(absent, fs.ErrNotExist) {
		return []string{WeightsFile}, absent
	}
	content, err := m.Read(ctx, IndexFile)
	if errors.Is(err, fs.ErrNotExist) {
		for _, pickled := range []string{"pytorch_model.bin", "pytorch_model.bin.index.json"} {
			if has, _ := m.Has(ctx, pickled); has {
				return nil, fmt.Errorf("%s has only pickled weights (%s), which lingo never opens, since a pickle can run code; "+
					"use a revision that has %s, or load the model in transformers and call save_pretrained", m, pickled, WeightsFile)
			}
		}
		return nil, absent
	} else if err != nil {
		return nil, err
	}
	var index struct {
		Shards map[string]string `json:"weight_map"`
	}
	if err := json.Unmarshal(content, &index); err != nil || len(index.Shards) == 0 {
		return nil, fmt.Errorf("%s: %s is damaged: it has no weight_map", m, IndexFile)
	}
	return slices.Compact(slices.Sorted(maps.Values(index.Shards))), nil
}

func (f *Files) add(ctx context.Context, name string) error {
	path, err := f.model.Path(ctx, name)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	f.shards = append(f.shards, file)
	header, entries, err := readEntries(file)
	if errors.Is(err, safetensors.ErrDamaged) {
		return fmt.Errorf("%s is cut short or %w; %s", path, err, advice(file))
	} else if err != nil {
		return err
	}
	for _, e := range entries {
		if _, twice := f.tensors[e.Name]; twice {
			return fmt.Errorf("%s: two shards have the tensor %q", f.model, e.Name)
		}
		f.tensors[e.Name] = stored{e, header}
	}
	return nil
}

func readEntries(file *os.File) (*safetensors.Header, []safetensors.Entry, error) {
	stat, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	header, err := safetensors.ReadHeader(file, stat.Size())
	if err != nil {
		return nil, nil, err
	}
	entries, err := header.Entries()
	return header, entries, err
}

// advice says how to mend a file that is no safetensors.
func advice(file *os.File) string {
	const pointer = "version https://git-lfs"
	start := make([]byte, len(pointer))
	if _, err := file.ReadAt(start, 0); err == nil && string(start) == pointer {
		return "it is a pointer of Git LFS, so run git lfs pull"
	}
	return "delete it, and download or copy it again"
}

// Shapes returns those of the tensors, by name.
func (f *Files) Shapes() map[string][]int {
	shapes := map[string][]int{}
	for name, t := range f.tensors {
		shapes[name] = t.Shape
	}
	return shapes
}

func (f *Files) read(name string, values []float32) error {
	t := f.tensors[name]
	if err := t.DType.Read(t.header.Section(t.Entry), values); err != nil {
		return fmt.Errorf("%s: reading %s: %w", f.model, name, err)
	}
	return nil
}

// hash returns the SHA-256 of the files' content, one after another.
func (f *Files) hash() (string, error) {
	sum := sha256.New()
	for _, file := range f.shards {
		if _, err := io.Copy(sum, io.NewSectionReader(file, 0, math.MaxInt64)); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), nil
}

// Close closes the files.
func (f *Files) Close() {
	for _, file := range f.shards {
		_ = file.Close() // It was only read.
	}
}
