package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// isa describes an instruction set. This file hides all that differs between those of x86.
type isa struct {
	name, suffix string
	lanes        int // floats in a vector
	panelVectors int // vectors across a tile of a matmul, as the registers allow
}

func (s isa) hasMaskRegisters() bool { return s.lanes == 16 }

type (
	vec = reg.VecVirtual
	// A mask picks lanes. It is a mask register, or a vector of all-ones lanes.
	// The nil mask picks all.
	mask = reg.Register
)

func (g *generator) vec() vec {
	g.pause()
	if g.lanes == 16 {
		return build.ZMM()
	}
	return build.YMM()
}

// bits returns a vector with the same 32 bits in each lane.
func (g *generator) bits(b uint32) vec {
	if _, ok := g.constants[b]; !ok {
		g.constants[b] = build.ConstData(fmt.Sprintf("x%08x", b), operand.U32(b))
	}
	return g.broadcast(g.constants[b])
}

func (g *generator) constant(v float64) vec { return g.bits(math.Float32bits(float32(v))) }

func (g *generator) broadcast(from operand.Op) vec {
	v := g.vec()
	build.VBROADCASTSS(from, v)
	return v
}

// table emits read-only words.
func table(name string, words []uint32) operand.Mem {
	mem := build.GLOBL(name, attr.RODATA|attr.NOPTR)
	for i, w := range words {
		build.DATA(4*i, operand.U32(w))
	}
	return mem
}

// firstLanes returns the mask of the first n lanes, for n up to a whole vector.
func (g *generator) firstLanes(n reg.Register) mask {
	r := build.GP64()
	if g.hasMaskRegisters() {
		k := build.K()
		build.MOVQ(operand.I32(-1), r)
		build.BZHIQ(n, r, r)
		build.KMOVW(r.As32(), k)
		return k
	}
	if g.maskTable == nil {
		words := make([]uint32, 2*g.lanes)
		for i := range g.lanes {
			words[i] = math.MaxUint32
		}
		mem := table("onesThenZeros", words)
		g.maskTable = &mem
	}
	middle := build.GP64()
	build.LEAQ(g.maskTable.Offset(4*g.lanes), middle)
	build.MOVQ(n, r)
	build.NEGQ(r)
	return g.load(element(middle, r), nil)
}

// load reads the lanes of m and zeroes the others.
func (g *generator) load(from operand.Mem, m mask) vec {
	v := g.vec()
	switch {
	case m == nil:
		build.VMOVUPS(from, v)
	case g.hasMaskRegisters():
		build.VMOVUPS_Z(from, m, v)
	default:
		build.VMASKMOVPS(from, m, v)
	}
	return v
}

// store writes the lanes of m. Without mask registers, those must be the first few, and not all.
func (g *generator) store(v vec, to operand.Mem, m mask) {
	switch {
	case m == nil:
		build.VMOVUPS(v, to)
	case g.hasMaskRegisters():
		build.VMOVUPS(v, m, to)
	default:
		g.storeInParts(v, to, m)
	}
}

// storeInParts stores fewer than 8 lanes as 4, 2 and 1 of them, since AMD takes
// a dozen cycles or more for VMASKMOVPS.
func (g *generator) storeInParts(v vec, to operand.Mem, m mask) {
	bits, at, rest := build.GP64(), build.GP64(), g.unary(build.VMOVAPS, v)
	build.VMOVMSKPS(m, bits.As32())
	build.LEAQ(to, at)
	g.stores++
	for _, n := range []int{4, 2, 1} {
		fewer := fmt.Sprintf("fewerThan%d_%d", n, g.stores)
		build.TESTB(operand.U8(1<<(n-1)), bits.As8())
		build.JZ(operand.LabelRef(fewer))
		switch n {
		case 4:
			build.VMOVUPS(rest.AsX(), operand.Mem{Base: at})
			build.VEXTRACTF128(operand.U8(1), rest, rest.AsX())
		case 2:
			build.VMOVLPS(rest.AsX(), operand.Mem{Base: at})
			build.VMOVHLPS(rest.AsX(), rest.AsX(), rest.AsX())
		case 1:
			build.VMOVSS(rest.AsX(), operand.Mem{Base: at})
		}
		if n > 1 {
			build.SHRQ(operand.U8(n), bits)
			build.ADDQ(operand.U8(4*n), at)
		}
		build.Label(fewer)
	}
}

// The predicates of VCMPPS. Only notEqual and unordered hold for NaN.
const (
	equal     = 0x00
	unordered = 0x03
	notEqual  = 0x04
	less      = 0x11
)

func (g *generator) compare(a vec, predicate uint8, b vec) mask {
	m := mask(g.vec())
	if g.hasMaskRegisters() {
		m = build.K()
	}
	build.VCMPPS(operand.U8(predicate), b, a, m)
	return m
}

// choose returns yes in the lanes of m, and no in the others.
func (g *generator) choose(m mask, yes, no vec) vec {
	v := g.vec()
	if g.hasMaskRegisters() {
		build.VBLENDMPS(yes, no, m, v)
	} else {
		build.VBLENDVPS(m, yes, no, v)
	}
	return v
}

// sweep runs body over n elements: by whole vectors from index i on, then once
// under a mask if any are left.
func (g *generator) sweep(i, n reg.Register, body func(m mask)) {
	whole, left := build.GP64(), build.GP64()
	build.MOVQ(n, whole)
	build.ANDQ(operand.I8(-g.lanes), whole)
	build.CMPQ(i, whole)
	build.JGE(operand.LabelRef("tail"))
	build.Label("vectors")
	body(nil)
	build.ADDQ(operand.U8(g.lanes), i)
	build.CMPQ(i, whole)
	build.JL(operand.LabelRef("vectors"))
	build.Label("tail")
	build.MOVQ(n, left)
	build.SUBQ(i, left)
	build.JZ(operand.LabelRef("swept"))
	body(g.firstLanes(left))
	build.Label("swept")
}
