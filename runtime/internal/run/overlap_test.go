package run

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/data/idx"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(content), 0o666))
}

// writeSamples writes the samples of some numbers in every format, as NAME.csv and so on.
func writeSamples(t *testing.T, name string, from, to int) {
	t.Helper()
	table, lines := "a,b,y\n", ""
	var text []byte
	var images, labels [][]byte
	for i := from; i < to; i++ {
		class := (i + from) % 2 // A sample is the same one whatever its label.
		table += fmt.Sprintf("%d.5,%c,%d\n", i, 'p'+i%3, class)
		lines += fmt.Sprintf("%d\tline %d\n", class, i)
		for random := rand.New(rand.NewPCG(uint64(i), 0)); len(text) < 2048*(i-from+1); {
			text = append(text, byte('a'+random.IntN(26)))
		}
		images, labels = append(images, []byte{byte(i), 1}), append(labels, []byte{byte(class)})
		var file bytes.Buffer
		must(t, png.Encode(&file, &image.Gray{Pix: images[i-from], Stride: 2, Rect: image.Rect(0, 0, 2, 1)}))
		writeFile(t, fmt.Sprintf("%s/%d/%d.png", name, class, i-from), file.String())
	}
	array := func(rows [][]byte) string {
		header := fmt.Sprintf("{'descr': '|u1', 'fortran_order': False, 'shape': (%d, %d)}\n", len(rows), len(rows[0]))
		return fmt.Sprintf("\x93NUMPY\x01\x00%c\x00%s%s", len(header), header, bytes.Join(rows, nil))
	}
	for suffix, content := range map[string]string{
		".csv": table, ".tsv": lines, ".txt": string(text), ".npy": array(images), "-y.npy": array(labels),
		".idx": string(idx.Encode(images, 1, 2)), "-y.idx": string(idx.Encode(labels)),
	} {
		writeFile(t, name+suffix, content)
	}
}

const overlapConfig = `
def table(name):
    return Table(file_pattern = name + ".csv", label = "y", batch_size = 4)

def lines(name):
    return TextLines(file_pattern = name + ".tsv", tokenizer = ByteTokenizer(), bucket_upper_bound = [8], bucket_batch_limit = [4])

def records(name):
    features = {"inputs": TextFeature(column = "x", tokenizer = ByteTokenizer()), "labels": ClassFeature(column = "y")}
    return Records(file_pattern = name + ".tsv", columns = ["y", "x"], features = features, batch_size = 4)

def images(name):
    return ImageFolder(folder = name, shape = [1, 2, 1], batch_size = 4, flip = True)

def npy(name):
    return Npy(features = name + ".npy", labels = name + "-y.npy", shape = [2], batch_size = 4)

def idx(name):
    return IdxImages(images = name + ".idx", labels = name + "-y.idx", shape = [1, 2, 1], batch_size = 4)

def stream(name):
    return TextStream(file_pattern = name + ".txt", tokenizer = ByteTokenizer(), batch_size = 2, seq_len = 2048 if name == "test" else 100)

def classifier(layers = [Flatten()], **rest):
    return Classifier(layers = layers, num_classes = 2, **rest)

TEXT = [Embedding(dim = 2), SequencePool()]
TRAIN = Train(max_steps = 2, learning_rate = 0.01)
`

// overlapExperiment opens an experiment that is written with the functions of overlapConfig.
func overlapExperiment(t *testing.T, expression string, sets ...string) model.Config {
	t.Helper()
	writeFile(t, "e.star", overlapConfig+"experiment = "+expression+"\n")
	return open(t, "e.star", sets...)
}

// enterSamples makes a test split of 20 samples, of which old has the first 5 and new the last 4.
func enterSamples(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	writeSamples(t, "old", 0, 20)
	writeSamples(t, "test", 15, 35)
	writeSamples(t, "new", 31, 50)
	writeSamples(t, "other", 60, 70)
}

