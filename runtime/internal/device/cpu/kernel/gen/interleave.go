package main

import (
	"iter"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// interleaved is how many vectors an elementwise loop works on side by side.
// A formula is one long chain, and a core looks too little ahead to overlap two by itself.
const interleaved = 2

// sweepInterleaved is sweep for a body whose vectors are independent. The body
// gets a function that addresses its vector of an operand.
func (g *generator) sweepInterleaved(n reg.Register, body func(at func(operand reg.Register) operand.Mem, m mask)) {
	i, whole := zero(), build.GP64()
	vector := func(j int) func(reg.Register) operand.Mem {
		return func(start reg.Register) operand.Mem { return element(start, i).Offset(4 * g.lanes * j) }
	}
	build.MOVQ(n, whole)
	build.ANDQ(operand.I8(-interleaved*g.lanes), whole)
	build.JZ(operand.LabelRef("single"))
	build.Label("interleaved")
	g.inTurns(func(j int) { body(vector(j), nil) })
	build.ADDQ(operand.U8(interleaved*g.lanes), i)
	build.CMPQ(i, whole)
	build.JL(operand.LabelRef("interleaved"))
	build.Label("single")
	g.sweep(i, n, func(m mask) { body(vector(0), m) })
}

func (g *generator) pause() {
	if g.passTurn != nil {
		g.passTurn()
	}
}

// inTurns emits the copies of a body as coroutines, which pass the turn on at each pause.
func (g *generator) inTurns(body func(j int)) {
	var turns [interleaved]func() (struct{}, bool)
	for j := range turns {
		turns[j], _ = iter.Pull(func(yield func(struct{}) bool) {
			var pass func()
			pass = func() {
				yield(struct{}{})
				g.passTurn = pass
			}
			g.passTurn = pass
			body(j)
		})
	}
	for more := true; more; {
		for _, turn := range turns {
			_, more = turn()
		}
	}
	g.passTurn = nil
}
