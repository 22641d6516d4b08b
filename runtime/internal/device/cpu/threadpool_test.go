package cpu

import (
	"runtime"
	"slices"
	"testing"
)

func TestThreadPoolDoesEachPieceOnce(t *testing.T) {
	for _, threads := range []int{2, 7} {
		pool := newThreadPool(threads)
		for round := range 3000 {
			counts := make([]int, 1+round%23)
			pool.run(&job{pieces: len(counts), do: func(piece int, _ []float32) { counts[piece]++ }})
			if slices.Min(counts) != 1 || slices.Max(counts) != 1 {
				t.Fatalf("%d threads did the pieces %v times", threads, counts)
			}
		}
		pool.stop()
	}
}

func TestGOMAXPROCSIsRaisedOnlyWhileADeviceIsOpen(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	expect := func(when string, want int) {
		t.Helper()
		if got := runtime.GOMAXPROCS(0); got != want {
			t.Errorf("%s: GOMAXPROCS is %d, want %d", when, got, want)
		}
	}
	first, second := fastest(4), fastest(0)
	if got := second.threads.size(); got != 3 {
		t.Errorf("got %d threads by default, want the program's 3", got)
	}
	first.Close()
	first.Close()
	expect("with one device left", 6)
	second.Close()
	expect("with none left", 3)

	d := fastest(4)
	runtime.GOMAXPROCS(5)
	d.Close()
	expect("after the program set it", 5)
}
