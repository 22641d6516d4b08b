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
	q, k, lengths tensor
	width         int       // of a head
	scale, future []float32 // a row of 1/√width; -∞ where a key follows a query

	scoreRows, tokenRows, adjacent []int
	headPanels                     []kernel.Panel
	queryPanels                    map[int][]kernel.Panel // by the size of the block
}

// A block is some queries of one head of one sequence, and room to work on them.
type block struct {
	sequence, head   int
	first, n, keys   int // the queries, and how many keys any of them sees
	pack             []float32
	scaled           kernel.Rows // the queries times the scale
	weights, dScores kernel.Rows
	top, total       kernel.Rows // one row each
}

func (d *Device) newAttention(op ir.Attention, in []tensor) *attention {
	queries, keys, dim := in[0].shape[1], in[1].shape[1], in[0].shape[2]
	a := &attention{Device: d, Attention: op, q: in[0], k: in[1], lengths: in[3], width: dim / op.Heads}
	a.scale, a.future = make([]float32, a.width), make([]float32, queryBlock*queryBlock)
	kernel.Fill(a.scale, float32(1/math.Sqrt(float64(a.width))))
	for key := range queryBlock {
		kernel.Fill(a.future[key*queryBlock:][:key], float32(math.Inf(-1)))
	}
	a.scoreRows, a.tokenRows = offsets(axis{keys, queryBlock}), offsets(axis{max(keys, queries), dim})
	a.adjacent, a.headPanels = offsets(axis{max(a.width, queryBlock), 1}), d.kernels.Panels(a.width)
	a.queryPanels = map[int][]kernel.Panel{queryBlock: d.kernels.Panels(queryBlock), queries % queryBlock: d.kernels.Panels(queries % queryBlock)}
	return a
}

// eachBlock returns a job that calls do on the blocks of each head in order,
// with their scores in weights.
func (a *attention) eachBlock(do func(b block)) []job {
	queries, keys := a.q.shape[1], a.k.shape[1]
	scratch := panelScratch + queryBlock*(a.width+2*keys+2)
	return []job{overItems(a.q.shape[0]*a.Heads, queries*keys*4, scratch, func(from, to int, scratch []float32) {
		take := func(n, stride int) (r kernel.Rows) {
			r, scratch = kernel.Rows{Data: scratch[:n], Stride: stride}, scratch[n:]
			return r
		}
		b := block{
			pack: take(panelScratch, 0).Data, scaled: take(queryBlock*a.width, a.width),
			weights: take(queryBlock*keys, queryBlock), dScores: take(queryBlock*keys, queryBlock),
			top: take(queryBlock, 0), total: take(queryBlock, 0),
		}
		for i := from; i < to; i++ {
			b.sequence, b.head = i/a.Heads, i%a.Heads
			for b.first = 0; b.first < queries; b.first += queryBlock {
				b.n, b.keys = min(queryBlock, queries-b.first), min(max(int(a.lengths.data[b.sequence]), 1), keys)
				if a.Causal {
					b.keys = min(b.keys, b.first+b.n)
				}
				a.kernels.MapRows(ir.Mul, b.n, a.width, b.scaled, a.head(a.q, b).From(b.first, 0), kernel.Rows{Data: a.scale})
				a.score(b, b.weights, a.head(a.k, b), b.scaled)
				if a.Causal && b.keys > b.first {
					diagonal := b.weights.From(b.first, 0)
					a.kernels.MapRows(ir.Add, b.keys-b.first, b.n, diagonal, diagonal, kernel.Rows{Data: a.future, Stride: queryBlock})
				}
				do(b)
			}
		}
	})}
}

// head returns b's sequence and head within a tensor [B T D].
func (a *attention) head(t tensor, b block) kernel.Rows {
	return t.matrix().From(b.sequence*t.shape[1], b.head*a.width)
}

// logTotals returns b's part of the side result.
func (a *attention) logTotals(t tensor, b block) kernel.Rows {
	return kernel.Rows{Data: t.data[(b.sequence*a.Heads+b.head)*a.q.shape[1]+b.first:]}
}

