package kernel

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

// A Cost is what a card does in one run of a plan.
type Cost struct {
	// Launches counts kernels, and calls of cuBLAS and of NCCL.
	Launches int64
	// TrafficBytes supposes that each of those moves each of its operands once. So what
	// it reads twice is in the cache, and nothing is there from the one before.
	TrafficBytes int64
}

// Count lowers a plan at made-up addresses, as a device would that has the settings of like.
func Count(p *plan.Plan, like Launch) (cost Cost, _ error) {
	const apart = 1 << 44 // more than any tensor takes
	const halted, scratch, arena = 1 * apart, 2 * apart, 3 * apart
	variables := map[*ir.Variable]Pointer{}
	for i, v := range p.Variables {
		variables[v] = Pointer(4+i) * apart
	}
	place := func(operands []plan.Operand) (tensors []Tensor) {
		for _, o := range operands {
			at, isVariable := variables[o.Variable]
			if !isVariable {
				at = Pointer(arena).Plus(o.Offset)
			}
			tensors = append(tensors, Tensor{Shape: o.Shape, At: at, DType: o.DType})
		}
		return tensors
	}
	l := like
	l.Halted, l.Scratch = halted, scratch
	for _, planned := range p.Launches {
		l.Op, l.In, l.Out, l.Updates = planned.Op, place(planned.In), place(planned.Out), planned.Updates()
		w, err := Lower(l)
		if err != nil {
			return Cost{}, err
		}
		cost.add(w.Commands, slices.Concat(l.In, l.Out, []Tensor{{Shape: ir.Shape{w.Scratch}, At: scratch}}))
	}
	var scalars []Pointer
	for _, t := range place(p.Outputs) {
		if t.Shape.Size() == 1 {
			scalars = append(scalars, t.At)
		}
	}
	cost.add(Report(scalars, scratch), nil)
	return cost, nil
}

// add counts the commands of one launch, which work within the given tensors. Where a command has
// only an address, it is taken to use all from there to the next address in use, or to the tensor's end.
func (c *Cost) add(commands []Command, tensors []Tensor) {
	var all []extent
	for _, command := range commands {
		switch command := command.(type) {
		case Call:
			all = append(all, command.touched...)
		case Gemm:
			all = append(all, command.touched()...)
		case Start:
			all = append(all, extent{at: command.Send}, extent{at: command.Receive})
		default:
			continue
		}
		c.Launches++
	}
	starts := make([]Pointer, len(all))
	for i, e := range all {
		starts[i] = e.at
	}
	slices.Sort(starts)
	for _, e := range all {
		if e.bytes > 0 {
			c.TrafficBytes += e.bytes
			continue
		}
		end := e.at
		for _, t := range tensors {
			if t.At <= e.at {
				end = max(end, t.At+Pointer(t.DType.Bytes(t.Shape)))
			}
		}
		if next, _ := slices.BinarySearch(starts, e.at+1); next < len(starts) {
			end = min(end, starts[next])
		}
		c.TrafficBytes += int64(end - e.at)
	}
}

// An extent is memory that a command reads or writes.
type extent struct {
	at    Pointer
	bytes int64 // 0 if only the address is known
}

// touch notes an argument, if that is memory.
func (c *Call) touch(a arg) {
	switch a := a.(type) {
	case Tensor:
		c.touched = append(c.touched, extent{a.At, a.DType.Bytes(a.Shape)})
	case Pointer:
		c.touched = append(c.touched, extent{at: a})
	}
}

func (g Gemm) touched() []extent {
	operands := ir.F32
	if g.Bfloat16 {
		operands = ir.BF16
	}
	matrix := func(at Pointer, t ir.DType, rows, cols int) extent {
		return extent{at, t.Bytes(ir.Shape{max(g.Batch, 1), rows, cols})}
	}
	result := matrix(g.C, g.Result, g.M, g.N)
	all := []extent{matrix(g.A, operands, g.M, g.K), matrix(g.B, operands, g.K, g.N), result}
	if g.Accumulate {
		all = append(all, result)
	}
	if g.Bias != 0 {
		all = append(all, matrix(g.Bias, g.Result, g.M, 1))
	}
	return all
}
