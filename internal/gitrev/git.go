// Package gitrev reads files as they were at a git revision, through the git
// program. It writes nothing: not to the work tree, the index or the repository.
package gitrev

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Command returns a git command for the repository that dir is in.
func Command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-C", dir}, args...)...)
	// Hooks and aliases get GIT_DIR alone, which would make dir the top of the work
	// tree, and an index that is not that of a submodule.
	if os.Getenv("GIT_WORK_TREE") == "" {
		cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
			return strings.HasPrefix(v, "GIT_DIR=") || strings.HasPrefix(v, "GIT_INDEX_FILE=")
		})
	}
	return cmd
}

// git runs a command and returns its output, less the last newline.
func git(dir string, args ...string) (string, error) {
	out, err := gitOutput(Command(dir, args...))
	return strings.TrimSuffix(out, "\n"), err
}

func gitOutput(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		return "", fmt.Errorf("git: %s", bytes.TrimPrefix(bytes.TrimSpace(exit.Stderr), []byte("fatal: ")))
	}
	return string(out), err
}

// findTree returns the ID of a revision's tree, or "" for a HEAD that has no commit yet.
func findTree(root, rev string) (string, error) {
	id, err := git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{tree}")
	switch {
	case err == nil:
		return id, nil
	case rev == "HEAD" && Command(root, "symbolic-ref", "--quiet", "HEAD").Run() == nil:
		return "", nil
	}
	hint := "give a branch, a tag or a commit, such as HEAD"
	if strings.Contains(rev, "..") {
		hint = "for a range, give its ends as --base and --head, or write main... for where this branch left main"
	} else if isShallow(root) {
		hint = shallowHint
	}
	return "", fmt.Errorf("unknown revision %q; %s", rev, hint)
}

const shallowHint = "this clone is shallow, so it may need `git fetch --unshallow`"

func isShallow(dir string) bool {
	shallow, _ := git(dir, "rev-parse", "--is-shallow-repository") // a failure shows elsewhere
	return shallow == "true"
}

// MergeBase returns the commit at which two revisions parted.
func MergeBase(dir, a, b string) (string, error) {
	root, err := findRoot(dir, a)
	for _, rev := range []string{a, b} {
		if err == nil {
			_, err = findTree(root, rev)
		}
	}
	if err != nil {
		return "", err
	}
	id, err := git(root, "merge-base", "--end-of-options", a, b)
	switch {
	case err == nil:
		return id, nil
	case isShallow(root):
		return "", fmt.Errorf("%s and %s have no commit in common; %s", a, b, shallowHint)
	}
	return "", fmt.Errorf("%s and %s have no commit in common (%w)", a, b, err)
}

// findRoot returns the top of the work tree that dir is in, free of symbolic links.
func findRoot(dir, rev string) (string, error) {
	root, err := git(dir, "rev-parse", "--show-toplevel")
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("reading a revision needs git, which is not on the PATH")
	} else if err != nil {
		dir, _ = filepath.Abs(dir) // as it is, if there is no working directory
		return "", fmt.Errorf("%s is not in a git work tree, so it has no revision %q (%w)", dir, rev, err)
	}
	return physical(root)
}

// HasCheckout reports whether dir is the top of a work tree, as a submodule is once it is checked out.
func HasCheckout(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}
