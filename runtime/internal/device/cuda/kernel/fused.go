package kernel

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

// fused writes a kernel for op, in which a thread takes one pack of neighbouring
// elements through all the steps. Sizes and literals are parameters, so that
// launches that differ only in those share a kernel.
func fused(op *plan.Fused, l Launch) Call {
	k := fusedKernel{axes: collapse(op.Shape, l.In), pack: 1}
	if k.mayPack(l) {
		k.pack = 4
		k.axes[len(k.axes)-1].size /= k.pack
	}
	packs := op.Shape.Size() / k.pack
	k.writeIndex(packs)
	if l.Updates {
		k.line("if (*%s) return;", k.param("const int*", "halted", l.Halted))
	}
	k.writeCoordinates()
	k.writeSteps(op, l)
	return k.call(threads(packs))
}

// A fusedAxis is adjacent axes of a fused op, which every input treats alike.
type fusedAxis struct {
	size      int
	stretched []bool // by input
}

// collapse returns the fewest axes that describe how inputs stretch to a shape.
func collapse(shape ir.Shape, inputs []Tensor) []fusedAxis {
	var axes []fusedAxis
	for a, size := range shape {
		if size == 1 {
			continue
		}
		stretched := make([]bool, len(inputs))
		for i, in := range inputs {
			stretched[i] = in.Shape.Padded(len(shape))[a] == 1
		}
		if last := len(axes) - 1; last >= 0 && slices.Equal(axes[last].stretched, stretched) {
			axes[last].size *= size
		} else {
			axes = append(axes, fusedAxis{size, stretched})
		}
	}
	if axes == nil {
		return []fusedAxis{{1, make([]bool, len(inputs))}}
	}
	return axes
}

// A fusedKernel is a kernel being written, with the arguments of its call.
type fusedKernel struct {
	axes  []fusedAxis // the last counts packs
	pack  int         // elements
	index string      // the type that counts packs

	params []string
	args   []arg
	body   []string
}

// mayPack reports whether the launch can move four elements at a time.
func (k *fusedKernel) mayPack(l Launch) bool {
	last := k.axes[len(k.axes)-1]
	for i, in := range l.In {
		if !last.stretched[i] && !aligned(in) {
			return false
		}
	}
	return last.size%4 == 0 && aligned(l.Out...)
}

// param adds a parameter, and returns its name.
func (k *fusedKernel) param(cType, name string, value arg) string {
	k.params, k.args = append(k.params, cType+" "+name), append(k.args, value)
	return name
}

func (k *fusedKernel) line(format string, args ...any) {
	k.body = append(k.body, fmt.Sprintf(format, args...))
}

// writeIndex gives each of that many threads its i, and ends the others.
func (k *fusedKernel) writeIndex(packs int) {
	if k.index = "unsigned"; packs > math.MaxInt32 {
		k.index = "u64" // Slower to divide.
	}
	k.line("const %s i = (%[1]s)thread_index();", k.index)
	k.line("if (i >= %s) return;", k.param(k.index, "packs", i64(packs)))
}

// writeCoordinates splits i into c0, c1 and so on, along axes of sizes n0, n1 and so on.
func (k *fusedKernel) writeCoordinates() {
	rest := "i"
	for a := len(k.axes) - 1; a > 0; a-- {
		size := k.param(k.index, fmt.Sprint("n", a), i64(k.axes[a].size))
		k.line("[[maybe_unused]] const %s c%d = %s %% %s;", k.index, a, rest, size)
		rest += " / " + size
	}
	if len(k.axes) > 1 {
		k.line("[[maybe_unused]] const %s c0 = %s;", k.index, rest)
	}
}

// offset returns the expression for where this thread reads an input.
func (k *fusedKernel) offset(input int) string {
	offset, whole := "0", true
	for a, axis := range k.axes {
		switch {
		case axis.stretched[input]:
			whole = false
		case offset == "0":
			offset = fmt.Sprint("c", a)
		default:
			offset = fmt.Sprintf("(%s) * n%d + c%[2]d", offset, a)
		}
	}
	if whole {
		return "i"
	}
	return offset
}

// writeSteps loads all inputs before it stores a result, which may overwrite one.
func (k *fusedKernel) writeSteps(op *plan.Fused, l Launch) {
	values := make([]string, len(op.Steps)) // of element j of the pack
	var loop []string
	for s, step := range op.Steps {
		values[s] = fmt.Sprint("v", s)
		switch step.Kind {
		case plan.Literal:
			k.param("float", values[s], f32(step.Value))
		case plan.Load:
			in := k.param("const float*", fmt.Sprint("in", s), l.In[step.Input])
			if k.axes[len(k.axes)-1].stretched[step.Input] {
				k.line("const float v%d = %s[%s];", s, in, k.offset(step.Input))
			} else {
				k.line("const Pack<%d> v%d = load_pack<%[1]d>(%[3]s + %[1]d * (u64)(%[4]s));", k.pack, s, in, k.offset(step.Input))
				values[s] += ".at[j]"
			}
		case plan.Compute:
			args := make([]string, len(step.Args))
			for i, from := range step.Args {
				args[i] = values[from]
			}
			loop = append(loop, fmt.Sprintf("const float v%d = fn_%s(%s);", s, step.Func.Name(), strings.Join(args, ", ")))
		}
	}
	for r, s := range op.Results {
		k.line("Pack<%d> r%d;", k.pack, r)
		loop = append(loop, fmt.Sprintf("r%d.at[j] = %s;", r, values[s]))
	}
	k.line("#pragma unroll")
	k.line("for (int j = 0; j < %d; ++j) {\n    %s\n  }", k.pack, strings.Join(loop, "\n    "))
	for r, out := range l.Out {
		k.line("store_pack(%s + %d * (u64)i, r%d);", k.param("float*", fmt.Sprint("out", r), out), k.pack, r)
	}
}

func (k *fusedKernel) call(g geometry) Call {
	definition := fmt.Sprintf("(%s) {\n  %s\n}\n", strings.Join(k.params, ", "), strings.Join(k.body, "\n  "))
	hash := sha256.Sum256([]byte(definition))
	name := fmt.Sprintf("elementwise_%x", hash[:8])
	text := "#include \"elementwise.cuh\"\n\nextern \"C\" __global__ void __launch_bounds__(kBlock)\n    " + name + definition
	return Source{Name: "elementwise.cu", Text: text, Generated: true}.call(name, g, k.args...)
}
