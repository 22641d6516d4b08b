package cpu

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// queryBlock is how many queries are scored at a time. Their scores have a row
// for each key and a column for each query, so a softmax runs down the columns
// and needs no sums across a vector.
const queryBlock = 32

// attention holds what the forward and the backward pass share.
type attention struct {
	*Device
	ir.Attention
	ir.AttentionInputs[tensor]
	width, group  int // of a head; the heads of queries that share one of keys
	queries, keys int
	before, after int // see ir.Attention.Reach

	scale, rate, gain kernel.Rows // one row each: the scores' factor, dropout's rate, and its factor
	future, past      kernel.Rows // squares, with -∞ where a key follows a query, and where it precedes one

	pairs                                   *pairScorer // nil unless scores come straight from bfloat16s
	perHead                                 []headTensor
	queryLines, keyLines                    []int // of a block's rows of a head
	scoreRows, queryRows, keyRows, adjacent []int
	headPanels                              []kernel.Panel
	queryPanels                             map[int][]kernel.Panel // by the size of the block
}

// A block is some queries of one head of one sequence, and room to work on them.
type block struct {
	sequence, head   int
	first, n         int // the queries
	firstKey, keys   int // the keys that any of them sees
	pack             []float32
	weighed          []float32   // the head's values or keys, packed
	scaled           kernel.Rows // the queries times the scale
	weights, dScores kernel.Rows
	kept             kernel.Rows // with dropout
	top, total       kernel.Rows // one row each
	fetch            fetchQueue
	heads            []float32 // see widened
}

func filled(n int, v float64) kernel.Rows {
	row := kernel.Rows{Data: make([]float32, n)}
	kernel.Fill(row.Data, float32(v))
	return row
}

func (d *Device) newAttention(op ir.Attention, inputs []tensor) *attention {
	a := &attention{Device: d, Attention: op, AttentionInputs: ir.SplitAttention(op, inputs)}
	q, k := a.Q.shape, a.K.shape
	a.width, a.group, a.queries, a.keys = q[2]/op.Heads, q[2]/k[2], q[1], k[1]
	a.before, a.after = op.Reach(a.keys)
	a.scale, a.rate, a.gain = filled(a.width, op.ScaleFor(a.width)), filled(queryBlock, op.Dropout.Rate), filled(queryBlock, 1/(1-op.Dropout.Rate))
	square := func() kernel.Rows {
		return kernel.Rows{Data: make([]float32, queryBlock*queryBlock), Stride: queryBlock}
	}
	a.future, a.past = square(), square()
	for key := range queryBlock {
		kernel.Fill(a.future.From(key, 0).Data[:key], float32(math.Inf(-1)))
		kernel.Fill(a.past.From(key, 0).Data[key+1:queryBlock], float32(math.Inf(-1)))
	}
	queryStride, keyStride, perWord := q[2], k[2], 1
	if isNarrow(a.Q) {
		queryStride, keyStride, perWord = a.width, a.width, 2
	}
	a.scoreRows, a.queryRows, a.keyRows = offsets(axis{a.keys, queryBlock}), offsets(axis{queryBlock, queryStride}), offsets(axis{a.keys, keyStride})
	a.adjacent, a.headPanels = offsets(axis{max(a.width, queryBlock), 1}), d.kernels.Panels(a.width)
	linesOf := func(dim int) []int {
		words := ceilDiv(a.width, perWord)
		return matrix{Rows: kernel.Rows{Stride: dim / perWord}}.lines(queryBlock, words, words)
	}
	a.queryLines, a.keyLines = linesOf(q[2]), linesOf(k[2])
	a.queryPanels = map[int][]kernel.Panel{queryBlock: d.kernels.Panels(queryBlock), a.queries % queryBlock: d.kernels.Panels(a.queries % queryBlock)}
	a.pairs = a.newPairScorer()
	return a
}

