package ir

import "math"

// Rotary turns x [B T D] by its positions [T], as in Su et al. (2021). Of the first 2n
// elements of a head, pair i turns by the angle position·Frequencies[i]. The rest stay.
type Rotary struct {
	Heads       int
	Frequencies []float64 // n of them
	Interleaved bool      // pair i is the elements 2i and 2i+1, and not i and n+i
	Gain        float64   // multiplies the pairs
}

// RotaryFrequencies returns base^(-i/n) for each i below n.
func RotaryFrequencies(base float64, n int) []float64 {
	frequencies := make([]float64, n)
	for i := range frequencies {
		frequencies[i] = math.Pow(base, -float64(i)/float64(n))
	}
	return frequencies
}

func (Rotary) Name() string                     { return "rotary" }
func (Rotary) FLOPs(_ []Shape, out Shape) int64 { return 3 * int64(out.Size()) }

func (op Rotary) Infer(in []Shape) []Shape {
	x, positions := in[0], in[1]
	if len(x) != 3 || !positions.Equal(x[1:2]) || op.Heads < 1 || x[2]%op.Heads != 0 || len(op.Frequencies) == 0 {
		Failf("cannot turn shape %v by positions %v in %d heads of even width", x, positions, op.Heads)
	}
	if width := x[2] / op.Heads; 2*len(op.Frequencies) > width {
		Failf("cannot turn %d elements of heads whose width is %d", 2*len(op.Frequencies), width)
	}
	return in[:1]
}

// Pair returns the places of pair i within a head.
func (op Rotary) Pair(i int) (first, second int) {
	if op.Interleaved {
		return 2 * i, 2*i + 1
	}
	return i, len(op.Frequencies) + i
}

func (op Rotary) pullbacks(n *Node) []pullback {
	positions, back := n.Inputs[1], op
	back.Frequencies = nil
	for _, f := range op.Frequencies {
		back.Frequencies = append(back.Frequencies, -f)
	}
	return []pullback{
		func(dy *Node) *Node { return Apply(back, dy, positions) },
		func(dy *Node) *Node {
			return Mul.Of(dy, op.velocity(n)).sumTo(Shape{positions.Shape[0], 1}).Reshape(positions.Shape)
		},
	}
}

func (op Rotary) pushforward(n *Node, tangents []*Node) *Node {
	turned := productRule(n, tangents[:1])
	if tangents[1] == nil {
		return turned
	}
	return addOptional(turned, Mul.Of(op.velocity(n), tangents[1].column()))
}

// velocity returns the derivative of each element of the result y in its position:
// a quarter turn of each pair, times its frequency.
func (op Rotary) velocity(y *Node) *Node {
	width := y.Shape[2] / op.Heads
	generator := &Literal{Shape{width, width}, make([]float32, width*width)}
	for i, f := range op.Frequencies {
		a, b := op.Pair(i)
		generator.Values[b*width+a], generator.Values[a*width+b] = float32(-f), float32(f)
	}
	return AB.Of(y.Reshape(Shape{y.Shape.Size() / width, width}), y.graph.Add(generator)).Reshape(y.Shape)
}
