package proof

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cuda/cache"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

var fast = kernel.FastKernels()[0]

// A bench is a card whose trials all end alike, and are counted.
type bench struct {
	Card
	verdicts cache.Cache
	fault    string
	err      error
	trials   int
}

func newBench(t *testing.T) *bench {
	b := &bench{Card: Card{Name: "A100", Capability: 80, Software: "12.9"}, verdicts: cache.Cache{Folder: t.TempDir()}}
	b.Try = func(kernel.Fast) (string, error) {
		b.trials++
		return b.fault, b.err
	}
	return b
}

// expect asks a new chooser twice, and checks its answer, its log and the trials so far.
func (b *bench) expect(t *testing.T, f kernel.Fast, kept device.Kernels, allowed bool, trials int, message string) device.Kernels {
	t.Helper()
	var log strings.Builder
	c, err := NewChooser(b.Card, b.verdicts, &log)
	if err != nil {
		t.Fatal(err)
	}
	c.KeepKernels(kept)
	if first, second := c.Allows(f), c.Allows(f); first != allowed || second != allowed || b.trials != trials {
		t.Errorf("got %v and %v after %d trials, want %v after %d", first, second, b.trials, allowed, trials)
	}
	if got := log.String(); message == "" && got != "" || message != "" && (strings.Count(got, message) != 1 || !strings.Contains(got, f.Name)) {
		t.Errorf("got the log %q, want %q once, with the kernel's name", got, message)
	}
	return c.Kernels()
}

// changed has other code under the same name.
func changed(f kernel.Fast) kernel.Fast {
	other := kernel.FastKernels()[4]
	f.Trials = other.Trials
	return f
}

func TestAVerdictHoldsForOneCardSoftwareAndKernel(t *testing.T) {
	b := newBench(t)
	b.expect(t, fast, nil, true, 1, "")
	b.fault = "element 3 is wrong"
	b.expect(t, fast, nil, true, 1, "")
	b.expect(t, changed(fast), nil, false, 2, "failed its check on A100, so the plain one is used: element 3")
	b.Software = "13.0"
	b.expect(t, fast, nil, false, 3, "element 3")
	b.expect(t, fast, nil, false, 3, "element 3")
	b.Name, b.fault = "H100", ""
	b.expect(t, fast, nil, true, 4, "")
}

func TestATrialWithNoVerdictIsMadeAgain(t *testing.T) {
	b := newBench(t)
	b.err = errors.New("killed")
	b.expect(t, fast, nil, false, 1, "could not be checked")
	b.err = nil
	b.expect(t, fast, nil, true, 2, "")
}

func TestABadCacheOnlyCostsTrials(t *testing.T) {
	b := newBench(t)
	b.fault = "wrong"
	b.expect(t, fast, nil, false, 1, "wrong")
	files, _ := filepath.Glob(filepath.Join(b.verdicts.Folder, "*"))
	info, err := os.Stat(files[0])
	if err == nil {
		err = os.Truncate(files[0], info.Size()-int64(len(b.fault))) // An empty fault is a pass.
	}
	if err != nil {
		t.Fatal(err)
	}
	b.expect(t, fast, nil, false, 2, "wrong")
	b.verdicts.Folder, b.fault = filepath.Join(files[0], "not a folder"), ""
	b.expect(t, fast, nil, true, 3, "")
	b.expect(t, fast, nil, true, 4, "")
}

func TestAResumeKeepsItsKernelsOrSaysThatItCannot(t *testing.T) {
	b := newBench(t)
	began := b.expect(t, fast, device.Kernels{"unused": "1234"}, true, 1, "")
	if again := b.expect(t, fast, began, true, 1, ""); !maps.Equal(again, began) || len(began) != 2 {
		t.Errorf("got %v after %v, want the same two", again, began)
	}
	b.expect(t, fast, device.Kernels{fast.Name: "an older digest"}, true, 1, "cannot stay with the version")
	b.expect(t, fast, device.Kernels{device.OtherKernels: device.PlainKernel}, false, 1, "goes on without it")

	b.Capability = 75
	plain := b.expect(t, fast, began, false, 1, "cannot stay with the fast kernel")
	b.Capability = 80
	b.expect(t, fast, plain, false, 1, "goes on without it")
	t.Setenv(modeVariable, fastMode)
	b.expect(t, fast, plain, true, 1, "last bits will differ")
	t.Setenv(modeVariable, plainMode)
	b.expect(t, fast, nil, false, 1, "")
	t.Setenv(modeVariable, "quick")
	if _, err := NewChooser(b.Card, b.verdicts, nil); err == nil {
		t.Error("an unknown mode was accepted")
	}
}