// eachBlock returns a job that calls do on each block, with its scores in weights and its keys' rows of weighed packed.
// One thread takes all the blocks of a run of heads, in order. A block goes by value, which keeps it off the heap.
func (a *attention) eachBlock(run int, weighed tensor, do func(b block)) []job {
	scores := queryBlock * a.keys
	scratch := panelScratch + queryBlock*(a.width+2) + 3*scores + packedSize(a.headPanels, a.keys) + a.headRoom()
	return []job{overItems(a.Q.shape[0]*a.Heads/run, run*a.queries*a.keys*4, scratch, func(from, to int, scratch []float32) {
		take := func(n, stride int) (r kernel.Rows) {
			r, scratch = kernel.Rows{Data: scratch[:n], Stride: stride}, scratch[n:]
			return r
		}
		b := block{
			pack: take(panelScratch, 0).Data, scaled: take(queryBlock*a.width, a.width),
			weighed: take(packedSize(a.headPanels, a.keys), 0).Data,
			top:     take(queryBlock, 0), total: take(queryBlock, 0),
			weights: take(scores, queryBlock), dScores: take(scores, queryBlock), kept: take(scores, queryBlock),
			heads: take(a.headRoom(), 0).Data,
		}
		for i := from * run; i < to*run; i++ {
			b.sequence, b.head = i/a.Heads, i%a.Heads
			a.convertHead(&b, false, run)
			packedKeys := 0
			for b.first = 0; b.first < a.queries; b.first += queryBlock {
				b.n = min(queryBlock, a.queries-b.first)
				a.scoreBlock(&b)
				if end := b.firstKey + b.keys; packedKeys < end {
					a.packKeys(&b, weighed, max(packedKeys, b.firstKey), end)
					packedKeys = end
				}
				do(b)
			}
			a.convertHead(&b, true, run)
		}
	})}
}

// packKeys packs the rows [from, to) of b's head of a tensor like the keys.
func (a *attention) packKeys(b *block, t tensor, from, to int) {
	rows := matrix{Rows: a.perKey(t, b)}
	for _, p := range a.headPanels {
		a.pack(b.weighed[p.From*a.keys+from*p.Stride:], rows, p, from-b.firstKey, to-b.firstKey)
	}
}

// fetchNextHead queues the rows that are level with b's queries, of the next head of each tensor.
func (a *attention) fetchNextHead(b *block) {
	b.fetch = fetchQueue{}
	sequence, head := b.sequence+(b.head+1)/a.Heads, (b.head+1)%a.Heads
	for _, t := range a.perHead {
		lines, column := a.queryLines, head*a.width
		if t.shape[2] != a.Q.shape[2] {
			lines, column = a.keyLines, head/a.group*a.width
		}
		if sequence < t.shape[0] && b.first < t.shape[1] {
			b.fetch.add(t.from((sequence*t.shape[1]+b.first)*t.shape[2]+column), lines[:len(lines)/queryBlock*b.n])
		}
	}
	b.fetch.spread((len(a.perHead) - 2) * (b.keys + b.n) / 2 / kernel.TileRows) // Each pass has two matmuls fewer than tensors.
}

// scoreBlock finds the keys that b's queries see, and sets weights to their scores.
func (a *attention) scoreBlock(b *block) {
	last := min(max(int(a.Lengths.data[b.sequence]), 1), a.keys) - 1
	own := b.first // the key at which the first query stands
	if a.HasOffsets {
		own += min(max(int(a.Offsets.data[b.sequence]), 0), a.keys)
	}
	b.firstKey = max(min(own, last)-a.before, 0)
	endKey := min(own+b.n-1+a.after, last) + 1
	if a.HasSpans {
		first, _ := a.span(b, min(own, last))
		_, end := a.span(b, min(own+b.n-1, last))
		b.firstKey, endKey = max(b.firstKey, first), min(endKey, end)
	}
	b.keys = endKey - b.firstKey
	a.fetchNextHead(b)
	if a.pairs == nil || a.Dy.data != nil { // The backward pass needs them again.
		a.kernels.MapRows(ir.Mul, b.n, a.width, b.scaled, a.perQuery(a.Q, b), a.scale)
	}
	if a.pairs != nil {
		a.scorePairs(b, b.weights, a.K, a.Q)
		a.update(b, ir.Mul, b.weights, a.pairs.scale)
	} else {
		a.score(b, b.weights, a.perKey(a.K, b), b.scaled)
	}
	if a.HasBias {
		a.kernels.Transpose(b.n, b.keys, b.dScores, a.perScore(a.Bias, b).From(0, b.firstKey))
		a.update(b, ir.Add, b.weights, b.dScores)
	}
	// mask adds a square whose first row belongs to the key corner, to the keys in [from, to).
	mask := func(square kernel.Rows, corner, from, to int) {
		if from < to {
			scores := b.weights.From(from-b.firstKey, 0)
			a.kernels.MapRows(ir.Add, to-from, b.n, scores, scores, square.From(from-corner, 0))
		}
	}
	mask(a.future, own+a.after, own+a.after, b.firstKey+b.keys)
	mask(a.past, own-a.before, b.firstKey, min(own+b.n-1, last)-a.before)
	if a.HasSpans {
		a.hideOtherSpans(b, own, last)
	}
}

