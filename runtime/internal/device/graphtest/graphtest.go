// Package graphtest builds small graphs and runs them on the CPU, for the tests of the compiler's stages.
package graphtest

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cpu"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// A Graph has values for its inputs. The zero value is empty and ready to use.
type Graph struct {
	ir.Graph
	values [][]float32
}

// Given adds an input with those values.
func (g *Graph) Given(values []float32, shape ...int) *ir.Node {
	g.values = append(g.values, values)
	return g.Add(ir.Input{Feature: strconv.Itoa(len(g.values) - 1), Shape: shape})
}

// Random adds an input with seeded values in (-1, 1).
func (g *Graph) Random(shape ...int) *ir.Node {
	random, values := rand.New(rand.NewPCG(uint64(len(g.values)), 0)), make([]float32, ir.Shape(shape).Size())
	for i := range values {
		values[i] = 2*random.Float32() - 1
	}
	return g.Given(values, shape...)
}

// Eval returns the values of outputs.
func (g *Graph) Eval(t *testing.T, outputs ...*ir.Node) [][]float32 {
	t.Helper()
	return g.Run(t, plan.Compile(&g.Graph, outputs))
}

// Run runs a plan of g once, and returns its outputs.
func (g *Graph) Run(t *testing.T, p *plan.Plan) (outputs [][]float32) {
	t.Helper()
	session := device.NewSession(cpu.New(kernel.Supported()[0], 1))
	defer session.Close()
	program, err := session.Load(p)
	if err != nil {
		t.Fatal(err)
	}
	tensors, err := program.Run(ir.Progress{}, func(feature string) []float32 {
		i, _ := strconv.Atoi(feature)
		return g.values[i]
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, tensor := range tensors {
		outputs = append(outputs, slices.Clone(tensor.Buffer.Read()))
	}
	return outputs
}

// Expect compares tensors within an absolute tolerance.
func Expect(t *testing.T, got, want [][]float32, tolerance float64) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, tolerance)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
