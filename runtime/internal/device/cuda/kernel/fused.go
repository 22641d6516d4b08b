package kernel

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

// maxFused is the most threads in a block of a generated kernel, as in cu/fused.cuh.
const maxFused = 512

// fused returns the work of op. Where it folds columns in several shares, a second kernel combines those.
func fused(op *plan.Fused, l Launch) Work {
	if op.Cols == 0 {
		return work(join(flatKernel(op, l))...)
	}
	t := newTile(op)
	if !op.Has(plan.ColumnFold) || t.shares() == 1 {
		return work(join(rowKernel(op, l, t))...)
	}
	var w Work
	partial := ir.Shape{t.shares(), op.Cols}
	first, second := l, Launch{Updates: l.Updates, Halted: l.Halted}
	first.Out = append([]Tensor(nil), l.Out...)
	combine := &plan.Fused{Shape: partial, Cols: op.Cols}
	for r, s := range op.Results {
		if step := op.Steps[s]; step.Kind == plan.ColumnFold {
			first.Out[r], w.Scratch = Tensor{Shape: partial, At: l.Scratch.Plus(w.Scratch)}, w.Scratch+partial.Size()
			step.Args = []int{len(combine.Steps)}
			combine.Steps = append(combine.Steps, plan.Step{Kind: plan.Load, Input: len(second.In)}, step)
			combine.Results = append(combine.Results, len(combine.Steps)-1)
			second.In, second.Out = append(second.In, first.Out[r]), append(second.Out, l.Out[r])
		}
	}
	w.Commands = append(join(rowKernel(op, first, t)), join(rowKernel(combine, second, t.ofShares()))...)
	return w
}

// multiTensor returns the work of many ops, in one launch for each kind of them, as far as a kernel's parameters reach.
func multiTensor(op *plan.MultiTensor, l Launch) Work {
	if op.Parts[0].Op == (ir.SumSquares{}) {
		return sumSquares(l.In, l.Out, l.Scratch)
	}
	kernels := make([]*generated, len(op.Parts))
	for i, part := range op.Parts {
		own := l
		own.In, own.Out = l.In[part.In.From:part.In.To], l.Out[part.Out.From:part.Out.To]
		kernels[i] = flatKernel(part.Op.(*plan.Fused), own)
	}
	return work(join(kernels...)...)
}

// A tile says how a block of threads covers the rows of an op that folds. All that
// bears on the order of a fold follows from the rows and the columns alone.
type tile struct {
	rows, cols   int
	pack, packs  int // a thread has so many packs of a row, of so many elements each
	width, depth int // threads along a row, and rows at a time
	shareRows    int // that a block goes through
}

func packFor(n int) int {
	if n%4 == 0 {
		return 4
	}
	return 1
}

func newTile(op *plan.Fused) tile {
	const maxShares, minTurns = 256, 4
	t := tile{rows: op.Shape.Size() / op.Cols, cols: op.Cols, pack: packFor(op.Cols), packs: 1, depth: 1}
	inRow := t.cols / t.pack
	runs := ceilDiv(inRow, maxFused)
	if t.width = ceilDiv(ceilDiv(inRow, runs), warpSize) * warpSize; inRow < warpSize {
		t.width = 1 << bits.Len(uint(inRow-1))
	}
	if runs == 1 {
		t.depth = maxFused / t.width
	}
	if op.Has(plan.RowFold) {
		t.packs = runs
	}
	if t.shareRows = t.depth; op.Has(plan.ColumnFold) {
		t.shareRows *= max(ceilDiv(t.rows, t.depth*max(min(maxShares, fullGrid/runs), 1)), minTurns)
	}
	return t
}

// ofShares returns the tile that folds t's shares. It is narrow, so that there are enough blocks.
func (t tile) ofShares() tile {
	width := min(t.width, warpSize/t.pack)
	return tile{rows: t.shares(), cols: t.cols, pack: t.pack, packs: 1, width: width, depth: maxFused / width, shareRows: t.shares()}
}

func (t tile) shares() int { return ceilDiv(t.rows, t.shareRows) }

// A fusedKernel is the kernel of a plan.Fused. A thread takes its packs of neighbouring elements
// through all the steps. Pack p starts at element at[p], and is there only if live[p].
type fusedKernel struct {
	generated
	op          *plan.Fused
	launch      Launch
	pack, packs int
	index       string            // the type that counts elements
	values      []string          // by step: the value, or that for element j
	offsets     map[string]string // by broadcast: the lambda that maps an element to its source
}

