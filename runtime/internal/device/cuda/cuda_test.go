//go:build gpu

package cuda

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device"
)

func TestBuffers(t *testing.T) {
	r := open(t, Options{})
	b := r.tensor(5).Buffer
	wantFloats(t, "a new buffer", b.Read(), 0, 0, 0, 0, 0)
	b.Slice(1, 5).Slice(1, 3).Write([]float32{7, 8, 9})
	b.Slice(0, 5).Free() // A view owns nothing.
	wantFloats(t, "the buffer", b.Read(), 0, 0, 7, 8, 0)
	empty := r.tensor(0).Buffer
	empty.Write(nil)
	wantFloats(t, "an empty buffer", empty.Read())
	wantFloats(t, "reports", r.collect())
}

func TestReportsComeInOrder(t *testing.T) {
	r := open(t, Options{})
	a := r.tally()
	var want []float32
	for i := range r.Depth() + 3 {
		must(t, a.add(float32(i)))
		want = append(want, 1, float32(i*(i+1)/2))
	}
	wantFloats(t, "reports", r.collect(), want...)
	wantFloats(t, "further reports", r.collect())
}

func TestAFailedCheckHaltsUpdatesUntilCollect(t *testing.T) {
	r := open(t, Options{})
	a, b := r.tally(), r.tally()
	must(t, errors.Join(a.add(1), a.add(float32(math.NaN())), a.add(10), b.add(10)))
	wantFloats(t, "reports", r.collect()[:3], 1, 1, 0)
	wantFloats(t, "the variable", a.total.Buffer.Read(), 1)
	wantFloats(t, "another runner's variable", b.total.Buffer.Read(), 0)
	must(t, a.add(100))
	wantFloats(t, "the next report", r.collect(), 1, 101)
}

func TestAStepIsOneGraphAndWaitsOnlyForItsSlot(t *testing.T) {
	a := open(t, Options{}).tally()
	calls := trace(t, func() { must(t, a.add(1)) })
	if len(calls["graph"]) != 1 || len(calls["alloc"]) > 0 || !slices.Equal(calls["wait"], []string{"cuEventSynchronize"}) {
		t.Errorf("got the calls %v, want one graph, one wait for an event, and no allocation", calls)
	}
	if len(calls["copy"]) != 2 {
		t.Errorf("got the copies %v, want one in and one out", calls["copy"])
	}
}

// The fake driver runs a stream only as far as something waits for it, so a missing wait would show.
func TestABatchUploadsOnAStreamOfItsOwn(t *testing.T) {
	r := open(t, Options{})
	batch := r.tensor(smallFeed + 1)
	runner := r.bind(device.Routine{Feeds: tensors(batch), Report: tensors(view(batch, smallFeed))})
	values := make([]float32, smallFeed+1)
	calls := trace(t, func() {
		for step := range 4 {
			values[smallFeed] = float32(step)
			must(t, runner.Start([][]float32{values}))
		}
	})
	wantFloats(t, "reports", r.collect(), 0, 1, 2, 3)
	if want := slices.Repeat([]string{"cuMemcpyHtoDAsync", "cuMemcpyDtoDAsync", "cuMemcpyDtoHAsync"}, 4); !slices.Equal(calls["copy"], want) {
		t.Errorf("got the copies %v, want %v", calls["copy"], want)
	}
	must(t, runner.Start([][]float32{values}))
	must(t, r.do(func() error {
		must(t, r.staging.stream.Synchronize())
		if r.staging.slots[0].uploaded.Query() != nil || r.stream.Query() == nil {
			t.Error("the upload did not end ahead of the step")
		}
		return nil
	}))
}

func TestAStepAllocatesNothing(t *testing.T) {
	r := open(t, Options{})
	a := r.tally()
	if n := testing.AllocsPerRun(10, func() { must(t, a.add(1)); r.collect() }); n > 0 {
		t.Errorf("got %v allocations", n)
	}
}

func TestFeedsLeaveWhatIsBetweenThem(t *testing.T) {
	r := open(t, Options{})
	arena, apart := r.tensor(3*arenaAlignment), r.tensor(2)
	want := slices.Repeat([]float32{-1}, 3*arenaAlignment)
	arena.Buffer.Write(want)
	feeds := tensors(view(arena, 2*arenaAlignment, 1), view(arena, 0, 2), view(arena, 5, 1), apart, view(arena, 9, 0))
	must(t, r.bind(device.Routine{Feeds: feeds}).Start([][]float32{{1}, {2, 3}, {4}, {5, 6}, nil}))
	want[2*arenaAlignment], want[0], want[1], want[5] = 1, 2, 3, 4
	wantFloats(t, "the arena", arena.Buffer.Read(), want...)
	wantFloats(t, "the other buffer", apart.Buffer.Read(), 5, 6)
}

// The second routine needs more scratch, staging and journal than the first.
func TestBindingSpoilsNoEarlierRunner(t *testing.T) {
	r := open(t, Options{})
	a := r.tally()
	must(t, a.add(1))
	const n = 100
	wide, values := r.tensor(n), make([]float32, n)
	routine := device.Routine{Feeds: tensors(wide)}
	for i := range values {
		values[i], routine.Report = float32(i), append(routine.Report, view(wide, i))
	}
	larger := r.bind(routine)
	must(t, errors.Join(larger.Start([][]float32{values}), a.add(2)))
	larger.Free()
	must(t, a.add(4))
	wantFloats(t, "reports", r.collect(), slices.Concat([]float32{1, 1}, values, []float32{1, 3, 1, 7})...)
}