// score sets scores [keys n] = perKey [keys width] · perQuery [n width]ᵀ.
func (a *attention) score(b block, scores, perKey, perQuery kernel.Rows) {
	c := kernel.Scattered{Data: scores.Data, Rows: a.scoreRows[:b.keys]}
	left := kernel.Indexed{Data: perKey.Data, Rows: a.tokenRows[:b.keys], Cols: a.adjacent[:a.width]}
	for _, p := range a.queryPanels[b.n] {
		a.multiply(c, left, matrix{perQuery, true}, p, kernel.Finish{}, b.pack)
	}
}

// toQueries sets perQuery [n width] = scoresᵀ · perKey.
func (a *attention) toQueries(b block, perQuery, scores, perKey kernel.Rows) {
	c := kernel.Scattered{Data: perQuery.Data, Rows: a.tokenRows[:b.n]}
	left := kernel.Indexed{Data: scores.Data, Rows: a.adjacent[:b.n], Cols: a.scoreRows[:b.keys]}
	for _, p := range a.headPanels {
		a.multiply(c, left, matrix{Rows: perKey}, p, kernel.Finish{}, b.pack)
	}
}

// toKeys adds scores · perQuery to perKey [keys width].
func (a *attention) toKeys(b block, perKey, scores, perQuery kernel.Rows) {
	c := kernel.Scattered{Data: perKey.Data, Rows: a.tokenRows[:b.keys]}
	left := kernel.Indexed{Data: scores.Data, Rows: a.scoreRows[:b.keys], Cols: a.adjacent[:b.n]}
	for _, p := range a.headPanels {
		a.multiply(c, left, matrix{Rows: perQuery}, p, kernel.Finish{Accumulate: true}, b.pack)
	}
}

// update sets scores = f(scores, other).
func (a *attention) update(b block, f ir.Func, scores, other kernel.Rows) {
	a.kernels.MapRows(f, b.keys, b.n, scores, scores, other)
}

func (d *Device) attention(op ir.Attention, in, out []tensor) []job {
	a := d.newAttention(op, in)
	return a.eachBlock(func(b block) {
		top, total := b.top.Data[:b.n], b.total.Data[:b.n]
		d.foldRows(ir.Max, top, b.weights, b.keys)
		a.update(b, ir.Sub, b.weights, b.top)
		a.update(b, ir.Exp, b.weights, kernel.Rows{})
		d.foldRows(ir.Add, total, b.weights, b.keys)
		logTotals := a.logTotals(out[1], b).Data[:b.n]
		d.kernels.Map(ir.Log, logTotals, total)
		d.kernels.Map(ir.Add, logTotals, logTotals, top)

		kernel.Fill(top, 1)
		d.kernels.Map(ir.Div, total, top, total)
		a.update(b, ir.Mul, b.weights, b.total)
		a.toQueries(b, a.head(out[0], b).From(b.first, 0), b.weights, a.head(in[2], b))
	})
}

func (d *Device) attentionGrad(op ir.AttentionGrad, in, out []tensor) []job {
	a := d.newAttention(ir.Attention(op), in)
	return a.eachBlock(func(b block) {
		dy, dq := a.head(in[5], b).From(b.first, 0), a.head(out[0], b).From(b.first, 0)
		dk, dv := a.head(out[1], b), a.head(out[2], b)
		for key := 0; b.first == 0 && key < a.k.shape[1]; key++ {
			clear(dk.From(key, 0).Data[:a.width])
			clear(dv.From(key, 0).Data[:a.width])
		}
		a.update(b, ir.Sub, b.weights, a.logTotals(in[4], b))
		a.update(b, ir.Exp, b.weights, kernel.Rows{})
		a.toKeys(b, dv, b.weights, dy)

		// Through the softmax: dScores = w·dw - w·Σ(w·dw).
		a.score(b, b.dScores, a.head(in[2], b), dy)
		a.update(b, ir.Mul, b.dScores, b.weights)
		d.foldRows(ir.Add, b.total.Data[:b.n], b.dScores, b.keys)
		a.update(b, ir.Mul, b.weights, b.total)
		a.update(b, ir.Sub, b.dScores, b.weights)

		a.toKeys(b, dk, b.dScores, b.scaled)
		a.toQueries(b, dq, b.dScores, a.head(a.k, b))
		d.kernels.MapRows(ir.Mul, b.n, a.width, dq, dq, kernel.Rows{Data: a.scale})
	})
}
