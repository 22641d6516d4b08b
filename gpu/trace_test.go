//go:build gpu

package gpu

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime"
)

func TestDecodingReplaysOneGraph(t *testing.T) {
	if !testenv.FakeDriver() {
		t.Skip("needs the fake driver's trace")
	}
	provideText(t)
	r, path := newRun(t, "families gpt2").train(t, cpu), filepath.Join(t.TempDir(), "trace")
	const settled, tokens = 2, 6 // The first tokens plan and record.
	var emitted int
	opts := runtime.GenerateOptions{RunOptions: r.on(cuda), Prompt: "a", MaxTokens: tokens}
	must(t, r.Generate(t.Context(), opts, func(string) error {
		switch emitted++; emitted {
		case settled:
			t.Setenv("FAKE_TRACE", path)
		case tokens:
			t.Setenv("FAKE_TRACE", "")
		}
		return nil
	}))
	trace, err := os.ReadFile(path)
	must(t, err)
	var graphs []string
	for line := range strings.Lines(string(trace)) {
		switch kind, _, _ := strings.Cut(line, " "); kind {
		case "graph":
			graphs = append(graphs, line)
		case "copy", "fill", "wait":
		default:
			t.Errorf("a token called for %s", line)
		}
	}
	if len(graphs) != tokens-settled || len(slices.Compact(graphs)) != 1 {
		t.Errorf("got the graphs %q, want the same one for each of %d tokens", graphs, tokens-settled)
	}
}

func TestProfilingTimesEachOpAndChangesNothing(t *testing.T) {
	provideText(t)
	const short = "train.max_steps=5"
	profiled := newRun(t, "gpt_tiny", short)
	var profile *runtime.Profile
	_, err := profiled.Train(t.Context(), runtime.TrainOptions{RunOptions: profiled.on(cuda), OnProfile: func(p *runtime.Profile) { profile = p }})
	must(t, err)
	summary := profile.Summary()
	if summary.Steps != 2 || !strings.HasPrefix(summary.Device, cuda) || !(summary.PeakGFLOPS > 0) || len(summary.Kinds) < 5 {
		t.Errorf("got the profile %+v", summary)
	}
	for _, kind := range summary.Kinds {
		if !(kind.MS > 0) {
			t.Errorf("%s took %v ms", kind.Name, kind.MS)
		}
	}
	tinyrun.Same(t, newRun(t, "gpt_tiny", short).train(t, cuda).dir, profiled.dir)
}
