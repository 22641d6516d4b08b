package pretrained

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lingo/lingo/internal/testenv"
)

// tiny returns the files of a tokenizer with some more members, which replace its own.
func tiny(members string) map[string][]byte {
	return map[string][]byte{tokenizerFile: []byte(`{"added_tokens": [{"content": "</s>", "special": true}],
"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}` + members + "}")}
}

var refused = map[string]string{
	`, "normalizer": {"type": "Sequence", "normalizers": [{"type": "Rot13", "by": 13}]}`:  `tokenizer.json: normalizer: the type "Rot13" is not implemented`,
	`, "normalizer": {"type": "Strip", "strip_middle": true}`:                             `the setting "strip_middle" is not implemented`,
	`, "normalizer": {"type": "Precompiled", "precompiled_charsmap": "/////w=="}`:         "is cut off",
	`, "pre_tokenizer": {"type": "UnicodeScripts"}`:                                       `pre_tokenizer: the type "UnicodeScripts"`,
	`, "pre_tokenizer": {"type": "Split", "pattern": {"Regex": "(a"}}`:                    `the pattern "(a"`,
	`, "pre_tokenizer": {"type": "Punctuation", "behavior": "Doubled"}`:                   `the behavior "Doubled"`,
	`, "pre_tokenizer": {"type": "Metaspace", "replacement": "_", "prepend_scheme": "x"}`: `the prepend_scheme "x"`,
	`, "decoder": {"type": "CTC"}`:                                                        `decoder: the type "CTC"`,
	`, "post_processor": {"type": "BertProcessing", "cls": ["", 9], "sep": ["", 0]}`:      "adds the id 9",
	`, "post_processor": {"type": "TemplateProcessing"}`:                                  "each text once",
	`, "model": {"type": "Tiktoken"}`:                                                     `model: the type "Tiktoken"`,
	`, "model": {"dropout": 0.1}`:                                                         "dropout is not implemented",
	`, "model": {"merges": [["b", "a"]]}`:                                                 `the merge ["b", "a"]`,
	`, "model": {"merges": ["a b", ["a", "b", "a"]]}`:                                     `the merge ["a", "b", "a"]`,
	`, "model": {"merges": [7]}`:                                                          "the merge 7",
	`, "model": {"merges": "a b"}`:                                                        "merges: want a list",
	`, "model": {"vocab": {"a": 99999999}}`:                                               "has the id 99999999",
	`, "model": {"type": "Unigram", "vocab": [["a", -1.5]], "unk_id": 1}`:                 "the unk_id 1",
	`, "model": null`:       "has no model",
	`, "added_tokens": "a"`: `wrong kind at "/added_tokens"`,
	`, "model": {`:          "is damaged or cut off",
}

func TestWhatIsNotImplementedIsRefusedByName(t *testing.T) {
	check := func(files map[string][]byte, want string) {
		if _, err := Parse(files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got the error %v, want %q", files, err, want)
		}
	}
	for members, want := range refused {
		check(tiny(members), want)
	}
	check(map[string][]byte{tokenizerFile: []byte("version https://git-lfs.github.com/spec/v1\n")}, "git lfs pull")
	check(map[string][]byte{"../x": nil}, "not one of a tokenizer's files")
	check(map[string][]byte{wordPiecesFile: []byte("a\n")}, "lacks the unk_token")
	check(map[string][]byte{wordPiecesFile: {}, configFile: []byte(`{"tokenizer_class": "BertJapaneseTokenizer"}`)}, "BertJapaneseTokenizer is not implemented")
}

func TestWordPiecesAsAnEditorSavesThem(t *testing.T) {
	const lines = "[UNK]\n[CLS]\n[SEP]\nun\n##do\n"
	for _, content := range []string{lines, strings.TrimSpace(lines), "\ufeff" + strings.ReplaceAll(lines, "\n", "\r\n")} {
		got := must(must(Parse(map[string][]byte{wordPiecesFile: []byte(content)})).Encode("Undo it"))
		if want := []int32{1, 3, 4, 0, 2}; !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", content, got, want)
		}
	}
}

func TestAStreamHoldsBackHalfACharacter(t *testing.T) {
	tokenizer := load(t, testenv.Published(t, "openai-community/gpt2"))
	ids := must(tokenizer.Encode("語"))
	s := tokenizer.NewStream(nil)
	if got, want := []string{s.Next(ids[0]), s.Next(1 << 20), s.Next(ids[1]), s.Next(ids[0]), s.Flush()}, []string{"", "", "語", "", "\ufffd"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzParse(f *testing.F) {
	for members := range refused {
		f.Add(tiny(members)[tokenizerFile], []byte("{}"), "ab </s>é")
	}
	f.Add(tiny("")[tokenizerFile], []byte(`{"eos_token": {"content": "b"}, "extra_special_tokens": {"x": "y"}, "chat_template": "{{ eos_token }}"}`), "aby")
	f.Fuzz(func(t *testing.T, pipeline, config []byte, text string) {
		tokenizer, err := Parse(map[string][]byte{tokenizerFile: pipeline, configFile: config})
		if err != nil {
			return
		}
		ids, _ := tokenizer.Encode(text)
		if slices.ContainsFunc(ids, func(id int32) bool { return id < 0 || int(id) >= tokenizer.Len() }) {
			t.Errorf("got %v, but there are %d ids", ids, tokenizer.Len())
		}
		stream(t, tokenizer, ids)
	})
}

// A byte-level tokenizer loses nothing, and any other at least streams what it decodes.
func FuzzEncode(f *testing.F) {
	for _, text := range append(awkward(), "\xff") {
		f.Add(text)
	}
	all := []*Tokenizer{load(f, testenv.Published(f, "google-t5/t5-small")), load(f, testenv.Published(f, "google-bert/bert-base-uncased"))}
	gpt2 := load(f, testenv.Published(f, "openai-community/gpt2"))
	f.Fuzz(func(t *testing.T, text string) {
		ids, err := gpt2.Encode(text)
		if (err == nil) != utf8.ValidString(text) || err == nil && gpt2.join(ids) != text {
			t.Fatalf("%+q came back as %+q, with the error %v", text, gpt2.join(ids), err)
		}
		for _, tokenizer := range all {
			ids, _ := tokenizer.Encode(text)
			if got, want := stream(t, tokenizer, ids), tokenizer.Decode(ids); got != want {
				t.Errorf("%+q: streamed as %+q, but decoded as %+q", text, got, want)
			}
		}
	})
}
