//go:build gpu

package cuda

import (
	"slices"
	"testing"
	"time"
)

func TestEachLaunchIsTimed(t *testing.T) {
	r := open(t, Options{})
	r.StartStamping()
	a := r.tally()
	for range 2 {
		before := time.Now()
		must(t, a.add(1))
		const launches = 3
		stamps := r.Stamps()
		if len(stamps) != launches+1 || stamps[0].Before(before) || !slices.IsSortedFunc(stamps, time.Time.Compare) ||
			!stamps[launches].After(stamps[0]) || stamps[launches].After(time.Now()) {
			t.Errorf("got the stamps %v for a run that began after %v", stamps, before)
		}
	}
	wantFloats(t, "reports", r.collect(), 1, 1, 1, 2)
	if peak := r.Peak(); !(peak > 1e6 && peak < 1e17) {
		t.Errorf("got a peak of %g FLOPs a second", peak)
	}
}
