package inputs

import (
	"cmp"
	"slices"

	"github.com/lingo/lingo/runtime/input"
)

func (r *Records) checkBatches() error {
	switch {
	case r.BucketUpperBound != nil && len(r.texts()) == 0:
		return r.Errorf("bucket_upper_bound", "has no effect, since no feature is text; remove it")
	case r.BatchTokens != nil && len(r.texts()) == 0:
		return r.Errorf("batch_tokens", "has no effect, since no feature is text; give batch_size")
	case r.BatchTokens != nil && (r.BatchSize != nil || r.BucketBatchLimit != nil):
		return r.Errorf("batch_tokens", "has no effect beside batch_size or bucket_batch_limit; give only one of them")
	case r.BatchSize == nil && r.BucketBatchLimit == nil && r.BatchTokens == nil:
		return r.Errorf("batch_size", "is required: give the rows in a batch, as in batch_size = 32")
	case r.BatchSize != nil && r.BucketBatchLimit != nil:
		return r.Errorf("batch_size", "has no effect beside bucket_batch_limit; remove either")
	}
	if r.BucketBatchLimit == nil {
		return checkBuckets(&r.Node, r.BucketUpperBound, r.BucketUpperBound)
	}
	return checkBuckets(&r.Node, r.BucketUpperBound, r.BucketBatchLimit)
}

// fixedLength returns the most tokens that the params let a text have, or 0 if they set no limit.
func (r *Records) fixedLength() (longest int) {
	if r.BucketUpperBound != nil {
		return slices.Max(r.BucketUpperBound)
	}
	for _, t := range r.texts() {
		if t.MaxLength == nil {
			return 0
		}
		longest = max(longest, *t.MaxLength)
	}
	return longest
}

// bounds returns those of the buckets that training has.
func (r *Records) bounds() []int {
	switch longest := cmp.Or(r.fixedLength(), r.longest); {
	case r.BucketUpperBound != nil:
		return r.BucketUpperBound
	case len(r.texts()) == 0:
		return []int{0}
	case r.Pack:
		return []int{longest}
	case longest > 0:
		return r.boundsUpTo(nil, longest)
	}
	return []int{input.UnknownSize}
}

// boundsUpTo continues bounds until the last is longest. A budget of tokens is for those
// who mind padding, so it gets four buckets for each doubling of the length, and not one.
func (r *Records) boundsUpTo(bounds []int, longest int) []int {
	if r.BatchTokens != nil {
		return boundsUpTo(bounds, longest, 4)
	}
	return boundsUpTo(bounds, longest, 1)
}

// batchLimit returns the rows in a full batch of a bucket, which may be one that training lacks.
func (r *Records) batchLimit(bucket, bound int) int {
	switch {
	case r.BatchTokens != nil:
		return max(*r.BatchTokens/max(bound, 1), 1) * max(r.replicas, 1)
	case r.BatchSize != nil:
		return *r.BatchSize
	}
	return r.BucketBatchLimit[min(bucket, len(r.BucketBatchLimit)-1)]
}

// Replicate implements [input.Replicator].
func (r *Records) Replicate(replicas int) { r.replicas = replicas }

// sides are the source and the target of a translation.
var sides = [2]string{input.Inputs, input.Labels}

// narrowed returns the time axis of a source or a target whose bucket has that bound. It is
// halved while that still holds the longest, so a summary is not padded to the length of its article.
func narrowed(bound, longest int) int {
	for bound/2 >= max(longest, shortestBound) {
		bound /= 2
	}
	return bound
}
