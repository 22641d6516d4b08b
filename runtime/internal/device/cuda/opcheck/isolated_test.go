package opcheck

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device"
)

// The length of a case's input says what befalls it.
const (
	spoils = iota + 2
	crashes
	hangs
	sound
)

var accidents = Isolated{
	Name: "ACCIDENTS", Patience: 5 * time.Second,
	Cases: func() []Case {
		var t table
		for _, n := range []int{spoils, sound, crashes, sound, hangs, sound} {
			t.add("", ir.Slice{To: 2}, exact, normal(n))
		}
		return t
	},
	Open: openAccidentProne,
}

var spoiled bool

func openAccidentProne() (device.Device, error) {
	if spoiled {
		return nil, errors.New("this process is spoiled")
	}
	d, err := openCPU()
	return faulty{d, func(run func(), in, _ []float32) {
		switch len(in) {
		case spoils:
			spoiled = true
		case crashes:
			os.Exit(7)
		case hangs:
			time.Sleep(time.Hour)
		default:
			run()
		}
	}}, err
}

var noCard = Isolated{Name: "NO_CARD", Patience: time.Minute, Cases: accidents.Cases, Open: func() (device.Device, error) { return nil, errors.New("no card") }}

func init() {
	accidents.Serve()
	noCard.Serve()
}

func TestAnAccidentFailsOnlyItsCase(t *testing.T) {
	t.Parallel()
	var got []error
	must(t, accidents.Run(func(r Result) { got = append(got, r.Err) }))
	want := []string{"on the CPU", "", "exit status 7", "", "did not end", ""}
	if len(got) != len(want) {
		t.Fatalf("got the results %v, want %d", got, len(want))
	}
	for i, err := range got {
		if (err == nil) != (want[i] == "") || err != nil && !strings.Contains(err.Error(), want[i]) {
			t.Errorf("case %d: got %v, want %q", i, err, want[i])
		}
	}
}

func TestIsolatedReportsADeviceThatDoesNotOpen(t *testing.T) {
	if err := noCard.Run(func(r Result) { t.Errorf("%s was run", r.Name) }); err == nil || err.Error() != "no card" {
		t.Errorf("got %v, want the device's error", err)
	}
}
