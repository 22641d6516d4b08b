package trainer

import (
	"errors"
	"fmt"
	"math"

	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

var (
	errNotFinite = errors.New("not finite")
	errNoWeight  = errors.New(`every sample has a weight of 0, so the loss has no mean; check the "weight" that the task gives`)
)

// Diverged reports whether err is about numbers that are not finite.
func Diverged(err error) bool {
	return errors.Is(err, errNotFinite) || errors.Is(err, engine.ErrNotFinite)
}

// CheckFinite returns an error for the first of the results whose loss is not finite.
func CheckFinite(results []summary.Record) error {
	for _, r := range results {
		if !finite(r.Loss) {
			return fmt.Errorf("step %d: the loss on %s is %w", r.Step, r.Source(), errNotFinite)
		}
	}
	return nil
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
