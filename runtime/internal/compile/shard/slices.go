package shard

import (
	"cmp"
	"slices"

	"github.com/lingo/lingo/runtime/internal/cluster"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Take copies a rank's slice out of the whole.
func Take(sharding *cluster.Sharding, rank int, slice, whole []float32) {
	eachRow(sharding, rank, func(from, at, n int) { copy(slice[from:from+n], whole[at:]) })
}

// Put copies a rank's slice into the whole.
func Put(sharding *cluster.Sharding, rank int, slice, whole []float32) {
	eachRow(sharding, rank, func(from, at, n int) { copy(whole[at:], slice[from:from+n]) })
}

// eachRow visits the rows of a rank's slice: where each begins in the slice and in the whole, and its length.
func eachRow(sharding *cluster.Sharding, rank int, visit func(from, at, n int)) {
	offset, shape := sharding.Offset(rank), ir.Shape(sharding.Shape)
	for from := 0; from < shape.Size(); from += shape.Last() {
		at, stride, rest := 0, 1, from
		for axis, size := range slices.Backward(shape) {
			at += (offset[axis] + rest%size) * stride
			stride, rest = stride*sharding.Whole[axis], rest/size
		}
		visit(from, at, shape.Last())
	}
}

// sliceOf returns the variable that is a rank's slice of v. It starts with the values that it has in one process.
func sliceOf(v *ir.Variable, sharding *cluster.Sharding, rank int) *ir.Variable {
	slice := *v
	slice.Shape = sharding.Shape
	if v.Init != nil {
		slice.Init = func(values []float32) {
			whole := make([]float32, v.Shape.Size())
			v.Init(whole)
			Take(sharding, rank, values, whole)
		}
	}
	return &slice
}

// A stacking turns a whole tensor into the stack of a group's slices, and back.
type stacking struct {
	group ir.Group
	whole ir.Shape
	split ir.Shape // each axis as two: which slice, and where within it
	order []int    // of the axes of split in the stack
	stack ir.Shape
}

func newStacking(sharding *cluster.Sharding, rank int) stacking {
	ranks := sharding.Group(rank)
	st := stacking{
		group: ir.Group{Ranks: slices.Sorted(slices.Values(ranks)), Self: rank},
		whole: sharding.Whole,
		stack: slices.Concat([]int{len(ranks)}, sharding.Shape),
	}
	var within []int
	apart := map[int]int{} // by axis of split: how far apart the ranks of neighbouring slices are
	for axis, parts := range sharding.Parts {
		if parts > 1 {
			apart[len(st.split)] = ranks[ir.Shape(sharding.Parts[axis+1:]).Size()] - ranks[0]
			st.order, st.split = append(st.order, len(st.split)), append(st.split, parts)
		}
		within, st.split = append(within, len(st.split)), append(st.split, sharding.Shape[axis])
	}
	slices.SortFunc(st.order, func(a, b int) int { return cmp.Compare(apart[b], apart[a]) })
	st.order = append(st.order, within...)
	return st
}

// scatter starts to sum whole tensors over the group, for each rank to get its slice.
func (st stacking) scatter(whole *ir.Node) ir.Pending {
	return st.group.ReduceScatter(whole.Reshape(st.split).Transpose(st.order...).Reshape(st.stack))
}

// gather returns, in float32, the whole of which each rank of the group has a slice.
func (st stacking) gather(slice *ir.Node) *ir.Node {
	shape, back := make(ir.Shape, len(st.order)), make([]int, len(st.order))
	for i, axis := range st.order {
		shape[i], back[axis] = st.split[axis], i
	}
	if slice.Shape.Size()%2 == 1 { // Ranks exchange whole words.
		slice = slice.Cast(ir.F32)
	}
	return st.group.AllGather(slice).Wait().Cast(ir.F32).Reshape(shape).Transpose(back...).Reshape(st.whole)
}
