package dataset

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lingo/lingo/internal/catalog"
)

// Glob returns the sorted names, for [Open], of the files that match a pattern.
// What has no wildcard, or is the name of a file as it stands, matches itself.
// Under data://, the first folder with a match provides them all.
func Glob(pattern string) ([]string, error) {
	if !hasWildcard(pattern) {
		return []string{pattern}, nil
	}
	if relative, ok := strings.CutPrefix(pattern, scheme); ok {
		return globData(relative)
	}
	if strings.Contains(pattern, "://") || exists(pattern) {
		return []string{pattern}, nil
	}
	// A folder that exists is taken literally: a checkout may lie in "work [old]".
	folder, rest := filepath.Dir(pattern), filepath.Base(pattern)
	for !exists(folder) && folder != filepath.Dir(folder) {
		folder, rest = filepath.Dir(folder), path.Join(filepath.Base(folder), rest)
	}
	names, err := match(os.DirFS(folder), rest)
	if err != nil {
		return nil, fmt.Errorf("cannot list %s: %w", pattern, err)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("no file matches %s", pattern)
	}
	for i, name := range names {
		names[i] = filepath.Join(folder, name)
	}
	return names, nil
}

func globData(relative string) ([]string, error) {
	if !fs.ValidPath(relative) || !strings.Contains(relative, "/") {
		return nil, malformed(scheme + relative)
	}
	folders := catalog.Folders()
	var roots []fs.FS
	for _, folder := range folders {
		if info, err := os.Stat(folder); err == nil && info.IsDir() {
			roots = append(roots, os.DirFS(folder))
		}
	}
	sample, err := fs.Sub(builtin, "builtin")
	if err != nil {
		return nil, err
	}
	for _, root := range append(roots, sample) {
		names, err := match(root, relative)
		if err != nil {
			return nil, fmt.Errorf("cannot list %s%s: %w", scheme, relative, err)
		}
		for i, name := range names {
			names[i] = scheme + name
		}
		if len(names) > 0 {
			return names, nil
		}
	}
	set, _, _ := strings.Cut(relative, "/")
	return nil, fmt.Errorf("no file matches %s%s in these folders; add the data's own to $LINGO_DATA:\n  %s%s",
		scheme, relative, strings.Join(folders, "\n  "), fetchHint(set))
}

// match passes over hidden files, as a shell does, and over no unreadable folder.
func match(root fs.FS, pattern string) ([]string, error) {
	names, err := doublestar.Glob(root, pattern, doublestar.WithFilesOnly(), doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
	slices.Sort(names)
	return slices.Compact(names), err
}

func hasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?[{") }

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}
