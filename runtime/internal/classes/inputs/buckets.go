package inputs

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lingo/lingo/registry"
)

// checkBuckets checks the params bucket_upper_bound and bucket_batch_limit.
func checkBuckets(n *registry.Node, bounds, limits []int) error {
	for i := 1; i < len(bounds); i++ {
		if bounds[i] <= bounds[i-1] {
			return n.Errorf("bucket_upper_bound", "got %s, want each bound above the one before", list(bounds))
		}
	}
	if len(limits) != len(bounds) {
		return n.Errorf("bucket_batch_limit", "got %s, want one limit for each of bucket_upper_bound %s", list(limits), list(bounds))
	}
	return nil
}

// shortestBound is that of the first of the buckets that are chosen for the user.
const shortestBound = 8

// boundsUpTo continues bounds by so many equal steps from each power of two to the next, until the last is longest.
func boundsUpTo(bounds []int, longest, steps int) []int {
	last := 0
	if bounds = slices.Clone(bounds); len(bounds) > 0 {
		last = bounds[len(bounds)-1]
	}
	for bound := shortestBound; last < longest; bound += 1 << bits.Len(uint(bound)) / 2 / steps {
		if bound > last {
			last = min(bound, longest)
			bounds = append(bounds, last)
		}
	}
	return bounds
}

// A census counts the samples of a pass in the stored order, and those that are too long for the buckets.
type census struct {
	node   *registry.Node
	noun   string // what a sample is
	bounds []int  // nil if none is too long
	strict bool   // evaluation reports even one sample that is too long

	samples, skipped            int
	shortest, longest           int
	shortestPlace, longestPlace place
	skippedAtStart              int // before the first sample that fits
}

func (c *census) add(length int, at place) {
	if c.samples == 0 || length < c.shortest {
		c.shortest, c.shortestPlace = length, at
	}
	if length > c.longest {
		c.longest, c.longestPlace = length, at
	}
	c.samples++
	last := math.MaxInt
	if c.bounds != nil {
		last = c.bounds[len(c.bounds)-1]
	}
	if length > last {
		c.skipped++
	}
	if c.shortest > last {
		c.skippedAtStart++
	}
}

// fixesBatches reports whether every epoch has as many batches. With flushes in mid-epoch, the order can change that.
func (c *census) fixesBatches(flushEveryN, buckets int) bool {
	return flushEveryN == 0 || flushEveryN >= c.samples || buckets == 1 && c.skipped == 0
}

// checkAnyFits refuses buckets that hold none of the samples.
func (c *census) checkAnyFits() error {
	if c.skipped < c.samples {
		return nil
	}
	return c.node.Errorf("bucket_upper_bound", "got %s, which rejects every %s: the shortest, %s:%d, has %d tokens; raise the last bound",
		list(c.bounds), c.noun, c.shortestPlace.file, c.shortestPlace.number, c.shortest)
}

// Skips implements [feed.Skipper].
func (c *census) Skips() error {
	if c.skipped == 0 {
		return nil
	}
	return c.node.Errorf("bucket_upper_bound", "got %s, so training skips %d of the %d %ss as too long; a last bound of %d would hold them all",
		list(c.bounds), c.skipped, c.samples, c.noun, c.longest)
}

// EvalSkips implements [feed.Skipper].
func (c *census) EvalSkips() error {
	if c.skipped == 0 || c.skipped*100 <= c.samples && !c.strict {
		return nil
	}
	return c.node.Errorf("bucket_upper_bound", "got %s, so evaluation skips %d of the %d %ss as too long, and its results are not those of the split; a last bound of %d would hold them all",
		list(c.bounds), c.skipped, c.samples, c.noun, c.longest)
}

// CheckEval implements [feed.Skipper].
func (c *census) CheckEval(samples int) error {
	if samples == 0 || samples > c.skippedAtStart {
		return nil
	}
	return c.node.Errorf("bucket_upper_bound", "got %s, which rejects every %s that eval.samples_per_summary (%d) takes; raise the last bound, or samples_per_summary above %d",
		list(c.bounds), c.noun, samples, c.skippedAtStart)
}
