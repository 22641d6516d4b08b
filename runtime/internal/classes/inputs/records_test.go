package inputs_test

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/model"
)

// A project is files by name. Its config goes on after the first line of exp.star,
// and defines train and perhaps dev.
type project map[string]string

const projectHead = `Any = task(forward = lambda p, scope, batch: {"loss": scope.weight("w", [1]) + batch["n"]}); dev = None; BYTES = ByteTokenizer()` + "\n"

func (p project) fit(t *testing.T, config string) (*model.Model, error) {
	t.Helper()
	return p.fitExperiment(t, config+"\nexperiment = Any(input = {\"train\": train, \"dev\": dev or train})\n")
}

func (p project) fitExperiment(t *testing.T, config string) (*model.Model, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	p["exp.star"] = projectHead + config
	for name, content := range p {
		check(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(content), 0o666)))
	}
	c, err := model.Open("exp.star", model.Options{})
	if err != nil {
		return nil, err
	}
	m, err := c.Build()
	if err != nil {
		return nil, err
	}
	return m.Fit()
}

func (p project) tryOpen(t *testing.T, split, config string) (input.Source, error) {
	t.Helper()
	m, err := p.fit(t, config)
	if err != nil {
		return nil, err
	}
	s, err := m.Tasks.Root.Input[split].Open(input.Limits{})
	if err == nil {
		t.Cleanup(func() { check(t, s.Close()) })
	}
	return s, err
}

func (p project) open(t *testing.T, split, config string) input.Source {
	t.Helper()
	s, err := p.tryOpen(t, split, config)
	check(t, err)
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pass returns each feature's rows, those of a sequence without their padding, and the shape of each batch's first feature.
func pass(t *testing.T, s input.Source, pass input.Pass) (features map[string][][]float32, shapes [][]int) {
	t.Helper()
	check(t, s.Start(pass))
	features = map[string][][]float32{}
	for b := (input.Batch{}); ; shapes = append(shapes, slices.Clone(b.Features[0].Shape)) {
		err := s.Read(&b)
		if errors.Is(err, io.EOF) {
			return features, shapes
		}
		check(t, err)
		for _, f := range b.Features {
			for i, row := range slices.Collect(slices.Chunk(slices.Clone(f.Data), len(f.Data)/b.Samples)) {
				if at := slices.IndexFunc(b.Features, func(g input.Feature) bool { return g.Name == input.LengthsOf(f.Name) }); at >= 0 {
					row = row[:int(b.Features[at].Data[i])]
				}
				features[f.Name] = append(features[f.Name], row)
			}
		}
	}
}

func stored(t *testing.T, s input.Source) map[string][][]float32 {
	t.Helper()
	features, _ := pass(t, s, input.Pass{})
	return features
}

func bytesOf(rows [][]float32) (texts []string) {
	for _, row := range rows {
		var text []byte
		for _, id := range row {
			text = append(text, byte(id))
		}
		texts = append(texts, string(text))
	}
	return texts
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func counting(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "%d\n", i)
	}
	return "n\n" + b.String()
}

func TestEveryFormatGivesTheSameFeatures(t *testing.T) {
	files := project{
		"d.csv":   "n,text,kind,v\n1.5, A  b ,cat,\"[1, 2]\"\n-2,\"\"\"é\"\"\",Ant,3 4\n3,,cat,5;6\n",
		"d.tsv":   "1.5\t A  b \tcat\t1 2\n-2\t\"\"\"é\"\"\"\tant\t3 4\n3\t\tcat\t5 6\n",
		"d.jsonl": `{"n": 1.5, "text": " A  b ", "kind": "cat", "v": [1, 2]} {"v": [3, 4], "n": -2, "text": "\"é\"", "kind": "ant"} {"n": "3", "text": "", "kind": "cat", "v": [5, 6]}`,
		"n":       "1.5\n-2\n3", "text": " A  b \n\"é\"\n\n", "kind": "cat\nant\ncat\n", "v": "1 2\n3 4\n5 6\n",
	}
	for _, pattern := range []string{`"d.csv"`, `"d.tsv", columns = ["n", "text", "kind", "v"]`, `"d.jsonl"`, `{name: name for name in ("n", "text", "kind", "v")}`} {
		got := stored(t, files.open(t, "train", `train = Records(batch_size = 2, file_pattern = `+pattern+`, features = {"n": NumberFeature(),
			"text": TextFeature(tokenizer = BYTES), "class": ClassFeature(column = "KIND"), "v": ArrayFeature(shape = [2]), "z": NumberFeature(column = "n", standardize = True)})`))
		equal(t, bytesOf(got["text"]), []string{" A  b ", `"é"`, "\n"})
		equal(t, got["n"], [][]float32{{1.5}, {-2}, {3}})
		equal(t, got["class"], [][]float32{{1}, {0}, {1}})
		equal(t, got["v"], [][]float32{{1, 2}, {3, 4}, {5, 6}})
		equal(t, got["z"][2][0], float32((3-2.5/3)/math.Sqrt((2.25+4+9)/3-2.5*2.5/9)))
	}
}

