package library_test

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lingo/lingo/cmd/lingo/cli"
	"github.com/lingo/lingo/internal/testenv"
)

// command runs lingo, and returns what it prints and whether it succeeds.
func command(args ...string) (printed string, ok bool) {
	var output strings.Builder
	lingo := cli.New()
	lingo.SetOut(&output)
	lingo.SetErr(&output)
	lingo.SetArgs(args)
	status := cli.Run(lingo)
	return output.String(), status == 0
}

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	printed, ok := command(args...)
	if !ok {
		t.Fatalf("lingo %s:\n%s", strings.Join(args, " "), printed)
	}
	return printed
}

func refuse(t *testing.T, want string, args ...string) {
	t.Helper()
	if printed, ok := command(args...); ok || !strings.Contains(printed, want) {
		t.Errorf("lingo %s: got\n%s\nwant a refusal with %q", strings.Join(args, " "), printed, want)
	}
}

// A tuning is named MODEL-DATA-HOW, and has a folder of that name.
type tuning string

func (c tuning) join(name string) string { return string(c) + "/" + name }

// args has each step take all the rows, so that their order does not matter.
func (c tuning) args(verb string, more ...string) []string {
	data, _ := filepath.Abs(strings.Split(string(c), "-")[1] + ".json") // The working directory exists.
	args := []string{verb, c.join("experiment.star"), "--device=cpu", "--threads=1", "--arg=steps=10", "--arg=learning_rate=0.01", "--arg=test=" + filepath.ToSlash(data)}
	for _, set := range []string{"train.summary_interval_steps=1", "train.save_interval_steps=5", "eval.interval_steps=10", "input.train.portion=None", "input.train.portion_by=None"} {
		args = append(args, "--set="+set)
	}
	return append(args, slices.Concat([]string{"--set=input.train.portion_seed=0", "--set=input.train.bucket_upper_bound=[56]", "--set=input.train.bucket_batch_limit=[3]"}, more)...)
}

func (c tuning) run(t *testing.T) {
	parts := strings.Split(string(c), "-")
	args := []string{"init", string(c), "--model", parts[0], "--from", parts[1] + ".json"}
	labelled, adapted := parts[1] == "pairs", parts[2] == "lora"
	if labelled {
		args = append(args, "--label=label")
	}
	if adapted {
		args = append(args, "--lora=2")
	}
	succeed(t, args...)
	succeed(t, "fmt", "--check", c.join("experiment.star"))
	if adapted && !labelled {
		succeed(t, slices.DeleteFunc(c.args("export", "--format=peft", "-o", c.join("start")), isDeviceFlag)...)
	}
	succeed(t, c.args("train", "--logdir", c.join("run"))...)
	succeed(t, "export", c.join("run"), "--format=hf", "-o", c.join("hf"))
	if adapted {
		succeed(t, "export", c.join("run"), "--format=peft", "-o", c.join("peft"))
	}
}

func isDeviceFlag(arg string) bool { return arg == "--device=cpu" || arg == "--threads=1" }

func TestTuningFollowsTransformersAndPEFT(t *testing.T) {
	python, folder := testenv.Python(t, "torch", "transformers", "peft"), t.TempDir()
	twin := exec.CommandContext(t.Context(), python, must[string](t)(filepath.Abs("testdata/torch/tuning.py")), folder,
		testenv.Published(t, "openai-community/gpt2"), testenv.Published(t, "HuggingFaceTB/SmolLM2-135M-Instruct"), testenv.Published(t, "sentence-transformers/all-MiniLM-L6-v2"), testenv.Published(t, "google-t5/t5-small"))
	var complaints bytes.Buffer
	twin.Stderr = &complaints
	in, out := must[io.WriteCloser](t)(twin.StdinPipe()), must[io.ReadCloser](t)(twin.StdoutPipe())
	if err := twin.Start(); err != nil {
		t.Fatal(err)
	}
	if bufio.NewScanner(out).Scan() {
		t.Chdir(folder)
		for _, c := range []tuning{"gpt2-instructions-lora", "gpt2-completions-whole", "llama-messages-lora", "llama-preferences-lora", "gpt2-preferences-whole", "bert-pairs-lora", "distilbert-pairs-lora", "t5-completions-lora"} {
			if t.Run(string(c), c.run) {
				must[int](t)(io.WriteString(in, string(c)+"\n"))
			}
		}
	}
	_ = in.Close() // Wait tells of any failure.
	if err := twin.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &complaints)
	}
	t.Run("a run lays its checkpoints over the published weights", testOmittedWeights)
}

