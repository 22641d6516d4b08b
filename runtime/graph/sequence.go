package graph

import (
	"fmt"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A Sequence describes a batch of token sequences [B T], padded on the right.
type Sequence struct {
	// Tokens are the ids.
	Tokens Tensor
	// Vocabulary is the number that the ids are below.
	Vocabulary int
	// Lengths [B] counts each row's real positions.
	Lengths Tensor
	// Continues [B] is 1 for a row that goes on from the batch before, and
	// otherwise 0. It is nil if no row ever does.
	Continues *Tensor
	// Decoding is nil unless text is being generated, one token at a time.
	Decoding *Decoding
}

// Decoding says where the one token of a batch stands.
type Decoding struct {
	Position Tensor // a vector of one, counting from 0
	Context  int    // the number that Position stays below
}

// Positions returns the position of each time of a sequence x [B T …], as [T].
func (q *Sequence) Positions(x Tensor) Tensor {
	if q.Decoding != nil {
		return q.Decoding.Position
	}
	return x.Iota(x.Dim(1))
}

// Mask returns 1 at the real positions of a sequence x [B T …] and 0 at its padding, as [B T].
func (q *Sequence) Mask(x Tensor) Tensor {
	return q.Lengths.Reshape(x.Dim(0), 1).Greater(x.Iota(x.Dim(1)))
}

// Carried returns a variable, zero at first, that passes a value from one batch
// to the next by way of Update. In training it is checkpointed. Evaluation and
// decoding have their own, which are not.
func (s *Scope) Carried(name string, shape ...int) Tensor {
	if s.training {
		return s.variable(name, shape, ir.Variable{Role: ir.RoleCarried})
	}
	return s.variable(fmt.Sprint(name, shape), shape, ir.Variable{Role: ir.RoleCarried, Transient: true})
}

// Iota returns the vector 0, 1, …, n-1, in x's graph.
func (x Tensor) Iota(n int) Tensor { return wrap(x.node().Graph().Add(ir.Iota{N: n})) }

// Zeros returns a tensor of zeros, in x's graph.
func (x Tensor) Zeros(shape ...int) Tensor { return x.Const(0).BroadcastTo(shape...) }

// Gather returns the rows [… D] of the table x [V D] that ids [...] name.
func (x Tensor) Gather(ids Tensor) Tensor { return apply(ir.Gather{}, x, ids) }

// LSTM runs a long short-term memory from the states h and c [B H].
// x [B T 4H] is the input's part of the input, forget, candidate and
// output gates, and w [H 4H] gives the recurrent part. It returns h at each time,
// and both states after the last.
func (x Tensor) LSTM(w, h, c Tensor) (y, lastH, lastC Tensor) {
	y = apply(ir.LSTM{Precision: x.precision()}, x, w, h, c)
	return y, wrap(y.node().Side(ir.LSTMLastH)), wrap(y.node().Side(ir.LSTMLastC))
}

// Attention is the options of scaled dot-product attention.
type Attention struct {
	Heads  int
	Causal bool // query i sees the keys up to i
}

// Apply attends with queries [B Tq D] to the first lengths [B] of keys and values [B Tk D].
func (a Attention) Apply(queries, keys, values, lengths Tensor) Tensor {
	return apply(ir.Attention(a), queries, keys, values, lengths)
}

// Rotary turns each head of x [B T D] by positions [T]. Element i of a head's
// first half pairs with element i of its second.
func (x Tensor) Rotary(heads int, positions Tensor) Tensor {
	return apply(ir.Rotary{Heads: heads}, x, positions)
}