func TestImagesAreFoundBesideTheirFile(t *testing.T) {
	var content bytes.Buffer
	check(t, png.Encode(&content, &image.Gray{Pix: []byte{0, 51, 255, 102}, Stride: 2, Rect: image.Rect(0, 0, 2, 2)}))
	files := project{"set/d.csv": "n,image\n1,pictures/a.png\n", "set/pictures/a.png": content.String()}
	got := stored(t, files.open(t, "train", `train = Records(file_pattern = "set/d.csv", batch_size = 2, features = {"n": NumberFeature(), "image": ImageFeature(shape = [2, 2, 1])})`))
	equal(t, got["image"], [][]float32{{0, 0.2, 1, 0.4}})
}

func TestEachEpochShufflesAllOfASortedFile(t *testing.T) {
	const n = 20_000
	s := project{"d.csv": counting(n)}.open(t, "train", `train = Records(file_pattern = "d.csv", batch_size = 500, features = {"n": NumberFeature()})`)
	order := func(epoch int) []float32 {
		features, _ := pass(t, s, input.Pass{Training: true, Seed: 1, Epoch: epoch})
		return slices.Concat(features["n"]...)
	}
	first := order(0)
	for batch := range slices.Chunk(first, 500) {
		// A batch has half of its rows from the first half, to within five standard deviations.
		if early := len(slices.DeleteFunc(slices.Clone(batch), func(x float32) bool { return x >= n/2 })); early < 194 || early > 306 {
			t.Fatalf("a batch has %d of 500 rows from the first half", early)
		}
	}
	equal(t, slices.Sorted(slices.Values(first)), slices.Concat(stored(t, s)["n"]...))
	if slices.Equal(first, order(1)) || !slices.Equal(first, order(0)) {
		t.Error("want another order in the next epoch, and the same one again in the same")
	}
}

func TestRanksShareOutEachBatch(t *testing.T) {
	s := project{"d.csv": counting(5)}.open(t, "train", `train = Records(file_pattern = "d.csv", batch_size = 4, features = {"n": NumberFeature()})`)
	var got [2][]float32
	for rank := range got {
		check(t, s.Start(input.Pass{}))
		for b := (input.Batch{}); s.(feed.ShardReader).ReadShard(&b, feed.Shard{Rank: rank, Ranks: 2}) == nil; {
			if !b.Share.StandIn {
				got[rank] = append(got[rank], b.Features[0].Data...)
			}
		}
	}
	equal(t, got, [2][]float32{{0, 1, 4}, {2, 3}})
}

func TestARowKeepsItsSideAndItsEquals(t *testing.T) {
	side := func(content, portion string) map[float32]bool {
		s := project{"d": content}.open(t, "train", `train = Records(file_pattern = "d", batch_size = 64, features = {"n": NumberFeature()}, portion = `+portion+`)`)
		found := map[float32]bool{}
		for _, row := range stored(t, s)["n"] {
			found[row[0]] = true
		}
		return found
	}
	test := side(counting(1000), "[0.8, 1]")
	if len(test) < 150 || len(test) > 250 {
		t.Errorf("got %d of 1000 rows, want about a fifth", len(test))
	}
	var grown strings.Builder // longer, in another order and format, with ids, and with each row twice
	for i := range 3000 {
		fmt.Fprintf(&grown, `{"id": %d, "n": %d.0}`+"\n", i, 1499-i/2)
	}
	train := side(grown.String(), `[0, 0.8], portion_by = ["n"]`)
	for n := range 1000 {
		if train[float32(n)] == test[float32(n)] {
			t.Fatalf("the row %d is on both sides, or on neither", n)
		}
	}
}