func testOmittedWeights(t *testing.T) {
	const c, last = tuning("gpt2-instructions-lora"), "run/checkpoints/step-00000010.safetensors"
	read := func(name string) []byte { return must[[]byte](t)(os.ReadFile(name)) }
	for _, name := range []string{c.join(last), tuning("gpt2-preferences-whole").join(last)} {
		if held := read(name); bytes.Contains(held, []byte(`/start"`)) || bytes.Contains(held, []byte(`"embedding/w"`)) == (name == c.join(last)) {
			t.Errorf("%s does not hold just what trains", name)
		}
	}
	whole := read(c.join(last))
	if err := os.Remove(c.join(last)); err != nil {
		t.Fatal(err)
	}
	if printed := succeed(t, "train", c.join("run"), "--device=cpu"); !strings.Contains(printed, "from step 5") || !bytes.Equal(whole, read(c.join(last))) {
		t.Errorf("a resumed run ends otherwise:\n%s", printed)
	}

	// The first step's loss is that of the weights that a run starts from.
	evaluated := succeed(t, "eval", c.join("run"), "--device=cpu")
	_, loss, _ := strings.Cut(evaluated, "loss ")
	const warm = `--set=train.warm_start=[WarmStart(source = "gpt2-instructions-lora/run"%s)]`
	for name, more := range map[string]string{"kept": "", "merged": `, exclude = ["lora_"]`} {
		printed := succeed(t, c.args("train", "--logdir", name, "--arg=steps=1", strings.Replace(warm, "%s", more, 1))...)
		if !strings.Contains(printed, "step 1/1  loss "+loss[:5]) {
			t.Errorf("with the adapters %s, a warm start from\n%s\nbegins with\n%s", name, evaluated, printed)
		}
		if held := read(name + "/checkpoints/step-00000001.safetensors"); bytes.Contains(held, []byte(`mlp/up/w"`)) != (name == "merged") {
			t.Errorf("with the adapters %s, the checkpoint does not hold just what is not as published", name)
		}
	}

	// The best checkpoint, averages, and loaded variables that train beside the adapters.
	succeed(t, c.args("train", "--logdir", "best", "--arg=steps=2", `--set=train.keep_best=MetricHistory(split = "test")`, "--set=train.ema_decay=0.5",
		`--set=pretrained.train_only=["norm"]`, `--set=train.groups=[ParamGroup(pattern = "lora_b", lr_factor = 4)]`)...)
	if held := read("best/checkpoints/step-00000002.safetensors"); !bytes.Contains(held, []byte(`norm/scale"`)) || bytes.Contains(held, []byte(`mlp/up/w"`)) {
		t.Error("with train_only, the checkpoint does not hold just what trains")
	}
	_, loss, _ = strings.Cut(succeed(t, "eval", "best", "--best", "--device=cpu"), "loss ")
	succeed(t, "export", "best", "--best", "--format=hf", "-o", "best-hf")
	succeed(t, "export", "best", "-o", "best.lingo")
	succeed(t, "describe", "best.lingo")
	succeed(t, "init", "again", "--model=best-hf", "--from=instructions.json")
	merged := c.args("eval")
	merged[1] = "again/experiment.star"
	if printed := succeed(t, merged...); !strings.Contains(printed, "loss "+loss[:5]) {
		t.Errorf("the best checkpoint has a loss of %s, but its export has\n%s", loss, printed)
	}

	generate := func(model string) string {
		return succeed(t, "generate", model, "--device=cpu", "--prompt=Hi", "--temperature=0", "--max-tokens=4")
	}
	want := generate(c.join("run"))
	succeed(t, "export", c.join("run"), "-o", "model.lingo")
	refuse(t, "has no adapters", "export", "model.lingo", "--format=peft", "-o", "none")
	if err := os.Rename("gpt2-completions-whole/hf/model.safetensors", "gpt2/model.safetensors"); err != nil {
		t.Fatal(err)
	}
	for _, verb := range []string{"train", "eval", "generate"} {
		refuse(t, "are not those that", verb, c.join("run"))
	}
	succeed(t, "eval", "gpt2-completions-whole/run")
	if got := generate("model.lingo"); got != want {
		t.Errorf("the bundle writes %q, and the run %q", got, want)
	}
}

