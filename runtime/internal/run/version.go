package run

import (
	"os/exec"
	"runtime/debug"
	"strings"
)

const module = "github.com/lingo/lingo"

// UnknownVersion is that of a binary that records none, as under go run.
const UnknownVersion = "devel"

// Version returns the version of lingo in this binary, or [UnknownVersion].
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && strings.HasPrefix(m.Version, "v") {
				return m.Version
			}
		}
	}
	return UnknownVersion
}

// gitCommit returns the commit that is checked out in dir, or "" outside git.
func gitCommit(dir string) string {
	out, err := exec.Command("git", "-C", dir, "rev-parse", "--verify", "HEAD").Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}
