package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// maxStripVectors is the widest strip of a sparse matmul, as in the kernel package.
const maxStripVectors = 14

func (g *generator) sparse() {
	g.compress()
	const sig = "(c, b *float32, shift int, values *float32, offsets *int32, n int)"
	for vectors := 1; vectors <= maxStripVectors; vectors++ {
		g.kernel(fmt.Sprint("combine", vectors), fmt.Sprintf("combines[%d]", vectors-1), signature{sig, sig}, func() { g.combine(vectors) })
	}
}

// combine is c += Σ values[i] · b[shift+offsets[i]:], with all of c in registers.
func (g *generator) combine(vectors int) {
	c, b, values, offsets := integer("c"), integer("b"), integer("values"), integer("offsets")
	build.LEAQ(element(b, integer("shift")), b)
	sums := make([]vec, vectors)
	for j := range sums {
		sums[j] = g.load(operand.Mem{Base: c, Disp: 4 * g.lanes * j}, nil)
	}
	at, row := zero(), build.GP64()
	countDown("term", integer("n"), func() {
		build.MOVLQSX(element(offsets, at), row)
		build.LEAQ(element(b, row), row)
		x := g.broadcast(element(values, at))
		for j, sum := range sums {
			build.VFMADD231PS(operand.Mem{Base: row, Disp: 4 * g.lanes * j}, x, sum)
		}
		build.INCQ(at)
	})
	for j, sum := range sums {
		g.store(sum, operand.Mem{Base: c, Disp: 4 * g.lanes * j}, nil)
	}
}

// compress emits the kernel that keeps the elements of x that are not zero, and their offsets.
func (g *generator) compress() {
	const sig = "(values *float32, offsets *int32, x []float32, xOffsets *int32) int"
	pick := g.picker()
	g.kernel("compress", "compress", signature{sig, sig}, func() {
		values, offsets, x, xOffsets := integer("values"), integer("offsets"), base("x"), integer("xOffsets")
		at, kept, none := zero(), zero(), g.constant(0)
		g.sweep(at, build.Load(build.Param("x").Len(), build.GP64()), func(m mask) {
			v := g.load(element(x, at), m)
			bits, toFront := pick(g.compare(v, notEqual, none))
			g.store(toFront(v), element(values, kept), nil)
			g.store(toFront(g.load(element(xOffsets, at), m)), element(offsets, kept), nil)
			build.POPCNTQ(bits, bits)
			build.ADDQ(bits, kept)
		})
		build.Store(kept, build.ReturnIndex(0))
	})
}

// picker returns a function that gives a mask's bits, and a way to move its lanes to the front.
func (g *generator) picker() func(mask) (reg.Register, func(vec) vec) {
	if g.hasMaskRegisters() {
		return func(m mask) (reg.Register, func(vec) vec) {
			bits := build.GP64()
			build.KMOVW(m, bits.As32())
			return bits, func(x vec) vec {
				v := g.vec()
				build.VCOMPRESSPS_Z(x, m, v)
				return v
			}
		}
	}
	// A word for each mask lists its lanes, four bits to each.
	words := make([]uint32, 1<<g.lanes)
	for bits := range words {
		for lane := g.lanes - 1; lane >= 0; lane-- {
			if bits>>lane&1 == 1 {
				words[bits] = words[bits]<<4 | uint32(lane)
			}
		}
	}
	lists, shifts := table("laneLists", words), table("laneShifts", []uint32{0, 4, 8, 12, 16, 20, 24, 28})
	return func(m mask) (reg.Register, func(vec) vec) {
		bits, start := build.GP64(), build.GP64()
		build.VMOVMSKPS(m, bits.As32())
		build.LEAQ(lists, start)
		lanes := g.op(build.VPSRLVD, g.broadcast(element(start, bits)), shifts)
		return bits, func(x vec) vec { return g.op(build.VPERMPS, lanes, x) }
	}
}
