//go:build gpu && nccl

package cuda_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime"
	"github.com/lingo/lingo/runtime/internal/device/world"
	"github.com/lingo/lingo/runtime/internal/device/world/worldtest"
)

// losses trains a small LeNet on two ranks, and returns the loss of each record.
func losses(t *testing.T, device string, sets ...string) []float64 {
	t.Helper()
	found, err := train(t, device, sets...)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func train(t *testing.T, device string, sets ...string) (found []float64, _ error) {
	sets = append(sets, "cluster.worker.replicas=2", "train.max_steps=20", "train.summary_interval_steps=1", "eval.interval_steps=10")
	dir := filepath.Join(t.TempDir(), "run")
	err := worldtest.Run(2, func(w world.World) error {
		e, err := runtime.Open("../../../../gpu/testdata/lenet5.star", runtime.Options{Sets: sets})
		if err != nil {
			return err
		}
		opts := runtime.TrainOptions{RunOptions: runtime.RunOptions{Logdir: dir, Device: device, Threads: 1, World: w}}
		if w.Rank() == 0 {
			opts.OnRecord = func(r runtime.Record) { found = append(found, r.Loss) }
		}
		_, err = e.Train(t.Context(), opts)
		return err
	})
	return found, err
}

func TestRanksCannotShareTheOnlyCard(t *testing.T) {
	if os.Getenv("LINGO_FAKE_DRIVER") == "" {
		t.Skip("needs the fake driver; run gpu/test")
	}
	if _, err := train(t, runtime.DeviceCUDA); err == nil || !strings.Contains(err.Error(), "ranks 0 and 1 see the same GPU") {
		t.Errorf("got error %v, want one about the shared card", err)
	}
	if got, want := losses(t, runtime.DeviceAuto), losses(t, runtime.DeviceCPU); !slices.Equal(got, want) {
		t.Errorf("left to choose, the ranks got the losses %v, want those of the CPU, %v", got, want)
	}
}

func TestTwoRanksFollowTheCPU(t *testing.T) {
	if os.Getenv("LINGO_FAKE_DRIVER") == "" {
		t.Skip("needs the fake driver; run gpu/test")
	}
	t.Setenv("FAKE_CARDS", "2")
	for name, sets := range map[string][]string{
		"whole":   nil,
		"sharded": {`cluster.mesh={"m": 2}`, `cluster.layout={"out": "m"}`, "layers[5].units=20"},
	} {
		t.Run(name, func(t *testing.T) {
			const drift = 2e-5 // as on one card
			mustFollow(t, losses(t, runtime.DeviceCUDA, sets...), losses(t, runtime.DeviceCPU, sets...), 20, drift)
		})
	}
}
