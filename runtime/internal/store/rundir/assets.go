package rundir

import (
	"net/url"
	"os"
	"strings"
)

const assetSuffix = ".json"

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

// WriteAssets stores files by name. It follows RecordLaunch, and precedes any checkpoint.
func (w *Writer) WriteAssets(files map[string][]byte) error {
	for name, content := range files {
		if err := w.update(name, content); err != nil {
			return err
		}
	}
	return nil
}
