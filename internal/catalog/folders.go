package catalog

import (
	"os"
	"path/filepath"
	"slices"
)

// Cache returns the folder that lingo downloads to.
func Cache() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(cache, "lingo"), nil
}

// Folders returns, in order, where a data:// name is looked up: the folders of
// $LINGO_DATA, the cache, and the system's data folders.
func Folders() []string {
	var folders []string
	add := func(folder string) {
		if folder != "" && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	for _, folder := range filepath.SplitList(os.Getenv("LINGO_DATA")) {
		add(folder)
	}
	if cache, err := Cache(); err == nil {
		add(cache)
	}
	for _, shared := range append(filepath.SplitList(os.Getenv("XDG_DATA_DIRS")), "/usr/local/share", "/usr/share") {
		if filepath.IsAbs(shared) { // the XDG specification has the others ignored
			add(filepath.Join(shared, "datasets"))
		}
	}
	return folders
}

// Locate returns the path that a data:// name finds for a file of the set, or "".
func (s Set) Locate(file string) string {
	for _, folder := range Folders() {
		path := filepath.Join(folder, s.Name, file)
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}
