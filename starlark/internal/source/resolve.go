package source

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/lingo/lingo/library"
)

// Resolve returns the name of the file that a load statement in the file loader asks for.
func Resolve(loader, module string) (string, error) {
	if rest, ok := strings.CutPrefix(module, library.Prefix); ok {
		return library.Prefix + path.Clean(rest), nil
	}
	if library.Holds(loader) {
		return "", fmt.Errorf("the library loads only itself, by names that begin with %s", library.Prefix)
	}
	dir := filepath.Dir(loader)
	if rest, ok := strings.CutPrefix(module, "//"); ok {
		root, ok := repositoryRoot(dir)
		if !ok {
			return "", fmt.Errorf("// stands for the root of the git repository, but %s is in none; run git init there, or write a relative name", loader)
		}
		return filepath.Join(root, filepath.FromSlash(rest)), nil
	}
	if module = filepath.FromSlash(module); filepath.IsAbs(module) {
		return module, nil
	}
	return filepath.Join(dir, module), nil
}

// repositoryRoot returns the nearest folder at or above dir that has a .git, which in a
// submodule or a worktree is a file. dir need not exist: it may be from an old revision.
func repositoryRoot(dir string) (string, bool) {
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
		parent := filepath.Join(dir, "..")
		here, _ := os.Stat(dir)
		above, err := os.Stat(parent)
		if parent == dir || os.SameFile(here, above) || err != nil && filepath.Base(parent) == ".." {
			return "", false
		}
		dir = parent
	}
}