// onNewThread calls f on a thread that then ends, so that no later call has it.
func onNewThread(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		f()
	}()
	<-done
}

func TestAnyThreadMayCall(t *testing.T) {
	r := open(t, Options{})
	var a *tally
	onNewThread(func() { a = r.tally() })
	for range 2 * runtime.GOMAXPROCS(0) {
		onNewThread(func() { a.total.Buffer.Write([]float32{5}) })
		onNewThread(func() { must(t, a.add(1)) })
		onNewThread(func() { wantFloats(t, "the report", r.collect(), 1, 6) })
		onNewThread(func() { wantFloats(t, "the variable", a.total.Buffer.Read(), 6) })
	}
	onNewThread(a.Free)
	onNewThread(a.total.Buffer.Free)
	r.collect()
}

func TestKernelsAreCompiledOnce(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	compiled := func() []string {
		return trace(t, func() {
			r := open(t, Options{})
			r.tally()
			must(t, r.tally().add(2))
			wantFloats(t, "the report", r.collect(), 1, 2)
		})["compile"]
	}
	if got := compiled(); len(got) != 2 {
		t.Errorf("compiled %v, want one fixed source and one generated", got)
	}
	if got := compiled(); len(got) > 0 {
		t.Errorf("compiled %v again", got)
	}
}

func TestTF32ReachesCuBLAS(t *testing.T) {
	for _, tf32 := range []bool{false, true} {
		var name string
		calls := trace(t, func() { name = open(t, Options{TF32: tf32}).Name() })
		if gemm := strings.Join(calls["gemm"], " "); gemm == "" || strings.Contains(gemm, "TF32") != tf32 || strings.Contains(name, "TF32") != tf32 {
			t.Errorf("TF32 = %t: got the matmul %q on %s", tf32, gemm, name)
		}
	}
}

// mustLeakNothing runs use as a subtest, so that its clean-ups are traced too.
func mustLeakNothing(t *testing.T, name string, use func(*testing.T)) {
	t.Helper()
	calls := trace(t, func() { t.Run(name, use) })
	made, ended := slices.Sorted(slices.Values(calls["create"])), slices.Sorted(slices.Values(calls["destroy"]))
	if len(made) == 0 || !slices.Equal(made, ended) || len(calls["alloc"]) != len(calls["free"]) {
		t.Errorf("%s: made %v and %v, but ended %v and %v", name, made, calls["alloc"], ended, calls["free"])
	}
}

func TestEverythingIsFreed(t *testing.T) {
	mustLeakNothing(t, "use", func(t *testing.T) {
		r := open(t, Options{})
		must(t, r.tally().add(1))
		r.bind(device.Routine{Report: slices.Repeat(tensors(r.tensor()), 100)})
	})
}

func TestAFailedOpenLeaksNothing(t *testing.T) {
	for _, call := range []string{"cuStreamCreate", "cuEventCreate", "cuMemsetD32Async", "cublasLtCreate", "cublasGemmEx"} {
		mustLeakNothing(t, call, func(t *testing.T) {
			pretend(t, "FAIL", call)
			_, err := Open(Options{})
			wantError(t, err, "starting GPU 0")
		})
	}
}

func TestAFailedBindLeaksNothing(t *testing.T) {
	for _, call := range []string{"cuModuleLoadData", "cuModuleGetFunction", "cuLaunchKernel", "cuGraphInstantiateWithFlags"} {
		mustLeakNothing(t, call, func(t *testing.T) {
			r := open(t, Options{})
			pretend(t, "FAIL", call)
			if _, err := r.Bind(device.Routine{Report: tensors(r.tensor())}); err == nil {
				t.Error("got no error")
			}
			wantFloats(t, "reports", r.collect()) // which shows that the capture has ended
		})
	}
}

func TestARefusalLeavesTheDeviceUsable(t *testing.T) {
	r := open(t, Options{})
	_, err := r.Alloc(1e12)
	wantError(t, err, "out of memory", "4 TB more is needed", "is free")
	_, err = r.Bind(device.Routine{Launches: []device.Launch{{Op: ir.Constant{}}}})
	wantError(t, err, "cannot run constant on a GPU")
	must(t, r.tally().add(1))
	wantFloats(t, "the report", r.collect(), 1, 1)
}

func TestAFailureSticks(t *testing.T) {
	r := open(t, Options{})
	a := r.tally()
	pretend(t, "FAIL", "cuGraphLaunch")
	first := a.add(1)
	wantError(t, first, "GPU 0 failed", "cuGraphLaunch")
	pretend(t, "FAIL", "")
	_, again := r.Collect()
	_, bind := r.Bind(device.Routine{})
	for _, err := range []error{again, a.add(1), bind} {
		if !errors.Is(err, first) {
			t.Errorf("got error %v, want the first", err)
		}
	}
}
