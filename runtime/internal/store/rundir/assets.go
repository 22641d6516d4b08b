package rundir

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
)

const assetSuffix = ".json"

// SamplesFile is the file of a run that says which samples its training data has,
// whether or not a step has come to them yet.
const SamplesFile = "samples.json"

// AssetFile returns the name of the file with a task's asset of some kind, such
// as "vocabulary". Only the tasks of a MultiTask have their names in it.
func AssetFile(kind, task string) string {
	if task == "" {
		return kind + assetSuffix
	}
	return kind + "." + url.QueryEscape(task) + assetSuffix
}

// AssetPaths returns the paths of d's assets of a kind, of whichever task.
func (d Dir) AssetPaths(kind string) ([]string, error) {
	entries, err := os.ReadDir(string(d))
	var paths []string
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), kind+".") && strings.HasSuffix(e.Name(), assetSuffix) {
			paths = append(paths, d.Join(e.Name()))
		}
	}
	return paths, err
}

// WriteAssets stores files by name, and has each later checkpoint list their hashes.
// Whoever opens such a checkpoint can rely on them. It follows RecordLaunch.
func (w *Writer) WriteAssets(files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := w.update(name, files[name]); err != nil {
			return err
		}
		*w.assets.Ensure(name) = digest(files[name])
	}
	return nil
}

// InheritAssets has each later checkpoint list the files that an earlier one does.
func (w *Writer) InheritAssets(from *checkpoint.State) {
	for name, sum := range from.Files {
		*w.assets.Ensure(name) = *sum
	}
}

// Lists reports whether a checkpoint of d has the hash of the named file.
func (d Dir) Lists(name string) (bool, error) {
	steps, err := d.Steps()
	for _, step := range slices.Backward(steps) {
		if state, err := d.Peek(step); err == nil && state.Files[name] != nil {
			return true, nil
		}
	}
	return false, err
}

// AssetAdvice says how to get back an asset that is missing or damaged.
const AssetAdvice = "restore it, or copy it from a new run of the same config and data"

// checkAssets refuses a folder whose files are not those that a checkpoint was trained with.
func (d Dir) checkAssets(c *checkpoint.File) error {
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		path := d.Join(filepath.Base(name))
		switch content, err := os.ReadFile(path); {
		case errors.Is(err, fs.ErrNotExist) && name == SamplesFile: // The weights work without it, and whoever reads it misses it.
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("%s is missing; %s", path, AssetAdvice)
		case err != nil:
			return err
		case digest(content) != *c.Files[name]:
			return fmt.Errorf("%s is not the file that step %d was trained with; %s", path, c.Step, AssetAdvice)
		}
	}
	return nil
}

func digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }
