package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/mmcloughlin/avo/gotypes"
)

var neonISA = isa{"neon", "NEON", 4, 4}

const vectorBytes = 16

type (
	// A gpr is a general register.
	gpr string
	// A vreg is a vector register: virtual until its kernel is complete, then real.
	vreg int
)

// Kernels take general registers from R0 up, but for R18, which macOS reserves.
// Those past R26 belong to Go.
const (
	platformRegister = 18
	generalRegisters = 25

	scratch gpr = "R25" // never live for more than a few instructions
	pool    gpr = "R26" // the address of the constants
)

// neon emits the arm64 kernels. It does the little of avo's job that they need,
// since avo knows only x86.
type neon struct {
	declarations
	text      bytes.Buffer
	constants [][4]uint32
	*function
}

// function is the kernel being emitted.
type function struct {
	*gotypes.Signature
	code     []instruction
	lives    []life // by vreg
	generals int
	usesPool bool
}

// An instruction can be written once the real registers for its operands are known.
type instruction struct {
	operands []vreg
	write    func(registers []vreg) string
}

// A life is the range of instructions over which a vreg holds a value.
type life struct{ first, last int }

func writeNEON() error {
	g := &neon{}
	g.text.WriteString(generatedHeader + "\n#include \"textflag.h\"\n")
	g.matmuls()
	g.channels()
	g.formulas().maps()
	g.formulas().round()
	g.formulas().packing()
	g.affine()
	g.formulas().folds()
	g.formulas().softmax()
	g.formulas().stencils()
	g.uniform()
	g.transpose()
	g.peak()

	g.text.WriteString("\n")
	for i, c := range g.constants {
		for half := range 2 {
			fmt.Fprintf(&g.text, "DATA constants<>+%d(SB)/8, $0x%08x%08x\n", vectorBytes*i+8*half, c[2*half+1], c[2*half])
		}
	}
	fmt.Fprintf(&g.text, "GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", vectorBytes*len(g.constants))
	if err := os.WriteFile(neonISA.name+"_arm64.s", g.text.Bytes(), 0o644); err != nil {
		return err
	}
	return g.write(neonISA, "arm64")
}

// kernel emits a function, and puts it in the given field of the Set.
func (g *neon) kernel(name, field string, sig signature, body func()) {
	name += neonISA.suffix
	layout, err := gotypes.ParseSignature("func" + sig.spelled) // the same on amd64 and arm64
	if err != nil {
		log.Fatal(err)
	}
	g.function = &function{Signature: layout}
	body()
	g.emit("RET")

	fmt.Fprintf(&g.text, "\n// func %s%s\nTEXT ·%[1]s(SB), NOSPLIT, $0-%[3]d\n", name, sig.declared, layout.Bytes())
	if g.usesPool {
		fmt.Fprintf(&g.text, "\tMOVD $constants<>(SB), %s\n", pool)
	}
	assigned := g.allocate(name)
	for _, in := range g.code {
		registers := make([]vreg, len(in.operands))
		for i, v := range in.operands {
			registers[i] = assigned[v]
		}
		fmt.Fprintln(&g.text, in.write(registers))
	}
	g.declare(name, field, sig)
}

// allocate gives each vreg the lowest real register that is free for all its life.
func (f *function) allocate(kernel string) []vreg {
	var freeFrom [32]int
	assigned := make([]vreg, len(f.lives))
	for v, life := range f.lives {
		r := slices.IndexFunc(freeFrom[:], func(from int) bool { return from <= life.first })
		if r < 0 {
			log.Fatalf("%s needs too many vector registers", kernel)
		}
		assigned[v], freeFrom[r] = vreg(r), life.last+1
	}
	return assigned
}

func (f *function) vec() vreg {
	f.lives = append(f.lives, life{len(f.code), len(f.code)})
	return vreg(len(f.lives) - 1)
}

func (f *function) general() gpr {
	if f.generals == platformRegister {
		f.generals++
	}
	if f.generals == generalRegisters {
		log.Fatal("a kernel needs too many general registers")
	}
	f.generals++
	return gpr(fmt.Sprint("R", f.generals-1))
}

func (f *function) append(operands []vreg, write func(registers []vreg) string) {
	for _, v := range operands {
		f.lives[v].last = len(f.code)
	}
	f.code = append(f.code, instruction{operands, write})
}

// emit adds an instruction that Go's assembler knows. It may name one vreg, as V%d or F%d.
func (f *function) emit(format string, args ...any) {
	var operands []vreg
	at := slices.IndexFunc(args, func(arg any) bool { _, ok := arg.(vreg); return ok })
	if at >= 0 {
		operands = []vreg{args[at].(vreg)}
	}
	f.append(operands, func(registers []vreg) string {
		if at >= 0 {
			args[at] = registers[0]
		}
		return "\t" + fmt.Sprintf(format, args...)
	})
}

func (f *function) label(name string) {
	f.append(nil, func([]vreg) string { return name + ":" })
}

// labelHere returns a name that no other place in the kernel has.
func (f *function) labelHere(name string) string { return fmt.Sprint(name, len(f.code)) }

// countDown repeats body until counter, which starts above zero, runs out.
func (f *function) countDown(label string, counter gpr, body func()) {
	start := len(f.code)
	f.label(label)
	body()
	f.emit("SUB $1, %s", counter)
	f.emit("CBNZ %s, %s", counter, label)
	// What the loop takes from before it must last for every round.
	for v, life := range f.lives {
		if life.first < start && life.last > start {
			f.lives[v].last = len(f.code)
		}
	}
}

// repeat is countDown for a counter that may be zero.
func (f *function) repeat(label string, counter gpr, body func()) {
	f.emit("CBZ %s, %sDone", counter, label)
	f.countDown(label, counter, body)
	f.label(label + "Done")
}

// param finds an argument, or a field within one.
func (f *function) param(name string, fields ...string) gotypes.Component {
	c := f.Params().Lookup(name)
	for _, field := range fields {
		c = c.Field(field)
	}
	return c
}

// integer loads an int or a pointer from among the arguments.
func (f *function) integer(c gotypes.Component) gpr {
	r := f.general()
	f.emit("MOVD %s, %s", address(c).Asm(), r)
	return r
}

// broadcast copies a 32-bit argument to every lane.
func (f *function) broadcast(c gotypes.Component) vreg {
	f.emit("MOVWU %s, %s", address(c).Asm(), scratch)
	v := f.vec()
	f.emit("VDUP %s, V%d.S4", scratch, v)
	return v
}
