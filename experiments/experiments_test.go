package experiments_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/cmd/lingo/cli"
)

func TestEveryFileHasSoundGradients(t *testing.T) {
	files, err := filepath.Glob("*.star")
	if err != nil {
		t.Fatal(err)
	}
	// These are ptb_small with dropout, and many times as slow.
	files = slices.DeleteFunc(files, func(name string) bool { return name == "ptb_medium.star" || name == "ptb_large.star" })
	// These are whole published models. Other tests compare small ones with transformers and PEFT.
	files = slices.DeleteFunc(files, func(name string) bool {
		return slices.Contains([]string{"gpt2_instructions.star", "distilbert_sst2.star", "minilm_stsb.star"}, name)
	})
	// Its many layers are slow to check, and the library's Transformer follows PyTorch's gradients in the engine's tests.
	files = slices.DeleteFunc(files, func(name string) bool { return name == "translate.star" })
	var output strings.Builder
	lingo := cli.New()
	lingo.SetOut(&output)
	lingo.SetArgs(append([]string{"check", "--gradients"}, files...))
	if status := cli.Run(lingo); status != 0 || !strings.Contains(output.String(), "; gradients: ") || strings.Contains(output.String(), "unsure") {
		t.Errorf("got status %d and this report:\n%s", status, &output)
	}
}

func TestEveryFilePassesCheck(t *testing.T) {
	files, err := filepath.Glob("*.star")
	if err != nil {
		t.Fatal(err)
	}
	var output strings.Builder
	lingo := cli.New()
	lingo.SetOut(&output)
	lingo.SetArgs([]string{"check", "--format", "json", "."})
	status := cli.Run(lingo)

	var report struct {
		Files    []struct{ Path, Status string }
		Warnings []struct{ Message string }
	}
	if err := json.Unmarshal([]byte(output.String()), &report); err != nil || status != 0 || len(report.Warnings) > 0 {
		t.Fatalf("got status %d, error %v and this report:\n%s", status, err, &output)
	}
	got, want := map[string]string{}, map[string]string{}
	for _, f := range report.Files {
		got[filepath.Base(f.Path)] = f.Status
	}
	for _, name := range files {
		want[name] = "ok"
	}
	for _, name := range libraries {
		want[name] = "library"
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("statuses (-want +got):\n%s", diff)
	}
}
