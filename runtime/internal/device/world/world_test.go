package world_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/device/world"
	"github.com/lingo/lingo/runtime/internal/device/world/worldtest"
)

// numbers returns what a rank contributes. Their sums are exact.
func numbers(rank, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(1000*rank + i)
	}
	return x
}

// conforms checks every collective, with all of them under way at once.
func conforms(w world.World, n int) error {
	rank, size, root := w.Rank(), w.Size(), w.Size()-1
	own, sum, joined := numbers(rank, size*n), make([]float32, size*n), []float32{}
	for r := range size {
		for i, x := range numbers(r, size*n) {
			sum[i] += x
		}
		joined = append(joined, numbers(r, n)...)
	}
	var checks []func() error
	expect := func(name string, got, want []float32, start func(dst []float32) world.Request) {
		request := start(got)
		checks = append(checks, func() error {
			request.Poll()
			if err := request.Wait(); err != nil || want == nil || slices.Equal(got, want) {
				return err
			}
			return fmt.Errorf("%s of %d: got %v, want %v", name, n, got, want)
		})
	}
	rootsSum := sum
	if rank != root {
		rootsSum = nil
	}
	expect("AllReduce", make([]float32, size*n), sum, func(x []float32) world.Request { return w.AllReduce(x, own) })
	expect("AllReduce in place", slices.Clone(own), sum, func(x []float32) world.Request { return w.AllReduce(x, x) })
	expect("Reduce", make([]float32, size*n), rootsSum, func(x []float32) world.Request { return w.Reduce(x, own, root) })
	expect("Reduce in place", slices.Clone(own), rootsSum, func(x []float32) world.Request { return w.Reduce(x, x, root) })
	expect("ReduceScatter", make([]float32, n), sum[rank*n:][:n], func(x []float32) world.Request { return w.ReduceScatter(x, own) })
	expect("AllGather", make([]float32, size*n), joined, func(x []float32) world.Request { return w.AllGather(x, own[:n]) })
	expect("Broadcast", slices.Clone(own), numbers(root, size*n), func(x []float32) world.Request { return w.Broadcast(x, root) })
	var errs []error
	for _, check := range checks {
		errs = append(errs, check())
	}

	word := func(r int) []byte { return bytes.Repeat([]byte{byte(r)}, r*n) }
	got, err := w.BroadcastBytes(word(rank), root)
	if err != nil || !bytes.Equal(got, word(root)) {
		errs = append(errs, err, fmt.Errorf("BroadcastBytes: got %v", got))
	}
	all, err := w.AllGatherBytes(word(rank))
	for r := range size {
		if err != nil || !bytes.Equal(all[r], word(r)) {
			errs = append(errs, err, fmt.Errorf("AllGatherBytes: got %v", all))
		}
	}
	return errors.Join(errs...)
}

// conformsWithParts checks a world of three ranks, and its even and odd ones.
func conformsWithParts(w world.World) error {
	part, err := w.Split(w.Rank() % 2)
	if err != nil {
		return err
	}
	if part.Rank() != w.Rank()/2 || part.Size() != 2-w.Rank()%2 {
		return fmt.Errorf("rank %d became %d of %d", w.Rank(), part.Rank(), part.Size())
	}
	return errors.Join(conforms(w, 0), conforms(w, 1), conforms(w, 13), conforms(part, 13))
}

func TestGoroutinesConform(t *testing.T) {
	if err := worldtest.Run(3, conformsWithParts); err != nil {
		t.Error(err)
	}
}

func TestGoroutinesReportCallsThatDiffer(t *testing.T) {
	err := worldtest.Run(2, func(w world.World) error { return w.Broadcast(make([]float32, w.Rank()), 0).Wait() })
	if err == nil || !strings.Contains(err.Error(), "Broadcast(1, root 0) on rank 1") {
		t.Errorf("got %v, want the calls named", err)
	}
}