func TestBucketsHoldEveryRowUnlessTheyAreGiven(t *testing.T) {
	lines := func(lengths ...int) string {
		all := []string{"n,a,b"}
		for _, length := range lengths {
			all = append(all, "1,x,"+strings.Repeat("y", length))
		}
		return strings.Join(all, "\n")
	}
	for params, want := range map[string][][]int{
		"batch_size = 2":                                            {{2, 8}, {1, 16}, {1, 20}, {1, 32}, {1, 70}},
		"batch_size = 2, flush_every_n = 2":                         {{1, 8}, {1, 16}, {1, 8}, {1, 20}, {1, 32}, {1, 70}},
		"bucket_upper_bound = [4, 20], bucket_batch_limit = [1, 3]": {{1, 4}, {3, 20}},
	} {
		s := project{"train": lines(3, 20), "dev": lines(3, 9, 8, 20, 21, 70)}.open(t, "dev", `text = TextFeature(tokenizer = BYTES)
train, dev = [Records(file_pattern = name, features = {"n": NumberFeature(), "a": text, "b": text}, `+params+`) for name in ("train", "dev")]`)
		_, got := pass(t, s, input.Pass{})
		equal(t, got, want)
		if batches := s.Size().Batches; batches != len(want) && !strings.Contains(params, "flush") {
			t.Errorf("%s: got %d batches in the size, want %d", params, batches, len(want))
		}
	}
}

func TestEqualTokenizersShareOneVocabulary(t *testing.T) {
	files := project{"d.csv": "n,a,b,c\n1,x y,y z z z,q r\n"}
	const config = `train = Records(file_pattern = "d.csv", batch_size = 1, features = {"n": NumberFeature(),
		"a": TextFeature(tokenizer = WordTokenizer()), "b": TextFeature(tokenizer = WordTokenizer(), max_length = 2), "c": TextFeature(tokenizer = CharTokenizer(), mask_token = True)})`
	m, err := files.fit(t, config)
	check(t, err)
	// Another process has the assets alone.
	m, err = m.WithAssets(m.Assets)
	check(t, err)
	s, err := m.Tasks.Root.Input["dev"].Open(input.Limits{})
	check(t, err)
	defer s.Close() //nolint:errcheck // it is only read
	// The words are z <eos> y x <unk> by their counts, and the characters are sorted after the line end.
	got := stored(t, s)
	equal(t, slices.Concat(got["a"], got["b"], got["c"], got["c/mask_id"]), [][]float32{{3, 2}, {2, 0}, {2, 1, 3}, {4}})
	sizes := map[string]int{}
	for _, f := range m.Tasks.Root.Input["dev"].Layouts(input.Limits{})[0] {
		sizes[f.Name] = f.Vocabulary
	}
	equal(t, []int{sizes["a"], sizes["b"], sizes["c"]}, []int{5, 5, 5})
}

