package run

import (
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
)

// This run has all that format version 1 has gained since the first release.
func TestAStoredRunWithChecksumsAndResults(t *testing.T) {
	restore := func() rundir.Dir {
		run := t.TempDir()
		must(t, os.CopyFS(run, os.DirFS("../../../testdata/runs/v1-checksummed")))
		return rundir.Dir(run)
	}
	dir := restore()
	info, err := dir.Info()
	must(t, err)
	if info.Checksum == "" || info.Final == nil || info.Final.Step != 4 {
		t.Errorf("got %+v, want a checksum and the results of step 4", info)
	}

	// Without its log it stops at step 6 with the unbroken run's loss, and keeps step 2 as the best.
	must(t, os.Remove(dir.Join("metrics.jsonl")))
	r := train(t, open(t, string(dir), "train.max_steps=20"), "")[0]
	if steps := savedSteps(t, dir); r.Step != 6 || !(math.Abs(r.Loss-0.44697) < 1e-4) || trainedOn(r) != 6 || !slices.Equal(steps, []int{2, 6}) {
		t.Errorf("got %+v and the checkpoints %v, want a loss of 0.44697 at step 6, 6 samples of training, and [2 6]", r, steps)
	}

	for _, name := range []string{"facts.json", rundir.SamplesFile} {
		dir := restore()
		content, err := os.ReadFile(dir.Join(name))
		must(t, err)
		writeFile(t, dir.Join(name), string(content)+" ")
		_, err = model.Newest(dir, nil)
		wantMention(t, err, name+" is not the file that step 4 was trained with")
	}
}

// If a key were computed in another way, the samples of a stored run would pass for held out.
func TestTheKeysOfSamplesNeverChange(t *testing.T) {
	enterSamples(t)
	for _, c := range []struct{ task, input, want string }{
		{"classifier(", "table", "7a3ccd68b706dc20"},
		{"classifier(", "npy", "4bf7e9a341903f78"},
		{"classifier(", "idx", "cef24ff4d33aba1d"},
		{"classifier(TEXT, ", "lines", "d339a7bc0b29d0a6"},
		{"classifier(TEXT, ", "records", "d339a7bc0b29d0a6"},
		{"LanguageModel(embedding = Embedding(dim = 2), ", "stream", "1a4fec55e12a2bee"},
	} {
		train(t, overlapExperiment(t, fmt.Sprintf(`%sinput = {"train": %s("old")}, train = TRAIN)`, c.task, c.input)), "run-"+c.input)
		content, err := os.ReadFile(rundir.Dir("run-" + c.input).Join(rundir.SamplesFile))
		must(t, err)
		if got := fmt.Sprintf("%.8x", sha256.Sum256(content)); got != c.want {
			t.Errorf("%s: the hash of %s begins with %s, want %s", c.input, rundir.SamplesFile, got, c.want)
		}
	}
}
