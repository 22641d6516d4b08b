package format

import (
	"errors"
	"testing"

	"github.com/lingo/lingo/params"
)

func FuzzSource(f *testing.F) {
	f.Add([]byte("load('a.star',b='c')\ndef f(x,*y): # note\n\treturn [x for x in {1:b'é'} if not y][::-1]\n"))
	f.Fuzz(func(t *testing.T, src []byte) {
		out, err := Source("exp.star", src)
		if err != nil {
			if !errors.As(err, new(*params.Error)) {
				t.Errorf("got %v, want an error with a place", err)
			}
		} else if _, err := Source("exp.star", out); err != nil {
			t.Errorf("the result, %q, is refused: %v", out, err)
		}
	})
}
