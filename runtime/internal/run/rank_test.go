package run

import (
	"errors"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/device/world"
	"github.com/lingo/lingo/runtime/internal/device/world/worldtest"
)

func TestOnlyTheFirstRankThatFailedReports(t *testing.T) {
	said := make([]string, 3)
	err := worldtest.Run(3, func(w world.World) error {
		r, err := newRank(w, func() {})
		if err != nil {
			return err
		}
		full := errors.New("the disk is full")
		r.Leave([]error{nil, full, full}[w.Rank()], func(err error) int {
			said[w.Rank()] = err.Error()
			return 1
		})
		return nil
	})
	if want := []string{"", "rank 1: the disk is full", ""}; err != nil || !slices.Equal(said, want) {
		t.Errorf("got %q and %v, want %q", said, err, want)
	}
}
