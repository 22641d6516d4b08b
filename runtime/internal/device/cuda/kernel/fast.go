package kernel

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// tensorCoreCapability is the compute capability that brought mma.sync for bfloat16 and TF32, and cp.async.
const tensorCoreCapability = 80

// A Fast is a faster way to carry out some launches than their plain kernels. A device
// uses it only once it has matched them on the card, in its trials.
type Fast struct {
	Name       string // which messages and checkpoints know it by
	Capability int    // the least that it needs, such as 80 for compute capability 8.0
	Trials     func() []Trial
}

// A Trial is a small launch that reaches a fast kernel, if TF32 is allowed.
type Trial struct {
	Op  ir.Op
	In  []Operand
	Out []ir.DType // of the first results; the others are float32
	// Tolerance bounds an element's error, as a part of the largest magnitude in the plain result.
	Tolerance float64
}

// An Operand is an input of a trial. Those with no values are the plain results of the trial before, in order.
type Operand struct {
	Shape  ir.Shape
	DType  ir.DType
	Values []float32
}

// FastKernels returns every Fast that a lowering may ask for.
func FastKernels() []Fast { return slices.Concat(mmaAttentions(), mmaConvs(), []Fast{biasEpilogue}) }

// AllowAll is the Launch.Allows of a card on which every fast kernel works.
func AllowAll(Fast) bool { return true }

func (l Launch) uses(f Fast) bool { return l.Allows != nil && l.Allows(f) }

// Results returns the shapes and the types of the trial's results.
func (t Trial) Results() (results []Operand) {
	shapes := make([]ir.Shape, len(t.In))
	for i, o := range t.In {
		shapes[i] = o.Shape
	}
	for i, shape := range t.Op.Infer(shapes) {
		results = append(results, Operand{Shape: shape})
		if i < len(t.Out) {
			results[i].DType = t.Out[i]
		}
	}
	return results
}

// Commands returns what the trials do at made-up addresses, with the fast kernel or without.
func (f Fast) Commands(fast bool) (commands []Command) {
	var next Pointer
	place := func(operands ...Operand) (tensors []Tensor) {
		for _, o := range operands {
			next += 1 << 32
			tensors = append(tensors, Tensor{Shape: o.Shape, At: next, DType: o.DType})
		}
		return tensors
	}
	for _, t := range f.Trials() {
		commands = append(commands, lower(Launch{
			Op: t.Op, In: place(t.In...), Out: place(t.Results()...), Scratch: place(Operand{})[0].At,
			TF32: true, Allows: func(other Fast) bool { return fast && other.Name == f.Name },
		}).Commands...)
	}
	return commands
}

// Digest returns a short text that changes with the commands, or with any source that they run.
func Digest(commands []Command) string {
	hash, seen := sha256.New(), map[string]bool{}
	for _, command := range commands {
		fmt.Fprintf(hash, "%v\n", command)
		if c, ok := command.(Call); ok {
			writeIncluded(hash, c.Source, seen)
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

var includeLine = regexp.MustCompile(`(?m)^#include "(.+)"`)

// writeIncluded writes the headers that a source reaches, apart from those that have been seen.
func writeIncluded(w io.Writer, s Source, seen map[string]bool) {
	for _, match := range includeLine.FindAllStringSubmatch(s.Text, -1) {
		if name := match[1]; !seen[name] {
			seen[name] = true
			header := embedded(name)[0]
			fmt.Fprint(w, header.Text)
			writeIncluded(w, header, seen)
		}
	}
}

// operandOf returns an operand whose elements are drawn one after another.
func operandOf(t ir.DType, shape ir.Shape, draw func() float64) Operand {
	values := make([]float32, shape.Size())
	for i := range values {
		values[i] = float32(draw())
	}
	return Operand{shape, t, values}
}

func trialRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// chunkOf returns how many elements a tensor-core kernel copies at once: 16 bytes.
func chunkOf(t ir.DType) int { return [...]int{ir.F32: 4, ir.BF16: 8}[t] }

// multiplicandName returns what tensor cores take operands of that type as.
func multiplicandName(t ir.DType) string { return [...]string{ir.F32: "tf32", ir.BF16: "bfloat16"}[t] }
