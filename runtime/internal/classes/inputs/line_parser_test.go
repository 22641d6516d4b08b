package inputs

import (
	"testing"

	"github.com/lingo/lingo/runtime/internal/data/text"
)

func FuzzLabelledLine(f *testing.F) {
	f.Add([]byte(" 1\tsome text"))
	f.Add([]byte("yes\ta\tb"))
	v, err := text.ParseVocabulary([]byte(`{"format_version":1,"kind":"word","tokens":["<eos>","<unk>"]}`))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, names := range [][]string{nil, {"no", "yes"}} {
			e := example{line: line{text: content}}
			if newLineParser(v, 2, names).parse(&e) == nil && (e.class < 0 || e.class > 1 || e.length == 0) {
				t.Errorf("got class %d and %d ids", e.class, e.length)
			}
		}
	})
}