func newFusedKernel(op *plan.Fused, l Launch, pack, packs int) *fusedKernel {
	k := &fusedKernel{op: op, launch: l, pack: pack, packs: packs, index: indexFor(op.Shape.Size()), offsets: map[string]string{}}
	if l.Updates {
		k.line("if (*%s) return;", k.param("const int*", "halted", Tensor{At: l.Halted}))
	}
	return k
}

// flatKernel writes the kernel of an op without folds.
func flatKernel(op *plan.Fused, l Launch) *generated {
	size := op.Shape.Size()
	k := newFusedKernel(op, l, packFor(size), 1)
	k.threadForEach(size / k.pack)
	k.line("const %s at[] = {(%[1]s)i * %d};", k.index, k.pack)
	k.line("constexpr bool live[] = {true};")
	k.writeSteps()
	return &k.generated
}

// rowKernel writes the kernel of an op with folds. No thread may leave early, since folds wait for all.
func rowKernel(op *plan.Fused, l Launch, t tile) *generated {
	k := newFusedKernel(op, l, t.pack, t.packs)
	bands := ceilDiv(t.cols, t.width*t.packs*t.pack)
	k.blocks, k.threads = t.shares()*bands, [3]int{t.width, t.depth}
	k.param(k.index, "rows", i64(t.rows))
	k.param(k.index, "cols", i64(t.cols))
	k.param(k.index, "share_rows", i64(t.shareRows))
	k.line("const %s share = block / %s, band = block %% bands;", k.index, k.param("unsigned", "bands", i64(bands)))
	k.line("%s col[%d];", k.index, k.packs)
	k.loop("p", k.packs, fmt.Sprintf("col[p] = ((band * %d + p) * blockDim.x + threadIdx.x) * %d;", k.packs, k.pack))
	for s, step := range op.Steps {
		if step.Kind == plan.ColumnFold {
			k.line("float v%d[%d];", s, k.elements())
			k.loop("j", k.elements(), fmt.Sprintf("v%d[j] = %s::identity();", s, foldNames[step.Func]))
		}
	}

	if !op.Has(plan.RowFold) && k.elements() <= 4 { // A turn has too few loads to keep the memory busy.
		k.line("#pragma unroll 4")
	}
	k.line("for (%s top = share * share_rows; top < (share + 1) * share_rows && top < rows; top += blockDim.y) {", k.index)
	k.line("const %s row = top + threadIdx.y;", k.index)
	k.line("[[maybe_unused]] %s at[%d];", k.index, k.packs)
	k.line("bool live[%d];", k.packs)
	k.loop("p", k.packs, "at[p] = row * cols + col[p];", "live[p] = row < rows && col[p] < cols;")
	k.writeSteps()
	k.line("}")

	for r, s := range op.Results {
		if step := op.Steps[s]; step.Kind == plan.ColumnFold {
			k.loop("j", k.elements(), fmt.Sprintf("v%d[j] = column_fold<%s>(v%[1]d[j]);", s, foldNames[step.Func]))
			k.writeStore(r, "threadIdx.y == 0 && col[p] < cols", "share * cols + col[p]")
		}
	}
	return &k.generated
}

var foldNames = map[ir.Func]string{ir.Add: "Sum", ir.Max: "Max"}

// elements returns how many a thread has.
func (k *fusedKernel) elements() int { return k.packs * k.pack }

