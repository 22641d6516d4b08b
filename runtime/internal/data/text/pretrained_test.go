package text

import (
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/registry"
)

func TestALongDocumentHasTheIDsOfTheWhole(t *testing.T) {
	const lines = "Some text,  with\n\n  its line ends.\nIn a café\n"
	document := strings.Repeat(lines, 20)
	for _, name := range []string{"openai-community/gpt2", "google-t5/t5-small"} {
		v := learned(t, &PretrainedTokenizer{Model: registry.File{Name: testenv.Published(t, name)}, VocabSize: maxIDs}, "unused")
		s, err := Open(write(t, strings.ReplaceAll(document, "\n", "\r\n")), "")
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close() //nolint:errcheck // it is only read
		var parts [][]int32
		err = v.encodeDocument(s, 30, func(ids []int32) error {
			parts = append(parts, slices.Clone(ids))
			return nil
		})
		if err != nil || len(parts) < 10 || !slices.Equal(slices.Concat(parts...), encode(t, v, document)) {
			t.Errorf("%s: its %d parts differ from the whole, with the error %v", name, len(parts), err)
		}
	}
}

func TestTruncateCutsTheLongerFirst(t *testing.T) {
	for _, c := range []struct{ a, b, most, wantA, wantB int }{{2, 9, 7, 2, 5}, {9, 2, 7, 5, 2}, {9, 8, 7, 4, 3}, {8, 8, 7, 3, 4}, {4, 5, 7, 3, 4}, {3, 4, 7, 3, 4}} {
		texts := [][]int32{make([]int32, c.a), make([]int32, c.b)}
		if cut := Truncate(texts, c.most); len(texts[0]) != c.wantA || len(texts[1]) != c.wantB || cut != (c.a+c.b > c.most) {
			t.Errorf("%+v: got %d and %d", c, len(texts[0]), len(texts[1]))
		}
	}
}