func TestEachTokenHasTheClassOfItsWord(t *testing.T) {
	files := project{"d.jsonl": `{"n": 1, "text": ["in", "N Y", "é"], "tags": ["O", "LOC", "X"]}` + "\n" + `{"n": 1, "text": " a  bc", "tags": "X O"}`}
	for tokenizer, want := range map[string][2][][]float32{
		"BYTES":           {{{1, 1, 0, 0, 0, 0, 2, 2}, {2, 2, 1, 1, 1, 1, 0, 0}}, {{1, 0, 0, 1, 0, 0, 0, 1}, {0, 1, 0, 0, 1, 0, 0, 0}}},
		"WordTokenizer()": {{{1, 0, 0, 2, 0, 0, 0, 0}, {2, 1, 0, 0, 0, 0, 0, 0}}, {{1, 1, 0, 1, 0, 0, 0, 0}, {1, 1, 0, 0, 0, 0, 0, 0}}},
	} {
		got := stored(t, files.open(t, "train", `train = Records(file_pattern = "d.jsonl", batch_size = 2, features = {"n": NumberFeature(),
			"text": TextFeature(tokenizer = `+tokenizer+`, max_length = 8), "tags": ClassFeature(per_word_of = "text", classes = ["LOC", "O", "X"])})`))
		equal(t, [2][][]float32{got["tags"], got["text/word_starts"]}, want)
	}
}

func TestTransformsMapDropAndMultiplyRows(t *testing.T) {
	s := project{"d.jsonl": `{"v": [1, 2]} {"v": []} {"v": [3, 4]}`}.open(t, "train", `
Each = transform(apply = lambda p, row: [{"n": n} for n in row["v"]])
Scale = transform(fields = {"by": field(float)}, apply = lambda p, row: None if row["n"] == 3 else {"n": row["n"] * p.by})
train = Records(file_pattern = "d.jsonl", batch_size = 2, transforms = [Each(), Scale(by = 0.5)], features = {"n": NumberFeature()}, num_batcher_threads = 3)`)
	equal(t, stored(t, s)["n"], [][]float32{{0.5}, {1}, {2}})
}

func TestAFailingTransformNamesItsLineAndTheRow(t *testing.T) {
	for body, want := range map[string]string{
		`return {"n": 1 // int(row["n"])}`:                       `^exp.star:4:\d+: input.train.transforms\[0\]: floored division by zero \(for .*d.csv, row 3\)`,
		`return {"n": row["m"]}`:                                 `^exp.star:4:.*"m".* \(for .*d.csv, row 2\)`,
		`return [[0 for a in range(9999)] for b in range(9999)]`: `^exp.star:4:.*limit.* \(for .*d.csv, row 2\)`,
		`SEEN.append(row)`:                                       `^exp.star:4:.*frozen`,
		`return row["n"]`:                                        `^exp.star:3:.*apply returned "1", want a dict, a list of dicts, or None \(for .*d.csv, row 2\)`,
		`return {"n": row["q"]}`:                                 `key "q" not in dict .*; the row has the columns \["n"\]`,
		`return {"n": 1e60}`:                                     `column "n": got 1e\+60, which is too large for float32`,
		`return {"n": len}`:                                      `^exp.star:3:.*apply returned .* in a row`,
		`return {"n": "é"[:1]}`:                                  `^exp.star:3:.*within a character`,
		`row["n"] = [row]; return row`:                           `^exp.star:3:.*more than the limit`,
		`return {"n": float("nan")}`:                             `d.csv, row 2, column "n": got NaN, want a number`,
		`pass`:                                                   `transforms: leave none of the rows`,
	} {
		_, err := project{"d.csv": "n\n1\n0\n"}.tryOpen(t, "train", "SEEN = []\ndef _apply(p, row):\n    "+body+`
Mine = transform(apply = _apply)
train = Records(file_pattern = "d.csv", batch_size = 2, transforms = [Mine()], features = {"n": NumberFeature()})`)
		if err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%s: got %v, want a match of %s", body, err, want)
		}
	}
}

