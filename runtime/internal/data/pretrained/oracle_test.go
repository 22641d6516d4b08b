package pretrained

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime/internal/store/hub"
)

const smolLM = "HuggingFaceTB/SmolLM2-135M-Instruct"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func load(t testing.TB, folder string) *Tokenizer {
	t.Helper()
	tokenizer, err := Load(t.Context(), must(hub.Open(t.Context(), folder)))
	if err != nil {
		t.Fatal(err)
	}
	return tokenizer
}

func awkward() (texts []string) {
	if err := json.Unmarshal(must(os.ReadFile("testdata/awkward.json")), &texts); err != nil {
		panic(err)
	}
	return texts
}

// mixed returns texts of short parts of others.
func mixed(texts []string, count int) (all []string) {
	random, runes := rand.New(rand.NewPCG(1, 2)), []rune(strings.Join(texts, " "))
	for range count {
		var text []rune
		for range 1 + random.IntN(12) {
			at := random.IntN(len(runes) - 8)
			text = append(text, runes[at:at+1+random.IntN(7)]...)
		}
		all = append(all, string(text))
	}
	return all
}

// prose returns some lines of the manual and, if there are data sets, of each of their plain files.
func prose() (lines []string) {
	files := []string{"../../../../README.md"}
	if data := os.Getenv("LINGO_DATA"); data != "" {
		files = append(files, must(filepath.Glob(filepath.Join(filepath.SplitList(data)[0], "*", "*.[tc][xs][tv]")))...)
	}
	for _, file := range files {
		all := slices.Collect(strings.Lines(strings.ToValidUTF8(string(must(os.ReadFile(file))), "")))
		for some := range slices.Chunk(all, len(all)/12+1) {
			lines = append(lines, some[0])
		}
	}
	return lines
}

type expectation struct {
	Folder  string
	IDs     [][]int32
	Decoded []string
	Pairs   [][2][]int32 // ids and types
	Roles   map[string]int32
}

func TestAgainstHuggingFace(t *testing.T) {
	published := func(names ...string) map[string]string {
		folders := map[string]string{}
		for _, name := range names {
			folders[path.Base(name)] = testenv.Published(t, name)
		}
		return folders
	}
	texts := slices.Concat(awkward(), mixed(awkward(), 200), prose())
	pairs := [][2]string{{"A man sings.", "Is he  singing?"}, {"", "b"}}
	templates := map[string]string{"own": ""}
	for _, file := range must(filepath.Glob("testdata/*.jinja")) {
		templates[filepath.Base(file)] = string(must(os.ReadFile(file)))
	}
	command := exec.Command(testenv.Python(t, "tokenizers", "transformers"), "testdata/oracle.py")
	command.Env, command.Stderr = append(os.Environ(), "HF_HUB_OFFLINE=1", "TOKENIZERS_PARALLELISM=false", "TRANSFORMERS_VERBOSITY=error"), t.Output()
	command.Stdin = bytes.NewReader(must(json.Marshal(map[string]any{
		"Folder": t.TempDir(), "Texts": texts, "Training": texts[:100], "Pairs": pairs, "Chats": chats, "Templates": templates,
		"ByTokenizers": published("openai-community/gpt2", "google-bert/bert-base-uncased", "google-bert/bert-base-cased",
			"FacebookAI/roberta-base", "google-t5/t5-small", smolLM),
		"ByTransformers": published("openai-community/gpt2", "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
			"FacebookAI/roberta-base", "google-t5/t5-small"),
	})))
	var want struct {
		Tokenizers map[string]expectation
		Chats      map[string][]string
	}
	if out, err := command.Output(); err != nil || json.Unmarshal(out, &want) != nil || len(want.Tokenizers) == 0 {
		t.Fatalf("the oracle printed %.200q: %v", out, err)
	}
	for name, want := range want.Tokenizers {
		t.Run(name, func(t *testing.T) {
			tokenizer := load(t, want.Folder)
			if want.Roles == nil { // The tokenizers library knows no config.
				tokenizer.cleansUp = false
			} else if diff := cmp.Diff(want.Roles, tokenizer.roles); diff != "" {
				t.Errorf("special tokens (-want +got):\n%s", diff)
			}
			compare(t, tokenizer, texts, want)
			for i, pair := range pairs {
				ids, types := tokenizer.Frame(must(tokenizer.Append(nil, pair[0])), must(tokenizer.Append(nil, pair[1])))
				if !slices.Equal(ids, want.Pairs[i][0]) || !slices.Equal(types, want.Pairs[i][1]) {
					t.Errorf("%q: got %v of the types %v, want %v", pair, ids, types, want.Pairs[i])
				}
			}
		})
	}
	tokenizer := load(t, testenv.Published(t, smolLM))
	for name, template := range templates {
		var got []string
		for _, chat := range chats {
			got = append(got, must(withTemplate(tokenizer, template).RenderChat(chat, false)), must(withTemplate(tokenizer, template).RenderChat(chat, true)))
		}
		if diff := cmp.Diff(want.Chats[name], got); diff != "" {
			t.Errorf("the template %s (-want +got):\n%s", name, diff)
		}
	}
}

func compare(t *testing.T, tokenizer *Tokenizer, texts []string, want expectation) {
	for i, text := range texts {
		ids, err := tokenizer.Encode(text)
		if err != nil || !slices.Equal(ids, want.IDs[i]) {
			t.Fatalf("%+q: got the error %v and (-want +got):\n%s", text, err, cmp.Diff(want.IDs[i], ids))
		}
		if got := tokenizer.Decode(ids); got != want.Decoded[i] {
			t.Fatalf("%+q: decoded as %+q, want %+q", text, got, want.Decoded[i])
		}
		if got := stream(t, tokenizer, ids); got != want.Decoded[i] {
			t.Fatalf("%+q: streamed as %+q, want %+q", text, got, want.Decoded[i])
		}
	}
}

func stream(t *testing.T, tokenizer *Tokenizer, ids []int32) (text string) {
	s := tokenizer.NewStream(nil)
	for _, id := range ids {
		next := s.Next(id)
		if text += next; !utf8.ValidString(next) {
			t.Fatalf("%v: streamed %+q", ids, next)
		}
	}
	return text + s.Flush()
}
