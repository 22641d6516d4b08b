package pretrained

import (
	"errors"
	"regexp"
	"runtime"

	"github.com/ardanlabs/jinja"
)

// depthCheck is the name by which a template calls [checkDepth].
const depthCheck = "lingo_check_depth"

// maxFrames lets macros nest some hundred deep, as Python does.
const maxFrames = 5000

// withDepthChecks begins the body of each macro with a check. Package jinja has no limit on
// recursion, and a full stack ends the process. The check takes over the tag's control of the space after it.
func withDepthChecks(source string) string {
	opening := regexp.MustCompile(`(?s)(\{%[-+]?\s*(?:macro|call)\b.*?)([-+]?%\})`)
	return opening.ReplaceAllString(source, "${1}%}{% set "+depthCheck+"_result = "+depthCheck+"() ${2}")
}

func checkDepth([]jinja.Value, map[string]jinja.Value) (jinja.Value, error) {
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return jinja.None(), errors.New("a macro calls itself without end")
	}
	return jinja.None(), nil
}