func TestBadRecordsNameTheCause(t *testing.T) {
	files := project{"train.csv": "n,a,b\n1,x y,1 2\n", "dev.csv": "n,a,b\n1,x y,1 2\n2,z,\n"}
	for feature, want := range map[string]string{
		`"c": NumberFeature()`:                          `dev.csv, row 2: has no column "c"; it has the columns ["n" "a" "b"]`,
		`"a": NumberFeature()`:                          `row 2, column "a": got "x y", want a number`,
		`"a": ClassFeature()`:                           `dev.csv, row 3, column "a": "z" is not one of the classes`,
		`"b": ClassFeature()`:                           `dev.csv, row 3, column "b": got "", want a class`,
		`"b": ArrayFeature(shape = [2])`:                `row 3, column "b": got a list of 0, want a list of 2`,
		`"a": ImageFeature(shape = [1, 1, 1])`:          `row 2, column "a": cannot open`,
		`"a": TextFeature(tokenizer = CharTokenizer())`: `row 3, column "a": the character 'z'`,
		`"b": ClassFeature(per_word_of = "n")`:          `per_word_of: got "n", want the name of a TextFeature`,
		`"lengths": NumberFeature()`:                    `has the name "lengths"`,
		`"a": TextFeature(tokenizer = BYTES), "b": ClassFeature(per_word_of = "a")`:                                                    `row 3, column "b": has 0 classes, but "a" has 1 words`,
		`"a": TextFeature(tokenizer = WordTokenizer(vocab_size = len(name)))`:                                                          `features.a.tokenizer.vocab_size: got 7, but input.train has 9`,
		`"a": ClassFeature(classes = ["x y", "z"] if name == "dev.csv" else ["z", "x y"])`:                                             `input.dev.features.a.classes: got ["x y" "z"], but training has`,
		`"a": TextFeature(tokenizer = BYTES), "b": TextFeature(tokenizer = CharTokenizer() if name == "dev.csv" else WordTokenizer())`: `the vocabulary of "b": its 4 tokens of the kind "word" do not fit`,
	} {
		_, err := files.tryOpen(t, "dev", `train, dev = [Records(file_pattern = name, batch_size = 2, features = {"n": NumberFeature(), `+feature+`}) for name in ("train.csv", "dev.csv")]`)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", feature, err, want)
		}
	}
}

func TestNewDataNeedsOnlyTheFeaturesThatAreAskedFor(t *testing.T) {
	long := strings.Repeat("long ", 9)
	files := project{"d.csv": "A,1\nB,2\n", "new.csv": long + "\nC\n", "dropped.csv": "x\nskip\n"}
	m, err := files.fit(t, `Tidy = transform(apply = lambda p, row: None if row["text"] == "skip" else {"text": row["text"].lower(), "n": float(row["n"]) / 5})
train = Records(file_pattern = "d.csv", columns = ["text", "n"], transforms = [Tidy()], batch_size = 2, features = {"n": NumberFeature(), "text": TextFeature(tokenizer = BYTES)})`)
	check(t, err)
	open := func(path string, features ...string) (input.Source, error) {
		return m.Tasks.Root.Input["dev"].(input.FeatureOpener).OpenFeatures(path, input.Limits{}, features)
	}
	s, err := open("new.csv", "text", "text/lengths")
	check(t, err)
	defer s.Close() //nolint:errcheck // it is only read
	equal(t, bytesOf(stored(t, s)["text"]), []string{long, "c"})
	if _, err := open("new.csv", "text", "n"); err == nil {
		t.Error("got no error for a feature that is needed, and not there")
	}
	if _, err := open("dropped.csv", "text"); err == nil || !strings.Contains(err.Error(), "dropped.csv, row 2: the transforms of input.dev make 0 rows") {
		t.Errorf("a dropped row: got %v", err)
	}
}

func TestRefittingKeepsTheNumbersOfClasses(t *testing.T) {
	m, err := project{"d.csv": "n,y\n1,cat\n2,dog\n"}.fit(t, `train = Records(file_pattern = "d.csv", batch_size = 2, features = {"n": NumberFeature(), "y": ClassFeature()})`)
	check(t, err)
	for earlier, want := range map[string]string{
		`"dog","ant","cat"`: `"classes":["dog","ant","cat"]`,
		`"cat"`:             `"classes":["cat","dog"]`,
		`"no","yes"`:        `"classes":["cat","dog"]`,
		`"ant","cat"`:       `"cat" would get another number`,
	} {
		got, err := m.Tasks.Root.Input["train"].(input.Refitter).Refit(input.Limits{}, []byte(`{"records":{"y":{"classes":[`+earlier+`]}}}`))
		if !strings.Contains(fmt.Sprint(string(got), err), want) {
			t.Errorf("after %s: got %s and the error %v, want %s", earlier, got, err, want)
		}
	}
}