// span returns the keys of the example to which a key of b's sequence belongs. They always include that key.
func (a *attention) span(b *block, key int) (first, end int) {
	pair := a.Spans.data[2*(b.sequence*a.keys+key):]
	return min(int(pair[0]), key), max(int(pair[1]), key+1)
}

// hideOtherSpans masks the keys outside each query's example. The first query stands at own, and none after last.
func (a *attention) hideOtherSpans(b *block, own, last int) {
	hidden := float32(math.Inf(-1))
	for from, to := 0, 0; from < b.n; from = to { // the queries of one example
		first, end := a.span(b, min(own+from, last))
		if to = min(end-own, b.n); end > last {
			to = b.n
		}
		for key := range b.keys {
			if b.firstKey+key < first || b.firstKey+key >= end {
				kernel.Fill(b.weights.From(key, 0).Data[from:to], hidden)
			}
		}
	}
}

// perQuery returns b's rows of a tensor like the queries.
func (a *attention) perQuery(t tensor, b *block) kernel.Rows {
	if isNarrow(t) {
		return a.widened(t, b).From(b.first, 0)
	}
	return t.matrix().From(b.sequence*a.queries+b.first, b.head*a.width)
}

// perKey returns b's rows of a tensor like the keys.
func (a *attention) perKey(t tensor, b *block) kernel.Rows {
	return a.allKeys(t, b).From(b.firstKey, 0)
}

// allKeys is perKey for the keys that b does not see too.
func (a *attention) allKeys(t tensor, b *block) kernel.Rows {
	if isNarrow(t) {
		return a.widened(t, b)
	}
	return t.matrix().From(b.sequence*a.keys, b.head/a.group*a.width)
}

// perScore returns b's rows of a tensor [B Heads Tq Tk], of which the first two sizes may be 1.
func (a *attention) perScore(t tensor, b *block) kernel.Rows {
	head := b.sequence%t.shape[0]*t.shape[1] + b.head%t.shape[1]
	return t.matrix().From(head*a.queries+b.first, 0)
}

// logTotals returns b's part of the side result.
func (a *attention) logTotals(t tensor, b *block) kernel.Rows {
	return kernel.Rows{Data: t.data[(b.sequence*a.Heads+b.head)*a.queries+b.first:]}
}

// score sets scores [keys n] = perKey [keys width] · perQuery [n width]ᵀ.
func (a *attention) score(b *block, scores, perKey, perQuery kernel.Rows) {
	c := kernel.Scattered{Data: scores.Data, Rows: a.scoreRows[:b.keys]}
	left := kernel.Indexed{Data: perKey.Data, Rows: a.keyRows[:b.keys], Cols: a.adjacent[:a.width]}
	for _, p := range a.queryPanels[b.n] {
		a.multiplyFetching(c, left, matrix{perQuery, true}, p, kernel.Finish{}, b.pack, &b.fetch)
	}
}

// toQueries sets perQuery [n width] = scoresᵀ · weighed.
func (a *attention) toQueries(b *block, perQuery, scores kernel.Rows) {
	c := kernel.Scattered{Data: perQuery.Data, Rows: a.queryRows[:b.n]}
	left := kernel.Indexed{Data: scores.Data, Rows: a.adjacent[:b.n], Cols: a.scoreRows[:b.keys]}
	for _, p := range a.headPanels {
		a.multiplyPackedFetching(c, left, b.weighed[p.From*a.keys+b.firstKey*p.Stride:], p, kernel.Finish{}, &b.fetch)
	}
}

// toKeys adds scores · perQuery to perKey [keys width].
func (a *attention) toKeys(b *block, perKey, scores, perQuery kernel.Rows) {
	c := kernel.Scattered{Data: perKey.Data, Rows: a.keyRows[:b.keys]}
	left := kernel.Indexed{Data: scores.Data, Rows: a.scoreRows[:b.keys], Cols: a.adjacent[:b.n]}
	for _, p := range a.headPanels {
		a.multiplyFetching(c, left, matrix{Rows: perQuery}, p, kernel.Finish{Accumulate: true}, b.pack, &b.fetch)
	}
}

// update sets scores = f(scores, other).
func (a *attention) update(b *block, f ir.Func, scores, other kernel.Rows) {
	a.kernels.MapRows(f, b.keys, b.n, scores, scores, other)
}