func TestInitKnowsEachKindOfData(t *testing.T) {
	const gpt2, bert, vit = "openai-community/gpt2", "sentence-transformers/all-MiniLM-L6-v2", "google/vit-base-patch16-224"
	const sentiment = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
	rows := func(header, format string) string {
		lines := []string{header}
		for i := range 30 {
			lines = append(lines, strings.NewReplacer("#", strconv.Itoa(i), "?", []string{"Positive", "negative"}[i%2]).Replace(format))
		}
		return strings.Join(lines, "\n")
	}
	files := fstest.MapFS{}
	for name, content := range map[string]string{
		"book.txt": rows("", "This is line # of a book."), "texts.csv": rows("text", "This is number #"),
		"quoted.csv": rows(`"a ""b"" \c",y`, `some words and #,"?"")\"`), "stars.csv": rows("review,y", "some words and #,#.5"),
		"moods.csv": rows("review,y", "some words and #,?"), "titles.csv": rows("story,y", "a long story about #,the title of #"),
		"chats.jsonl": rows("", `{"messages": [{"role": "user", "content": "#"}]}`), "others.csv": rows("a,b", "#,?"),
		"labels.csv": rows("text,label", "#,?"), "squad.csv": rows("context,question,answer", "a story,what is #,#"),
		"pets/cat/1.png": "", "pets/dog/1.png": "",
	} {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", files); err != nil {
		t.Fatal(err)
	}
	for i, c := range []struct{ model, flags, want, refusal string }{
		{model: gpt2, flags: "--from book.txt", want: "seq_len = 6,"}, // so that the 54 tokens that are held out fill a batch
		{model: gpt2, flags: "--from squad.csv", want: `does not see the columns ["context"]`},
		{model: "microsoft/resnet-50", flags: "--from pets --lora 2", refusal: "--lora does not suit this model"},
		{model: gpt2, flags: "--from titles.csv --label y", want: `_text("y", prompt = "story")`},
		{model: bert, flags: "--from texts.csv --lora 2", want: "mask_token = True"},
		{model: bert, flags: "--from quoted.csv --label y", want: `_text("a \"b\" \\c")`},
		{model: bert, flags: "--from stars.csv --label y --lora 2", want: `NumberFeature(column = "y")`},
		{model: bert, want: `"second": _text("second")`},
		{model: sentiment, flags: "--from moods.csv --label y", want: "\"negative\",\n    \"Positive\","},
		{model: vit, flags: "--from pets", want: "classes = 2"},
		{model: gpt2, flags: "--from chats.jsonl", refusal: "has no chat template"},
		{model: gpt2, flags: "--from others.csv", refusal: "name the one to predict with --label"},
		{model: bert, flags: "--from titles.csv --label y", refusal: "they are no classes"},
		{model: bert, flags: "--from pets", refusal: "has images, but the model reads text"},
		{model: bert, flags: "--from labels.csv", refusal: `has the column "label"; to predict it`},
		{model: vit, flags: "--from texts.csv", refusal: "is no folder"},
	} {
		dir := strconv.Itoa(i)
		args := append([]string{"init", dir, "--model", testenv.Published(t, c.model)}, strings.Fields(c.flags)...)
		if c.refusal != "" {
			refuse(t, c.refusal, args...)
			continue
		}
		notes := succeed(t, args...)
		if written := notes + string(must[[]byte](t)(os.ReadFile(dir+"/experiment.star"))); !strings.Contains(written, c.want) {
			t.Errorf("%s wrote\n%s\nwant %s in it", c.flags, written, c.want)
		}
		succeed(t, "check", dir)
	}
}
