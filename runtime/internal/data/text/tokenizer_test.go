package text

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
)

func textIn(name string, tokenizer Tokenizer) *Base {
	return &Base{FilePattern: []registry.File{{Name: name}}, Tokenizer: tokenizer}
}

// learned returns the vocabulary of a text, as it comes back from its file.
func learned(t *testing.T, tokenizer Tokenizer, content string) *Vocabulary {
	t.Helper()
	if _, err := textIn(write(t, content), tokenizer).Encoder(input.Limits{}); err != nil {
		t.Fatal(err)
	}
	saved, err := tokenizer.state().vocabulary.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	v, err := ParseVocabulary(saved)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func encode(t *testing.T, v *Vocabulary, text string) []int32 {
	t.Helper()
	ids, err := v.Encode(text)
	if err != nil {
		t.Fatal(err)
	}
	return ids
}

func decoded(v *Vocabulary, after string, ids []int32) string {
	var text strings.Builder
	d := v.NewDecoder(after)
	for _, id := range ids {
		text.WriteString(d.Next(id))
	}
	return text.String()
}

func TestWords(t *testing.T) {
	const text = " b a\tb  c \n\nb a d b a\n"
	for _, c := range []struct {
		vocabSize *int
		size      int
		tokens    []string
		decoded   string
	}{
		{nil, 6, []string{"b", "<eos>", "a", "c", "d", "<unk>"}, "a d\n<unk> c"},
		{new(50), 50, []string{"b", "<eos>", "a", "c", "d", "<unk>"}, "a d\n<unk> c"},
		{new(5), 5, []string{"b", "<eos>", "a", "c", "<unk>"}, "a <unk>\n<unk> c"},
		{new(2), 2, []string{"<eos>", "<unk>"}, "<unk> <unk>\n<unk> <unk>"},
	} {
		tokenizer := &WordTokenizer{VocabSize: c.vocabSize}
		if c.vocabSize == nil && tokenizer.Size() != input.UnknownVocabulary {
			t.Errorf("got the size %d before learning", tokenizer.Size())
		}
		v := learned(t, tokenizer, text)
		if diff := cmp.Diff(c.tokens, v.tokens); diff != "" || tokenizer.Size() != c.size {
			t.Errorf("got the size %d, want %d; tokens (-want +got):\n%s", tokenizer.Size(), c.size, diff)
		}
		if got := decoded(v, "", encode(t, v, "a  d\r\nz c")); got != c.decoded {
			t.Errorf("size %d: got %q, want %q", c.size, got, c.decoded)
		}
	}
}

func TestAWordIsSpacedFromThePrompt(t *testing.T) {
	v := learned(t, &WordTokenizer{}, "a")
	for prompt, want := range map[string]string{"": "a", "b": " a", "b\t": "a", "b\n": "a"} {
		if got := decoded(v, prompt, encode(t, v, "a")); got != want {
			t.Errorf("after %q: got %q, want %q", prompt, got, want)
		}
	}
}

func TestCharacters(t *testing.T) {
	v := learned(t, &CharTokenizer{VocabSize: new(5)}, "bé a\nab")
	if got, want := encode(t, v, "é ab\n"), []int32{4, 1, 2, 3, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, err := v.Encode("abc"); err == nil || !strings.Contains(err.Error(), "'c' (U+0063)") {
		t.Errorf("got %v, want an error that names c", err)
	}
	name := write(t, "ab\nac\nde\n")
	_, err := textIn(name, &CharTokenizer{VocabSize: new(3)}).Encoder(input.Limits{})
	if err == nil || !strings.Contains(err.Error(), "6 distinct characters") || !strings.Contains(err.Error(), name+":2: 'c'") {
		t.Errorf("got %v, want the count, and the place of the first character too many", err)
	}
}

func TestOnlyWholeCharactersAreDecoded(t *testing.T) {
	d := byteVocabulary().NewDecoder("")
	var got []string
	for _, b := range []byte("a€\xe2b\xff") {
		got = append(got, d.Next(int32(b)))
	}
	if want := []string{"a", "", "", "€", "", "\ufffdb", "\ufffd"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLabelsAreNotLearned(t *testing.T) {
	tokenizer := &WordTokenizer{}
	if _, err := textIn(write(t, "spam\tbuy\tnow\n1\tnow\n"), tokenizer).Encoder(input.Limits{NumClasses: 2}); err != nil {
		t.Fatal(err)
	}
	if got, want := tokenizer.vocabulary.tokens, []string{"<eos>", "now", "buy", "<unk>"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadVocabularies(t *testing.T) {
	for content, want := range map[string]string{
		`"kind":"word","tokens":["<eos>"]`:    `lacks the token "<unk>"`,
		`"kind":"char","tokens":["\n","\n"]`:  "twice",
		`"kind":"char","tokens":["\n","ab"]`:  "not one character",
		`"kind":"bpe","merges":[[1,256]]`:     "256 cannot be made",
		`"kind":"bpe","merges":[[-1,2]]`:      "256 cannot be made",
		`"kind":"syllable"`:                   "unknown",
		`"kind":"word","tokens":{"<eos>": 0}`: "damaged",
	} {
		if _, err := ParseVocabulary([]byte(`{"format_version":1,` + content + "}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
	if _, err := ParseVocabulary([]byte(`{"tokens":7,"format_version":2}`)); !errors.Is(err, ErrNewer) {
		t.Errorf("got %v, want %v", err, ErrNewer)
	}
}

// The figures are those of Mikolov's edition. It cannot be installed, so this may skip in CI too.
func TestPennTreebank(t *testing.T) {
	const name = "data://ptb/ptb.train.txt"
	lines, err := scanAll(name, (*Scanner).Scan)
	if err != nil {
		t.Skip(err)
	}
	tokenizer := &WordTokenizer{}
	if _, err := textIn(name, tokenizer).Encoder(input.Limits{}); err != nil {
		t.Fatal(err)
	}
	if n := len(encode(t, tokenizer.vocabulary, strings.Join(lines, "\n")+"\n")); tokenizer.Size() != 10_000 || n != 929_589 {
		t.Errorf("got %d words and %d tokens, want 10000 and 929589", tokenizer.Size(), n)
	}
}
