package kernel

import (
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A convPass is a convolution or one of its gradients, as PASS in cu/conv_mma.cu.
type convPass int

const (
	forwardPass convPass = iota
	inputGradPass
	filterGradPass
)

func (p convPass) String() string {
	return [...]string{"conv", "conv_input_grad", "conv_filter_grad"}[p]
}

// These are in cu/conv_mma.cu too.
const (
	mmaConvRows, mmaConvThreads = 128, 128
	mmaSlabChunks, mmaStages    = 4, 3
)

// mmaConvColumns are the widths that a tile may have.
var mmaConvColumns = []int{32, 64, 128}

// An mmaConv is a variant of a convolution's kernel for the tensor cores. Each is compiled on its own.
type mmaConv struct {
	pass            convPass
	operand, result ir.DType // float32 operands are multiplied as TF32
	columns         int      // of a tile
}

// mmaConvFor returns the variant for a launch, if it may use one.
func mmaConvFor(l Launch, pass convPass, groups int) (mmaConv, bool) {
	c := mmaConv{pass: pass}
	fitting, _ := slices.BinarySearch(mmaConvColumns, l.Out[0].Shape.Last()/groups)
	c.columns = mmaConvColumns[min(fitting, len(mmaConvColumns)-1)]
	if l.Op.(ir.MatMulOp).OperandPrecision() == ir.Bfloat16 {
		c.operand = ir.BF16
	}
	if c.operand == ir.BF16 && pass != filterGradPass { // whose parts are float32
		c.result = l.Out[0].DType
	}
	return c, (c.operand == ir.BF16 || l.TF32) && l.uses(c.fast())
}

func mmaConvs() (all []Fast) {
	for _, columns := range mmaConvColumns {
		for _, pass := range []convPass{forwardPass, inputGradPass, filterGradPass} {
			all = append(all, mmaConv{pass, ir.F32, ir.F32, columns}.fast(), mmaConv{pass, ir.BF16, ir.F32, columns}.fast())
			if pass != filterGradPass {
				all = append(all, mmaConv{pass, ir.BF16, ir.BF16, columns}.fast())
			}
		}
	}
	return all
}

func (c mmaConv) fast() Fast {
	name := fmt.Sprintf("%v_%s_%dx%d_to_%v", c.pass, multiplicandName(c.operand), mmaConvRows, c.columns, c.result)
	return Fast{Name: name, Capability: tensorCoreCapability, Trials: c.trials}
}

// call returns a call of the kernel that makes some results of rows×columns.
func (c mmaConv) call(rows, columns, results int, args []arg) Call {
	warpRows, warpColumns := 64, c.columns/2
	if c.columns == mmaConvColumns[0] {
		warpRows, warpColumns = 32, c.columns
	}
	source := convSource("conv_mma.cu", c.operand, c.operand, c.result,
		fmt.Sprintf("TILE %d, %d, %d, %d", mmaConvRows, c.columns, warpRows, warpColumns), fmt.Sprint("PASS ", int(c.pass)))
	return source.call(c.pass.String()+"_mma", geometry{
		grid: [3]int{ceilDiv(rows, mmaConvRows) * ceilDiv(columns, c.columns), 1, results}, block: [3]int{mmaConvThreads},
		shared: c.sharedBytes(),
	}, args...)
}

// sharedBytes counts the tables of places, and the slabs with their padding.
func (c mmaConv) sharedBytes() int {
	const chunkBytes, placeBytes, sidePadding = 16, 16, 8
	slab := func(sides int, runsDeep bool) int {
		if runsDeep {
			return sides * (mmaSlabChunks + 1) * chunkBytes
		}
		return (sides + sidePadding) * mmaSlabChunks * chunkBytes
	}
	stage := slab(mmaConvRows, c.pass != filterGradPass) + slab(c.columns, c.pass == inputGradPass)
	return (2*mmaConvThreads+mmaConvRows)*placeBytes + mmaStages*stage
}

func (c mmaConv) forward(l Launch, op ir.Conv) Work {
	p := c.packer(l, op.Groups)
	x, w, bias := p.images(l.In[0]), p.filter(l.In[1]), biasOf(l, op)
	if op.Bias {
		bias = p.input(bias, p.paddedImages(bias.Shape), bias.DType)
	}
	return p.into(l.Out[0], p.paddedImages(l.Out[0].Shape), c.result, func(y Tensor) {
		filters := y.Shape.Last()
		args := windowArgs(l, op.Window, x.Shape, i32(filters), x, w, bias, bias.narrow(), flag(op.Relu), y)
		p.add(c.call(y.Shape[:3].Size(), filters/op.Groups, op.Groups, args))
	})
}

func (c mmaConv) inputGrad(l Launch, win ir.Window) Work {
	p := c.packer(l, win.Groups)
	dy, w := p.images(l.In[0]), p.filter(l.In[1])
	return p.into(l.Out[0], p.paddedImages(l.Out[0].Shape), c.result, func(dx Tensor) {
		phases, pixels := phasesOf(win, dx.Shape[0])
		args := windowArgs(l, win, dx.Shape, i32(dy.Shape.Last()), dy, w, dx)
		p.add(c.call(pixels, dx.Shape.Last()/win.Groups, phases*win.Groups, args))
	})
}

func (c mmaConv) filterGrad(l Launch, win ir.Window) Work {
	const resident = 2 // kResident in cu/mma.cuh
	p := c.packer(l, win.Groups)
	x, dy := p.images(l.In[0]), p.images(l.In[1])
	return p.into(l.Out[0], p.paddedFilter(l.Out[0].Shape), l.Out[0].DType, func(dw Tensor) {
		taps, filters, pixels := dw.Shape[:3].Size(), dw.Shape.Last(), dy.Shape[:3].Size()
		tile := convTile{rows: mmaConvRows, columns: c.columns, resident: resident}
		share := tile.share(taps, filters/win.Groups, win.Groups, pixels, mmaSlabChunks*p.chunk)
		shares := ceilDiv(pixels, share)
		p.inShares(dw, shares, func(parts Tensor) Call {
			return c.call(taps, filters/win.Groups, shares*win.Groups, windowArgs(l, win, x.Shape, i32(filters), i32(share), x, dy, parts))
		})
	})
}

// A convPacker gives the kernel tensors of its type, in which each group's channels and
// filters are whole, aligned chunks. Those that are not so already go through scratch.
type convPacker struct {
	script
	operand       ir.DType
	chunk, groups int
}

func (c mmaConv) packer(l Launch, groups int) *convPacker {
	return &convPacker{script{scratch: l.Scratch}, c.operand, chunkOf(c.operand), groups}
}

func (p *convPacker) wholeChunks(n int) int { return ceilDiv(n, p.chunk) * p.chunk }

func (p *convPacker) paddedImages(s ir.Shape) ir.Shape {
	return append(slices.Clone(s.Leading()), p.groups*p.wholeChunks(s.Last()/p.groups))
}

func (p *convPacker) paddedFilter(s ir.Shape) ir.Shape {
	return p.paddedImages(ir.Shape{s[0], s[1], p.wholeChunks(s[2]), s[3]})
}

func (p *convPacker) images(t Tensor) Tensor { return p.input(t, p.paddedImages(t.Shape), p.operand) }
func (p *convPacker) filter(t Tensor) Tensor { return p.input(t, p.paddedFilter(t.Shape), p.operand) }

// place returns t if the kernel can take it as that shape and type, or else room in scratch.
func (p *convPacker) place(t Tensor, shape ir.Shape, dtype ir.DType) (_ Tensor, moved bool) {
	if t.Shape.Equal(shape) && t.DType == dtype && aligned(t) {
		return t, false
	}
	checkWindowSize(shape)
	return Tensor{Shape: shape, At: p.reserve(dtype.Words(shape)), DType: dtype}, true
}

func (p *convPacker) input(t Tensor, shape ir.Shape, dtype ir.DType) Tensor {
	packed, moved := p.place(t, shape, dtype)
	if moved {
		p.repack(packed, t)
	}
	return packed
}

// into has multiply add the commands that make a result, and returns all the work.
func (p *convPacker) into(result Tensor, shape ir.Shape, dtype ir.DType, multiply func(Tensor)) Work {
	packed, moved := p.place(result, shape, dtype)
	if multiply(packed); moved {
		p.repack(result, packed)
	}
	return p.Work
}

// repack copies between tensors that differ in their type, or in the padding of their last two axes.
func (p *convPacker) repack(to, from Tensor) {
	target, source := to.Shape.Padded(4), from.Shape.Padded(4)
	columns, pack := target[3]/p.groups, 1
	if columns%4 == 0 && aligned(to) {
		pack = 4
	}
	p.add(convSource("conv_parts.cu", from.DType, from.DType, to.DType).call(fmt.Sprint("repack_", pack), threads(target.Size()/pack),
		from, i32(source[2]), i32(source[3]/p.groups), i32(p.groups), i32(target[2]), i32(columns), i32(target.Size()), to))
}

// trials have more than one tile of rows, and more than one round of steps. Their
// operands are small whole numbers, whose sums are exact in any order.
func (c mmaConv) trials() []Trial {
	random := trialRandom()
	whole := func(t ir.DType, shape ...int) Operand {
		return operandOf(t, shape, func() float64 { return float64(random.IntN(7) - 3) })
	}
	channels, filters := 24, c.columns-chunkOf(c.operand)
	if c.pass == inputGradPass {
		channels, filters = filters, channels
	}
	const images, height, width = 2, 9, 8
	slide := ir.Sliding{Size: 3, Stride: 1, Same: true}
	x, w, y := whole(c.operand, images, height, width, channels), whole(c.operand, 3, 3, channels, filters), whole(c.operand, images, height, width, filters)
	win := ir.NewWindow(x.Shape, slide, slide)
	win.Groups = 1
	precision := [...]ir.Precision{ir.F32: ir.Float32, ir.BF16: ir.Bfloat16}[c.operand]
	t := [...]Trial{
		forwardPass:    {Op: ir.Conv{Window: win, Precision: precision, Epilogue: ir.Epilogue{Bias: true, Relu: true}}, In: []Operand{x, w, whole(c.result, filters)}},
		inputGradPass:  {Op: ir.ConvInputGrad{Window: win, Precision: precision}, In: []Operand{y, w}},
		filterGradPass: {Op: ir.ConvFilterGrad{Window: win, Precision: precision}, In: []Operand{x, y}},
	}[c.pass]
	t.Out = []ir.DType{c.result}
	return []Trial{t}
}
