//go:build gpu

package cuda_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lingo/lingo/runtime"
	"github.com/lingo/lingo/runtime/internal/compile/chunk"
)

// mustFollow fails the test unless there are at least so many figures, each within a part of the CPU's.
func mustFollow(t *testing.T, got, want []float64, least int, drift float64) {
	t.Helper()
	if len(got) != len(want) || len(want) < least {
		t.Fatalf("got %d figures, and %d on the CPU; want at least %d", len(got), len(want), least)
	}
	for i := range want {
		if !(math.Abs(got[i]/want[i]-1) <= drift) {
			t.Fatalf("figure %d is %v, and %v on the CPU", i, got[i], want[i])
		}
	}
}

func TestPackingRecomputationAndChunksFollowTheCPU(t *testing.T) {
	defer func(old chunk.Limits) { chunk.Default = old }(chunk.Default)
	chunk.Default = chunk.Limits{Classes: 1, Elements: 1, Rows: 1, Chunks: 2}
	data, lines := t.TempDir(), strings.Repeat("a cat\nsees\nthe old dog\nand\nruns off\n", 20)
	t.Setenv("LINGO_DATA", data)
	if err := os.CopyFS(data, fstest.MapFS{"made-up/lines.txt": {Data: []byte(lines)}}); err != nil {
		t.Fatal(err)
	}
	e, err := runtime.Open("../../../../gpu/testdata/frugal.star", runtime.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if d, err := e.DescribeOnGPU(); err != nil || d.LogitChunks != 2 || len(d.Recomputed) == 0 {
		t.Fatalf("got %+v and error %v, want two chunks and a recomputed block", d, err)
	}
	lossesAndNorms := func(device string) (found []float64) {
		_, err := e.Train(t.Context(), runtime.TrainOptions{
			RunOptions: runtime.RunOptions{Logdir: filepath.Join(t.TempDir(), "run"), Device: device, Threads: 1},
			OnRecord: func(r runtime.Record) {
				norm, _ := r.Metric("grad_norm")
				found = append(found, r.Loss, norm)
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		return found
	}
	const drift = 0x1p-7 // two roundings to bfloat16
	mustFollow(t, lossesAndNorms(runtime.DeviceCUDA), lossesAndNorms(runtime.DeviceCPU), 8, drift)
}
