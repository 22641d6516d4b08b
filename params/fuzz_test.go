package params_test

import (
	"slices"
	"testing"

	"github.com/lingo/lingo/params"
)

func FuzzParsePath(f *testing.F) {
	f.Add(`layers[-1].input["dev set"]['a'].0[b]`)
	f.Fuzz(func(t *testing.T, text string) {
		path, err := params.ParsePath(text)
		if err != nil {
			return
		}
		if again, err := params.ParsePath(path.String()); err != nil || !slices.Equal(path, again) {
			t.Errorf("%s came back as %s, %v", path, again, err)
		}
	})
}