func trainedOn(r summary.Record) int {
	count, _ := r.Metric(summary.NumTrainedOn)
	return int(count)
}

// evaluateLogged returns the result of the only split, and what was logged.
func evaluateLogged(t *testing.T, c model.Config, logdir string) (result summary.Record, log string) {
	t.Helper()
	var logged strings.Builder
	opts := EvalOptions{RunOptions: in(logdir).RunOptions}
	opts.Log = &logged
	must(t, Evaluate(t.Context(), c, opts, func(r summary.Record) error { result = r; return nil }))
	return result, logged.String()
}

func TestEveryInputCountsTheSamplesThatTrainedIt(t *testing.T) {
	enterSamples(t)
	const splits = `input = {"train": %s("old"), "test": %[1]s("test")}, train = TRAIN)`
	for expression, want := range map[string]int{
		fmt.Sprintf("classifier("+splits, "table"):                                     5,
		fmt.Sprintf("classifier("+splits, "images"):                                    5,
		fmt.Sprintf("classifier("+splits, "npy"):                                       5,
		fmt.Sprintf("classifier("+splits, "idx"):                                       5,
		fmt.Sprintf("classifier(TEXT, "+splits, "lines"):                               5,
		fmt.Sprintf("classifier(TEXT, "+splits, "records"):                             5,
		fmt.Sprintf("LanguageModel(embedding = Embedding(dim = 2), "+splits, "stream"): 5,

		`classifier(TEXT, input = {"train": lines("old"), "test": records("test")}, train = TRAIN)`:                                                              5,
		`classifier(input = {"train": idx("old"), "test": idx("test")}, train = TRAIN, eval = Eval(samples_per_summary = 3))`:                                    3,
		`classifier(input = {"train": idx("other"), "test": idx("test")}, train = TRAIN)`:                                                                        0,
		`classifier(input = {"train": MixedInput(sources = [WeightedInput(input = idx(name)) for name in ["old", "new"]]), "test": idx("test")}, train = TRAIN)`: 9,
	} {
		c, run := overlapExperiment(t, expression), t.TempDir()
		trained := train(t, c, run)[0]
		evaluated, log := evaluateLogged(t, c, run)
		if trainedOn(trained) != want || trainedOn(evaluated) != want || strings.Count(log, "warning") != min(want, 1) {
			t.Errorf("%s: got %d in training and %d in evaluation, want %d; it logged %q", expression, trainedOn(trained), trainedOn(evaluated), want, log)
		}
	}
}

const onTables = `classifier(input = {"train": table("%s"), "test": table("test")}, train = TRAIN)`

func TestSamplesAreInheritedThroughWarmStartsAndTeachers(t *testing.T) {
	enterSamples(t)
	train(t, overlapExperiment(t, fmt.Sprintf(onTables, "old")), "first")
	// With statistics of its own, it sees other numbers for the same rows.
	second := overlapExperiment(t, fmt.Sprintf(onTables, "new"), `train.warm_start=[WarmStart(source = "first", use_vocabulary = False)]`)
	if got := trainedOn(train(t, second, "second")[0]); got != 9 {
		t.Errorf("got %d after a warm start, want 9", got)
	}
	must(t, os.RemoveAll("first"))
	student := overlapExperiment(t, `Distillation(input = {"train": table("other"), "test": table("test")}, train = TRAIN,
		teacher = classifier(), student = classifier(), teacher_from = WarmStart(source = "second"))`)
	train(t, student, "student")
	must(t, os.RemoveAll("second"))
	if r, log := evaluateLogged(t, student, "student"); trainedOn(r) != 9 || !strings.Contains(log, "9 of the 20 samples are in the training data of the warm start or the teacher") {
		t.Errorf("got %d for a student, want 9; it logged %q", trainedOn(r), log)
	}
}

