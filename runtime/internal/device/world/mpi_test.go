//go:build mpi

package world_test

import (
	"os"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/mpirun"
	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime/internal/device/world"
)

// The test runs itself as three ranks.
func TestMPIConforms(t *testing.T) {
	if _, ok := mpirun.Launched(); !ok {
		testenv.Program(t, "mpirun")
		var stdout, stderr strings.Builder
		job := mpirun.Job{Command: []string{os.Args[0], "-test.run=^" + t.Name() + "$", "-test.timeout=1m"}, Hosts: make([]string, 3), Stdout: &stdout, Stderr: &stderr}
		if status, err := job.Run(t.Context()); status != 0 || err != nil || strings.Count(stdout.String(), "PASS") != 3 {
			t.Fatalf("got status %d and %v:\n%s%s", status, err, &stdout, &stderr)
		}
		return
	}
	w, leave, err := world.Join()
	if err != nil {
		t.Fatal(err)
	}
	if rank, size := w.Local(); rank != w.Rank() || size != 3 {
		t.Errorf("rank %d is %d of %d on its machine", w.Rank(), rank, size)
	}
	if err := conformsWithParts(w); err != nil {
		t.Fatal(err)
	}
	x := make([]float32, 100)
	if n := testing.AllocsPerRun(20, func() { _ = w.AllReduce(x, x).Wait() }); n > 0 {
		t.Errorf("a collective allocates %v times", n)
	}
	world.LimitCalls(w, 5)
	if err := conforms(w, 13); err != nil {
		t.Fatal("in pieces:", err)
	}
	leave()
}
