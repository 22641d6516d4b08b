package runtime

import (
	"os/exec"
	"runtime/debug"
	"strings"
)

const module = "github.com/lingo/lingo"

// Version returns the version of lingo in this binary, or "devel".
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && strings.HasPrefix(m.Version, "v") {
				return m.Version
			}
		}
	}
	return "devel"
}

// gitCommit returns the commit that is checked out in dir, or "" outside git.
func gitCommit(dir string) string {
	out, err := exec.Command("git", "-C", dir, "rev-parse", "--verify", "HEAD").Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}
