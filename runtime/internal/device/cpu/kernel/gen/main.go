// Command gen writes the assembly kernels for one instruction set, and the Go
// file that declares them. The formulas are written once, against vectorOps.
// The loops around them are written once for x86, against isa, and once for NEON.
package main

import (
	"flag"
	"log"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	name := flag.String("isa", "", "avx512, avx2 or neon")
	flag.Parse()
	if *name == neonISA.name {
		if err := writeNEON(); err != nil {
			log.Fatal(err)
		}
		return
	}
	sets := map[string]isa{"avx512": {"avx512", "AVX512", 16, 4}, "avx2": {"avx2", "AVX2", 8, 2}}
	set, ok := sets[*name]
	if !ok {
		log.Fatalf("unknown instruction set %q", *name)
	}
	g := &generator{isa: set, constants: map[uint32]operand.Mem{}, vectors: map[uint32]operand.Mem{}}
	g.matmuls()
	g.channels()
	g.sparse()
	g.formulas().maps()
	g.affine()
	g.formulas().folds()
	g.formulas().softmax()
	g.formulas().stencils()
	g.uniform()
	g.transpose()
	g.fetch()
	g.peak()
	g.formulas().packing()
	g.packedTiles()
	g.heads()
	g.formulas().round()
	g.conversions()
	if g.name == "avx512" {
		g.pairs()
	}
	build.Generate()
	if err := encodeProxies(g.name + "_amd64.s"); err != nil {
		log.Fatal(err)
	}
	if err := g.write(g.isa, "amd64"); err != nil {
		log.Fatal(err)
	}
}

// A generator emits the kernels of one x86 instruction set.
type generator struct {
	isa
	declarations
	constants map[uint32]operand.Mem
	vectors   map[uint32]operand.Mem // constants in every lane
	maskTable *operand.Mem
	passTurn  func() // see inTurns
	stores    int    // under a mask, so far
}

// kernel emits a function, and puts it in the given field of the Set.
func (g *generator) kernel(name, field string, sig signature, body func()) {
	name += g.suffix
	build.TEXT(name, build.NOSPLIT, "func"+sig.spelled)
	body()
	build.VZEROUPPER()
	build.RET()
	g.declare(name, field, sig)
}

// base loads the address of a slice argument, or of a slice field in one.
func base(param string, fields ...string) reg.Register {
	c := build.Param(param)
	for _, f := range fields {
		c = c.Field(f)
	}
	return build.Load(c.Base(), build.GP64())
}

// address returns where an argument or a result is on the stack.
func address(c gotypes.Component) operand.Mem {
	basic, err := c.Resolve()
	if err != nil {
		log.Fatal(err)
	}
	return basic.Addr
}

// integer loads an int argument.
func integer(param string) reg.Register { return build.Load(build.Param(param), build.GP64()) }

// element addresses the float32 at an index.
func element(base, index reg.Register) operand.Mem {
	return operand.Mem{Base: base, Index: index, Scale: 4}
}

// countDown repeats body until counter, which starts above zero, runs out.
func countDown(label string, counter operand.Op, body func()) {
	build.Label(label)
	body()
	build.DECQ(counter)
	build.JNZ(operand.LabelRef(label))
}

func zero() reg.Register {
	r := build.GP64()
	build.XORQ(r, r)
	return r
}