// writeSteps loads all inputs before it stores a result, which may overwrite one.
func (k *fusedKernel) writeSteps() {
	k.values = make([]string, len(k.op.Steps))
	var loop []string // over the thread's elements, up to the next fold of the row
	for s, step := range k.op.Steps {
		v, args := fmt.Sprint("v", s), make([]string, len(step.Args))
		for i, from := range step.Args {
			args[i] = k.values[from]
		}
		k.values[s] = v
		value := fmt.Sprintf("fn_%s(%s)", step.Func.Name(), strings.Join(args, ", "))
		if step.DType == ir.BF16 {
			value = "rounded_to_bfloat16(" + value + ")"
		}
		fold := func(into string) string {
			return fmt.Sprintf("if (live[j / %d]) %s = fn_%s(%[2]s, %[4]s);", k.pack, into, step.Func.Name(), args[0])
		}
		switch {
		case step.Kind == plan.Literal:
			k.param("float", v, f32(step.Value))
		case step.Kind == plan.Load:
			k.writeLoad(s)
		case step.Kind == plan.ColumnFold:
			loop = append(loop, fold(v+"[j]"))
		case step.Kind == plan.RowFold:
			k.line("float %s = %s::identity();", v, foldNames[step.Func])
			k.loop("j", k.elements(), append(loop, fold(v))...)
			k.line("%s = row_fold<%s>(%[1]s);", v, foldNames[step.Func])
			loop = nil
		case step.PerRow:
			k.line("const float %s = %s;", v, value)
		default:
			k.line("float %s[%d];", v, k.elements())
			k.values[s] += "[j]"
			loop = append(loop, fmt.Sprintf("%s[j] = %s;", v, value))
		}
	}
	k.loop("j", k.elements(), loop...)
	for r, s := range k.op.Results {
		if step := k.op.Steps[s]; step.PerRow {
			k.line("if (threadIdx.x == 0 && row < rows) store(%s + row, v%d);", k.output(r), s)
		} else if step.Kind != plan.ColumnFold {
			k.writeStore(r, "live[p]", "at[p]")
		}
	}
}

var elementTypes = map[ir.DType]string{ir.F32: "float", ir.BF16: "bfloat16"}

func (k *fusedKernel) output(r int) string {
	out := k.launch.Out[r]
	return k.param(elementTypes[out.DType]+"*", fmt.Sprint("out", r), out)
}

func (k *fusedKernel) writeStore(r int, where, offset string) {
	k.loop("p", k.packs, fmt.Sprintf("if (%s) scatter<%d, %t>(%s + (%s), v%d + p * %[2]d);",
		where, k.pack, aligned(k.launch.Out[r]), k.output(r), offset, k.op.Results[r]))
}

func (k *fusedKernel) writeLoad(s int) {
	step := k.op.Steps[s]
	t := k.launch.In[step.Input]
	in, axes := k.param("const "+elementTypes[t.DType]+"*", fmt.Sprint("in", s), t), plan.Axes(t.Shape, k.op.ShapeOf(s))
	ofRow := len(axes) == 2 && axes[0].Size == k.op.Cols
	var offset string
	switch {
	case t.Shape.Size() == 1:
		k.line("const float v%d = load(%s);", s, in)
		return
	case step.PerRow || ofRow && axes[0].Stretched:
		k.line("const float v%d = row < rows ? load(%s + row) : 0.0f;", s, in)
		return
	case len(axes) == 1:
		offset = "at[p]"
	case ofRow:
		offset = "col[p]"
	case axes[0].Stretched || axes[0].Size%k.pack != 0:
		k.values[s] += "[j]"
		element := fmt.Sprintf("at[j / %d]", k.pack)
		if axes[0].Size%k.pack != 0 {
			element += fmt.Sprintf(" + j %% %d", k.pack)
		}
		source := k.offset(axes)
		k.line("float v%d[%d];", s, k.elements())
		k.loop("j", k.elements(), fmt.Sprintf("v%d[j] = live[j / %d] ? load(%s + %s(%s)) : 0.0f;", s, k.pack, in, source, element))
		return
	default:
		offset = k.offset(axes) + "(at[p])"
	}
	k.values[s] += "[j]"
	k.line("float v%d[%d] = {};", s, k.elements())
	k.loop("p", k.packs, fmt.Sprintf("if (live[p]) gather<%d, %t>(v%d + p * %[1]d, %[4]s + %[5]s);", k.pack, aligned(t), s, in, offset))
}

// offset returns the name of a function from an element to where a broadcast reads it.
func (k *fusedKernel) offset(axes []plan.Axis) string {
	key := fmt.Sprint(axes)
	if name, ok := k.offsets[key]; ok {
		return name
	}
	name := fmt.Sprint("source", len(k.offsets))
	var terms []string
	rest, stride := "element", ""
	for a, axis := range axes {
		coordinate, size := rest, ""
		if a < len(axes)-1 {
			size = k.param(k.index, fmt.Sprint(name, "_n", a), i64(axis.Size))
			coordinate, rest = rest+" % "+size, rest+" / "+size
		}
		if !axis.Stretched {
			terms, stride = append(terms, coordinate+stride), stride+" * "+size
		}
	}
	k.line("const auto %s = [&](%s element) { return %s; };", name, k.index, strings.Join(terms, " + "))
	k.offsets[key] = name
	return name
}
