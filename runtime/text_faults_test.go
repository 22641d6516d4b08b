package runtime

import (
	"os"
	"reflect"
	"strings"
	"testing"
)

func wantMention(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func openLines(t *testing.T, model string, sets ...string) *Experiment {
	t.Helper()
	e, err := Open("text.star", Options{Args: []string{"data=lines", "model=" + model}, Sets: sets})
	must(t, err)
	return e
}

func TestClassesMustAgree(t *testing.T) {
	enterText(t, "lines", "classifier")
	const onTrain, onValid, names, swapped = "input.train.classes=", "input.valid.classes=", `["0", "1"]`, `["1", "0"]`
	for _, sets := range [][]string{{onTrain + names}, {onValid + names}, {onTrain + names, onValid + swapped}} {
		_, err := openLines(t, "classifier", sets...).Check()
		wantMention(t, err, "give every split the same classes")
	}
	train(t, openLines(t, "classifier", onTrain+names, onValid+names), "run")
	evaluate := func(sets ...string) error {
		return open(t, "run", sets...).Evaluate(t.Context(), EvalOptions{}, func(Record) error { return nil })
	}
	must(t, evaluate())
	wantMention(t, evaluate(onValid+swapped), "give every split the same classes")
	wantMention(t, evaluate(onTrain+swapped, onValid+swapped), "run was trained with")
}

func TestSkippedLinesAreReportedBeforeTraining(t *testing.T) {
	e := enterText(t, "lines", "lstm")
	long := strings.Repeat("a ", 12) + "\n"
	must(t, os.WriteFile("text.txt", []byte(long+long+"a b\n"+long), 0o666))
	const want = "input.train.bucket_upper_bound: got [4, 10], so training skips 3 of the 4 lines as too long; a last bound of 13"
	warnings, err := e.LintData()
	if must(t, err); len(warnings) != 1 || !warnings[0].Warning || !strings.Contains(warnings[0].Error(), want) {
		t.Errorf("got the warnings %v, want %q", warnings, want)
	}

	var log strings.Builder
	opts := in("run")
	opts.Log = &log
	_, err = openLines(t, "lstm", "eval.samples_per_summary=2").Train(t.Context(), opts)
	wantMention(t, err, "input.valid.bucket_upper_bound: got [4, 10], which rejects every line that eval.samples_per_summary (2)")
	if _, err := os.Stat("run"); err == nil {
		t.Error("the refused run has a folder")
	}
	_, err = openLines(t, "lstm", "eval.samples_per_summary=3").Train(t.Context(), opts)
	if must(t, err); strings.Count(log.String(), want) != 1 {
		t.Errorf("got the log %q, want %q once", &log, want)
	}
}

func TestAFinishedRunNeedsNoData(t *testing.T) {
	e := enterText(t, "lines", "lstm")
	train(t, e, "run")
	want := train(t, e, "run")
	must(t, os.Remove("text.txt"))
	for _, e := range []*Experiment{e, open(t, "run")} {
		if got := train(t, e, "run"); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	_, err := open(t, "run", "train.max_epochs=3").Train(t.Context(), in("run"))
	wantMention(t, err, "cannot open")
	must(t, os.WriteFile("run/metrics.jsonl", nil, 0o666))
	_, err = e.Train(t.Context(), in("run"))
	wantMention(t, err, "cannot open")
}

func TestAPromptMustBeUTF8(t *testing.T) {
	err := enterText(t, "lines", "lstm").Generate(t.Context(), GenerateOptions{Prompt: "\xff"}, nil)
	wantMention(t, err, `--prompt: got "\xff", which is not valid UTF-8`)
}
