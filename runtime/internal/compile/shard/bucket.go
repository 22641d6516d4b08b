package shard

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// BucketSizes are the numbers of elements that are worth an exchange of their own.
// Smaller tensors are copied together until they have as many.
type BucketSizes struct{ gradients, weights int }

var (
	mpiBuckets = BucketSizes{1 << 15, 1 << 15}
	// NCCLBuckets suit links so fast that only tens of megabytes hide the start of a
	// collective. No pass overlaps the sending of weights, so those wait for more.
	NCCLBuckets = BucketSizes{1 << 23, 1 << 25}
)

// A bucket is variables of one owner that are exchanged together.
type bucket struct {
	owner   int
	members []*ir.Node
	size    int
	pending ir.Pending
}

// buckets fills a bucket for each owner, and starts those that are full.
type buckets struct {
	full          int // elements
	start         func(*bucket) ir.Pending
	open, started []*bucket
}

func (bs *buckets) add(owner int, variable *ir.Node) {
	size := variable.Shape.Size()
	if size >= bs.full {
		bs.send(&bucket{owner: owner, members: []*ir.Node{variable}, size: size})
		return
	}
	i := slices.IndexFunc(bs.open, func(b *bucket) bool { return b.owner == owner })
	if i < 0 {
		i, bs.open = len(bs.open), append(bs.open, &bucket{owner: owner})
	}
	b := bs.open[i]
	if b.members, b.size = append(b.members, variable), b.size+size; b.size >= bs.full {
		bs.open = slices.Delete(bs.open, i, i+1)
		bs.send(b)
	}
}

func (bs *buckets) send(b *bucket) {
	b.pending, bs.started = bs.start(b), append(bs.started, b)
}

// close starts the buckets that are not full.
func (bs *buckets) close() {
	for _, b := range bs.open {
		bs.send(b)
	}
	bs.open = nil
}

// wait hands over what has arrived for each variable.
func (bs *buckets) wait(arrived func(owner int, variable, value *ir.Node)) {
	for _, b := range bs.started {
		for i, value := range unpack(b.pending.Wait(), b.members) {
			arrived(b.owner, b.members[i], value)
		}
	}
}

// pack lays the members' values end to end.
func (b *bucket) pack(values map[*ir.Node]*ir.Node) *ir.Node {
	tensors := make([]*ir.Node, len(b.members))
	for i, variable := range b.members {
		tensors[i] = values[variable]
	}
	return pack(tensors)
}

func pack(tensors []*ir.Node) *ir.Node {
	flat := make([]*ir.Node, len(tensors))
	for i, t := range tensors {
		flat[i] = t.Reshape(ir.Shape{t.Shape.Size()})
	}
	if len(flat) == 1 {
		return flat[0]
	}
	return ir.Concat(0, flat...)
}

// unpack splits a vector into tensors of the same shapes as like.
func unpack(packed *ir.Node, like []*ir.Node) []*ir.Node {
	if len(like) == 1 {
		return []*ir.Node{packed.Reshape(like[0].Shape)}
	}
	tensors, from := make([]*ir.Node, len(like)), 0
	for i, t := range like {
		to := from + t.Shape.Size()
		tensors[i], from = ir.Apply(ir.Slice{From: from, To: to}, packed).Reshape(t.Shape), to
	}
	return tensors
}
