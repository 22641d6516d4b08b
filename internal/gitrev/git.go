// Package gitrev reads files as they were at a git revision, through the git
// program. It writes nothing: not to the work tree, the index or the repository.
package gitrev

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Command returns a git command for the repository that dir is in.
func Command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-C", dir}, args...)...)
	// Hooks and aliases get GIT_DIR alone, which would make dir the top of the work tree.
	if os.Getenv("GIT_WORK_TREE") == "" {
		cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_DIR=") })
	}
	return cmd
}

// git runs a command and returns its output, less the last newline.
func git(dir string, args ...string) (string, error) {
	out, err := Command(dir, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		return "", fmt.Errorf("git: %s", bytes.TrimPrefix(bytes.TrimSpace(exit.Stderr), []byte("fatal: ")))
	}
	return strings.TrimSuffix(string(out), "\n"), err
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
	if shallow, _ := git(root, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		hint = "this clone is shallow, so it may need `git fetch --unshallow`"
	} else if strings.Contains(rev, "..") {
		hint = "for a range, give its ends as --base and --head"
	}
	return "", fmt.Errorf("unknown revision %q; %s", rev, hint)
}