// dropped returns b's weights after dropout.
func (a *attention) dropped(b *block) kernel.Rows {
	if a.Dropout.Rate == 0 {
		return b.weights
	}
	step := uint64(a.StepHigh.data[0])*ir.MaxID + uint64(a.StepLow.data[0])
	stream := ir.MixKey(ir.MixKey(a.Dropout.Key, step), uint64(a.Dropout.First+b.sequence))
	for key := range b.keys {
		a.kernels.UniformFrom(b.kept.From(key, 0).Data[:b.n], stream, (b.head*a.keys+b.firstKey+key)*a.queries+b.first)
	}
	a.update(b, ir.Sub, b.kept, a.rate)
	a.update(b, ir.Gate, b.kept, a.gain)
	a.update(b, ir.Mul, b.kept, b.weights)
	return b.kept
}

// atLeast raises the elements of x that are below a bound. A NaN stays.
func atLeast(x []float32, bound float32) {
	for i, v := range x {
		x[i] = max(v, bound)
	}
}

func (d *Device) attention(op ir.Attention, in, out []tensor) []job {
	a := d.newAttention(op, in)
	a.perHead = []headTensor{{tensor: a.Q, onlyScored: true}, {tensor: a.K, ofKeys: true, onlyScored: true}, {tensor: a.V, ofKeys: true}, {tensor: out[0], result: true}}
	return a.eachBlock(1, a.V, func(whole block) {
		b := &whole
		top, total := b.top.Data[:b.n], b.total.Data[:b.n]
		d.foldRows(ir.Max, top, b.weights, b.keys)
		if a.HasBias { // It may hide every key.
			atLeast(top, -math.MaxFloat32)
		}
		clear(total)
		d.kernels.ExpTotal(b.keys, b.n, b.weights, b.weights, top, total)
		if a.HasBias {
			atLeast(total, 1)
		}
		logTotals := a.logTotals(out[1], b).Data[:b.n]
		d.kernels.Map(ir.Log, logTotals, total)
		d.kernels.Map(ir.Add, logTotals, logTotals, top)

		kernel.Fill(top, 1)
		d.kernels.Map(ir.Div, total, top, total)
		a.update(b, ir.Mul, b.weights, b.total)
		a.toQueries(b, a.perQuery(out[0], b), a.dropped(b))
	})
}

func (d *Device) attentionGrad(op ir.AttentionGrad, in, out []tensor) []job {
	a := d.newAttention(ir.Attention(op), in)
	zeros := filled(a.width, 0)
	a.perHead = []headTensor{
		{tensor: a.Q}, {tensor: a.K, ofKeys: true}, {tensor: a.V, ofKeys: true, onlyScored: true}, {tensor: a.Dy},
		{tensor: out[0], result: true}, {tensor: out[1], ofKeys: true, result: true}, {tensor: out[2], ofKeys: true, result: true},
	}
	return a.eachBlock(a.group, a.K, func(whole block) {
		b := &whole
		dy, dq, dk, dv := a.perQuery(a.Dy, b), a.perQuery(out[0], b), a.perKey(out[1], b), a.perKey(out[2], b)
		if b.first == 0 && b.head%a.group == 0 {
			for _, t := range out[1:3] {
				d.kernels.MapRows(ir.Copy, a.keys, a.width, a.allKeys(t, b), zeros)
			}
		}
		total := b.total.Data[:b.n]
		d.kernels.ExpTotal(b.keys, b.n, b.weights, b.weights, a.logTotals(a.LogTotals, b).Data, total)
		kept := a.dropped(b)
		a.toKeys(b, dv, kept, dy)

		// Through the softmax: dScores = w·dw - w·Σ(w·dw).
		if a.pairs != nil {
			a.scorePairs(b, b.dScores, a.V, a.Dy)
		} else {
			a.score(b, b.dScores, a.perKey(a.V, b), dy)
		}
		clear(total)
		d.kernels.MulTotal(b.keys, b.n, b.dScores, b.dScores, kept, total)
		d.kernels.SubProduct(b.keys, b.n, b.dScores, b.dScores, b.weights, total)
		if a.HasBias {
			dBias := a.perScore(out[3], b)
			clear(dBias.Data[:b.n*a.keys])
			d.kernels.Transpose(b.keys, b.n, dBias.From(0, b.firstKey), b.dScores)
		}

		a.toKeys(b, dk, b.dScores, b.scaled)
		a.toQueries(b, dq, b.dScores)
		d.kernels.MapRows(ir.Mul, b.n, a.width, dq, dq, a.scale)
	})
}
