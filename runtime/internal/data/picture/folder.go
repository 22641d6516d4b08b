package picture

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Class is a folder of pictures.
type Class struct {
	Name  string
	Files []string
}

// Classes lists the folders in root, by name. Files beside them, such as a
// README, are passed over unless they are named as pictures.
func Classes(root string) ([]Class, error) {
	names, err := visible(root)
	if err != nil {
		return nil, err
	}
	var classes []Class
	for _, name := range names {
		path := filepath.Join(root, name)
		files, err := Files(path)
		switch {
		case err != nil:
			return nil, err
		case len(files) == 0:
			return nil, fmt.Errorf("%s has no images; add some, or remove the folder", path)
		case files[0] != path:
			classes = append(classes, Class{name, files})
		case slices.Contains([]string{".png", ".jpg", ".jpeg"}, strings.ToLower(filepath.Ext(name))):
			return nil, fmt.Errorf("%s has no class; move it into the folder of one", path)
		}
	}
	if len(classes) == 0 {
		return nil, fmt.Errorf("%s has no folders, want one of images for each class", root)
	}
	return classes, nil
}

// Flat returns the files in root that are named as pictures, or nil if it has a folder too, or cannot be listed.
func Flat(root string) []string {
	names, _ := visible(root) // Classes reports the error.
	var files []string
	for _, name := range names {
		path := filepath.Join(root, name)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil
		}
		if slices.Contains([]string{".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff"}, strings.ToLower(filepath.Ext(name))) {
			files = append(files, path)
		}
	}
	return files
}

// Files returns path if it is a file, and else all files beneath it, by name. It follows links.
func Files(path string) ([]string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return []string{path}, nil
	case !info.IsDir():
		return nil, fmt.Errorf("%s is a pipe or device; want an image or a folder", path)
	}
	names, err := visible(path)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, name := range names {
		beneath, err := Files(filepath.Join(path, name))
		if err != nil {
			return nil, err
		}
		files = append(files, beneath...)
	}
	return files, nil
}

// visible lists a folder without hidden files, and without what Windows and macOS leave about.
func visible(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && !slices.Contains([]string{"Thumbs.db", "desktop.ini", "__MACOSX"}, name) {
			names = append(names, name)
		}
	}
	return names, err
}
