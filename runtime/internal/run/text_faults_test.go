package run

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/inspect"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

func openLines(t *testing.T, kind string, sets ...string) model.Config {
	t.Helper()
	e, err := model.Open("text.star", model.Options{Args: []string{"data=lines", "model=" + kind}, Sets: sets})
	must(t, err)
	return e
}

func TestClassesMustAgree(t *testing.T) {
	enterText(t, "lines", "classifier")
	const onTrain, onValid, names, swapped = "input.train.classes=", "input.valid.classes=", `["0", "1"]`, `["1", "0"]`
	for _, sets := range [][]string{{onTrain + names}, {onValid + names}, {onTrain + names, onValid + swapped}} {
		_, err := inspect.Lint(openLines(t, "classifier", sets...))
		wantMention(t, err, "give every split the same classes")
	}
	train(t, openLines(t, "classifier", onTrain+names, onValid+names), "run")
	evaluate := func(sets ...string) error {
		return Evaluate(t.Context(), open(t, "run", sets...), EvalOptions{}, func(summary.Record) error { return nil })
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
	m, err := e.Build()
	must(t, err)
	warnings, err := inspect.LintData(m) // The other two are of the evaluated split, which reads the same file.
	if must(t, err); len(warnings) != 3 || !warnings[0].Warning || !strings.Contains(warnings[0].Error(), want) {
		t.Errorf("got the warnings %v, want %q", warnings, want)
	}

	var log strings.Builder
	opts := in("run")
	opts.Log = &log
	_, err = Train(t.Context(), openLines(t, "lstm", "eval.samples_per_summary=2"), opts)
	wantMention(t, err, "input.valid.bucket_upper_bound: got [4, 10], which rejects every line that eval.samples_per_summary (2)")
	if _, err := os.Stat("run"); err == nil {
		t.Error("the refused run has a folder")
	}
	_, err = Train(t.Context(), openLines(t, "lstm", "eval.samples_per_summary=3"), opts)
	if must(t, err); strings.Count(log.String(), want) != 1 {
		t.Errorf("got the log %q, want %q once", &log, want)
	}
}

func TestAFinishedRunNeedsNoData(t *testing.T) {
	e := enterText(t, "lines", "lstm")
	train(t, e, "run")
	want := train(t, e, "run")
	must(t, os.Remove("text.txt"))
	for _, e := range []model.Config{e, open(t, "run")} {
		if got := train(t, e, "run"); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	_, err := Train(t.Context(), open(t, "run", "train.max_epochs=3"), in("run"))
	wantMention(t, err, "cannot open")
	must(t, os.WriteFile("run/metrics.jsonl", nil, 0o666))
	if got := train(t, e, "run"); !reflect.DeepEqual(got, want) {
		t.Errorf("without the log: got %v, want %v", got, want)
	}
}
