package inputs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/input"
)

// wordPieces has the ids 0 to 8.
const wordPieces = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nthe\ncat\n##s\ndog\n"

func textsOf(features string) string {
	return `BERT = PretrainedTokenizer(model = "bert", vocab_size = 12)
train = Records(file_pattern = "d.csv", batch_size = 1, features = {"n": NumberFeature(), ` + features + "})"
}

func TestTextIsFramedAndCut(t *testing.T) {
	files := project{"bert/vocab.txt": wordPieces, "d.csv": "n,a,b\n1,The cats dog,dog dog\n2,,cat cat cat cat cat\n"}
	for _, c := range []struct {
		params     string
		ids, types [][]float32
		note       string
	}{
		{`tokenizer = BERT`, [][]float32{{2, 5, 6, 7, 8, 3}, {2, 3}}, [][]float32{{0, 0, 0, 0, 0, 0}, {0, 0}}, "[]"},
		{`tokenizer = BERT, max_length = 4`, [][]float32{{2, 5, 6, 3}, {2, 3}}, [][]float32{{0, 0, 0, 0}, {0, 0}}, "1 of the 2 rows is cut to 4 tokens"},
		{`tokenizer = BERT, special_tokens = False`, [][]float32{{5, 6, 7, 8}, {3}}, [][]float32{{0, 0, 0, 0}, {0}}, "[]"},
		{`tokenizer = BERT, pair = "b", max_length = 6`, [][]float32{{2, 5, 6, 3, 8, 3}, {2, 3, 6, 6, 6, 3}}, [][]float32{{0, 0, 0, 0, 1, 1}, {0, 0, 1, 1, 1, 1}}, "2 of the 2"},
		// The words are cat dog <eos> The cats <unk>, by their counts in both columns, where a line end counts too.
		{`tokenizer = WordTokenizer(), pair = "b"`, [][]float32{{3, 4, 2, 1, 2, 2}, {1, 0, 0, 0, 0, 0}}, [][]float32{{0, 0, 0, 0, 1, 1}, {0, 1, 1, 1, 1, 1}}, "[]"},
	} {
		s := files.open(t, "train", textsOf(`"a": TextFeature(token_types = True, `+c.params+")"))
		got := stored(t, s)
		equal(t, got["a"], c.ids)
		for i, types := range got["a/types"] {
			equal(t, types[:len(c.ids[i])], c.types[i])
		}
		if notes := fmt.Sprint(s.(input.Noter).Notes()); !strings.Contains(notes, c.note) {
			t.Errorf("%s: got the notes %s, want %s", c.params, notes, c.note)
		}
	}
	_, err := files.tryOpen(t, "train", textsOf(`"a": TextFeature(tokenizer = BERT, pair = "b", max_length = 3)`))
	if err == nil || !strings.Contains(err.Error(), "no room beside the 3 special tokens") {
		t.Errorf("got the error %v", err)
	}
	files["bert/tokenizer_config.json"] = `{"truncation_side": "left"}`
	_, err = files.tryOpen(t, "train", textsOf(`"a": TextFeature(tokenizer = BERT, max_length = 4)`))
	if err == nil || !strings.Contains(err.Error(), `truncation_side = "left" is not implemented`) {
		t.Errorf("got the error %v", err)
	}
}

func TestAPublishedTokenizerTagsAndMasks(t *testing.T) {
	files := project{"bert/vocab.txt": wordPieces, "d.csv": "n,a,tags\n1,THE Cäts \u200b dog dog,x y x z y\n"}
	got := stored(t, files.open(t, "train", textsOf(`"a": TextFeature(tokenizer = BERT, mask_token = True, max_length = 6), "tags": ClassFeature(per_word_of = "a")`)))
	equal(t, slices.Concat(got["a"], got["tags"], got["a/word_starts"], got["a/mask_id"]), [][]float32{{2, 5, 6, 7, 8, 3}, {0, 0, 1, 1, 2, 2}, {0, 1, 1, 0, 1, 0}, {4}})
}

func TestAPublishedTokenizerFeedsALanguageModel(t *testing.T) {
	files := project{"bert/vocab.txt": wordPieces, "bert/tokenizer_config.json": `{"bos_token": "[CLS]"}`, "d.csv": "inputs\nthe cats\n", "d.txt": "the cats\n"}
	for _, c := range []struct {
		input       string
		ids, labels []float32
	}{
		{`Records(file_pattern = "d.csv", batch_size = 1, features = {"inputs": TextFeature(tokenizer = BERT, max_length = 4)})`, []float32{2, 5, 6, 7}, []float32{5, 6, 7, 3}},
		{`TextLines(file_pattern = "d.txt", tokenizer = BERT, bucket_upper_bound = [4], bucket_batch_limit = [1])`, []float32{2, 5, 6, 7}, []float32{5, 6, 7, 3}},
		{`TextStream(file_pattern = "d.txt", tokenizer = BERT, batch_size = 1, seq_len = 3)`, []float32{5, 6, 7}, []float32{6, 7, 3}},
	} {
		m, err := files.fitExperiment(t, textsOf("")+"\nexperiment = LanguageModel(input = {\"train\": "+c.input+"}, embedding = Embedding(dim = 2), layers = [])")
		check(t, err)
		s, err := m.Tasks.Root.Input["train"].Open(input.Limits{NextTokens: true})
		check(t, err)
		got := stored(t, s)
		equal(t, slices.Concat(got[input.Inputs], got[input.Labels]), [][]float32{c.ids, c.labels})
		check(t, s.Close())
	}
}
