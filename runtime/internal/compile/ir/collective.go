package ir

import "slices"

// A Group is the ranks that take part in a collective, as one of them sees it.
// They must all start their collectives in the same order.
type Group struct {
	Ranks []int // ascending
	Self  int   // one of Ranks
}

// Place returns the position of a rank in the group, or -1.
func (gr Group) Place(rank int) int { return slices.Index(gr.Ranks, rank) }

// An Exchange is a kind of Collective.
type Exchange uint8

// The exchanges. See the methods of Group that have their names.
const (
	AllReduce Exchange = iota
	ReduceToRoot
	BroadcastFromRoot
	AllGather
	ReduceScatter
	NumExchanges
)

// InPlace reports whether the exchange works on its result alone, which starts as a copy of any input.
func (e Exchange) InPlace() bool { return e != AllGather && e != ReduceScatter }

// Collective starts an exchange between ranks. Only a Wait reads its result.
type Collective struct {
	Exchange Exchange
	Group    Group
	Root     int   // a rank, for the exchanges that have one
	Whole    Shape // the larger of the input and the result
	// DType is that of both. Only an AllGather has another than F32, and then each rank gives whole words.
	DType DType
}

func (*Collective) flat() {}

func (op *Collective) Name() string {
	return [NumExchanges]string{"all_reduce", "reduce_to_root", "broadcast_from_root", "all_gather", "reduce_scatter"}[op.Exchange]
}

func (op *Collective) Infer(in []Shape) []Shape {
	ranks := op.Group.Ranks
	switch rooted := op.Exchange == ReduceToRoot || op.Exchange == BroadcastFromRoot; {
	case !slices.IsSorted(ranks) || op.Group.Place(op.Group.Self) < 0:
		Failf("%s got the ranks %v, want them ascending and with rank %d among them", op.Name(), ranks, op.Group.Self)
	case rooted && op.Group.Place(op.Root) < 0:
		Failf("%s got the root %d, want one of the ranks %v", op.Name(), op.Root, ranks)
	case op.Exchange == BroadcastFromRoot && len(in) > 0 && !in[0].Equal(op.Whole):
		Failf("%s got shape %v, want %v", op.Name(), in[0], op.Whole)
	case op.Exchange == ReduceScatter:
		if len(op.Whole) == 0 || op.Whole[0] != len(ranks) {
			Failf("%s got shape %v, want a first axis of %d, one position for each rank", op.Name(), op.Whole, len(ranks))
		}
		return []Shape{op.Whole[1:]}
	}
	return []Shape{op.Whole}
}

// SentBytes returns how much a rank sends, on average, if the group is a ring.
func (op *Collective) SentBytes() int64 {
	ranks, passes := int64(len(op.Group.Ranks)), int64(1)
	if op.Exchange == AllReduce {
		passes = 2
	}
	return passes * op.DType.Bytes(op.Whole) * (ranks - 1) / ranks
}

// Wait is the result of a Collective, its input, once that has ended.
type Wait struct{ For *Collective }

func (Wait) flat()                    {}
func (Wait) Name() string             { return "wait" }
func (Wait) Infer(in []Shape) []Shape { return in }

// Pending is a collective that has started.
type Pending struct{ start *Node }

// Wait returns the result. The launches since the start overlap the exchange.
func (p Pending) Wait() *Node { return Apply(Wait{p.start.Op.(*Collective)}, p.start) }

func (gr Group) start(e Exchange, x *Node, root int) Pending {
	return Pending{Apply(&Collective{e, gr, root, x.Shape, F32}, x)}
}

// AllReduce gives every rank the sum of x over the ranks.
func (gr Group) AllReduce(x *Node) Pending { return gr.start(AllReduce, x, 0) }

// Reduce gives the root the sum of x over the ranks. Elsewhere the result means nothing.
func (gr Group) Reduce(x *Node, root int) Pending { return gr.start(ReduceToRoot, x, root) }

// Broadcast gives every rank the root's x, which has the given shape. Elsewhere x is not read.
func (gr Group) Broadcast(g *Graph, shape Shape, x *Node, root int) Pending {
	op := &Collective{BroadcastFromRoot, gr, root, shape, F32}
	if gr.Self != root {
		return Pending{g.Add(op)}
	}
	return Pending{g.Add(op, x)}
}

// AllGather gives every rank the x of each, along a new first axis.
func (gr Group) AllGather(x *Node) Pending {
	return Pending{Apply(&Collective{AllGather, gr, 0, slices.Concat(Shape{len(gr.Ranks)}, x.Shape), x.DType}, x)}
}

// ReduceScatter gives the group's i-th rank the sum of x[i] over the ranks.
func (gr Group) ReduceScatter(x *Node) Pending { return gr.start(ReduceScatter, x, 0) }