func TestARunRemembersSamplesThatItsDataHasLost(t *testing.T) {
	enterSamples(t)
	c := overlapExperiment(t, fmt.Sprintf(onTables, "old"))
	train(t, c, "run")
	if got := trainedOn(train(t, open(t, "e.star", "train.max_steps=4"), "run")[0]); got != 5 {
		t.Errorf("got %d after a resume, want 5", got)
	}
	must(t, os.Rename("old.csv", "test.csv"))
	if r, _ := evaluateLogged(t, c, "run"); trainedOn(r) != 20 {
		t.Errorf("got %d, want 20", trainedOn(r))
	}
}

func TestRanksAndAnEvalerCountAlike(t *testing.T) {
	enterSamples(t)
	together := replicasOf(t, 2, "ranks", func(sets ...string) model.Config { return overlapExperiment(t, fmt.Sprintf(onTables, "old"), sets...) })
	var logged summary.Record
	together[0].opts.OnRecord = func(r summary.Record) { logged = r }
	must(t, trainTogether(t, together))
	beside := train(t, open(t, "e.star", "cluster.evaler.replicas=1"), "evaler")[0]
	if trainedOn(logged) != 5 || trainedOn(beside) != 5 {
		t.Errorf("got %d on ranks and %d from an evaler, want 5", trainedOn(logged), trainedOn(beside))
	}
}

func TestARunOfTheFirstReleaseIsCountedWhileItsDataLasts(t *testing.T) {
	fixture, err := filepath.Abs("../../../testdata/runs/v1-table")
	must(t, err)
	t.Chdir(t.TempDir())
	must(t, os.CopyFS("run", os.DirFS(fixture)))
	const wider = "input.test.portion=[0.7, 1.0]" // 4 rows more than the 8 of 40 that it held out
	if r, log := evaluateLogged(t, open(t, "run", wider), ""); trainedOn(r) != 4 {
		t.Errorf("got %d, want 4; it logged %q", trainedOn(r), log)
	}

	rows, err := os.ReadFile("run/data/flats.csv")
	must(t, err)
	_, body, _ := strings.Cut(string(rows), "\n")
	writeFile(t, "run/data/flats.csv", string(rows)+body)
	if _, log := evaluateLogged(t, open(t, "run"), ""); !strings.Contains(log, "warning: cannot tell whether evaluated samples have trained run") {
		t.Errorf("after its data changed, it logged %q", log)
	}

	writeFile(t, "run/data/flats.csv", string(rows))
	train(t, open(t, "run", "train.max_steps=7"), "")
	writeFile(t, "run/data/flats.csv", string(rows)+body)
	if r, _ := evaluateLogged(t, open(t, "run", "input.test.portion=None"), ""); trainedOn(r) != 2*32 {
		t.Errorf("got %d once it was resumed, want 64", trainedOn(r))
	}
}

// The first release leaves the file in place when it starts a folder's run anew, and
// a kill can come between the file and the first checkpoint that lists it.
func TestSamplesThatNoCheckpointListsAreNotBelieved(t *testing.T) {
	fixture, err := filepath.Abs("../../../testdata/runs/v1-table")
	must(t, err)
	t.Chdir(t.TempDir())
	must(t, os.CopyFS("run", os.DirFS(fixture)))
	writeFile(t, "run/"+rundir.SamplesFile, `{"format_version": 1}`)
	for range 2 {
		if r, log := evaluateLogged(t, open(t, "run", "input.test.portion=None"), ""); trainedOn(r) != 32 {
			t.Errorf("got %d, want 32; it logged %q", trainedOn(r), log)
		}
		train(t, open(t, "run", "train.max_steps=7"), "")
	}
	must(t, os.Remove("run/"+rundir.SamplesFile))
	weights, err := model.OpenCheckpoint("run", false, nil) // as predict does
	must(t, err)
	weights.Close()
	_, err = model.SamplesOf("run")
	wantMention(t, err, rundir.SamplesFile+" is missing")
}
