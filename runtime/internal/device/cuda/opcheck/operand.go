package opcheck

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device"
)

var (
	nan = float32(math.NaN())
	inf = float32(math.Inf(1))
)

// An operand is a recipe for an input, so that a case holds no memory until it runs.
type operand struct {
	shape ir.Shape
	draw  func(*source) ([]float32, error)
}

func shapes(operands []*operand) []ir.Shape {
	shapes := make([]ir.Shape, len(operands))
	for i, o := range operands {
		shapes[i] = o.shape
	}
	return shapes
}

// A source draws the operands of one case, each once.
type source struct {
	random    *rand.Rand
	reference device.Device
	drawn     map[*operand][]float32
}

func newSource(name string, reference device.Device) *source {
	seed := fnv.New64a()
	fmt.Fprint(seed, name)
	return &source{rand.New(rand.NewPCG(seed.Sum64(), 0)), reference, map[*operand][]float32{}}
}

func (s *source) values(operands []*operand) (values [][]float32, err error) {
	for _, o := range operands {
		if s.drawn[o] == nil {
			if s.drawn[o], err = o.draw(s); err != nil {
				return nil, err
			}
		}
		values = append(values, s.drawn[o])
	}
	return values, nil
}

// apply returns the results of op on the reference device.
func (s *source) apply(op ir.Op, in []*operand) ([][]float32, error) {
	values, err := s.values(in)
	if err != nil {
		return nil, err
	}
	b, err := Case{op: op, in: in}.bind(s.reference)
	if err != nil {
		return nil, fmt.Errorf("on the CPU: %w", err)
	}
	defer b.free()
	return b.run(values, 0)
}

// results returns what op makes of in, as inputs for its derivative.
func results(op ir.Op, in ...*operand) (out []*operand) {
	for i, shape := range op.Infer(shapes(in)) {
		out = append(out, &operand{shape, func(s *source) ([]float32, error) {
			all, err := s.apply(op, in)
			if err != nil {
				return nil, err
			}
			return all[i], nil
		}})
	}
	return out
}

// each returns an operand whose element i is at(random, i).
func each(shape ir.Shape, at func(random *rand.Rand, i int) float32) *operand {
	return &operand{shape, func(s *source) ([]float32, error) {
		values := make([]float32, shape.Size())
		for i := range values {
			values[i] = at(s.random, i)
		}
		return values, nil
	}}
}

func scaled(mean, deviation float64, shape ...int) *operand {
	return each(shape, func(r *rand.Rand, _ int) float32 { return float32(mean + deviation*r.NormFloat64()) })
}

func normal(shape ...int) *operand { return scaled(0, 1, shape...) }

// between is whole numbers in [from, to).
func between(from, to int, shape ...int) *operand {
	return each(shape, func(r *rand.Rand, _ int) float32 { return float32(from + r.IntN(to-from)) })
}

// whole is small whole numbers. They often tie, and their sums and products are
// exact in any order.
func whole(shape ...int) *operand { return between(-3, 4, shape...) }

// cycle repeats values.
func cycle(values []float32, shape ...int) *operand {
	return each(shape, func(_ *rand.Rand, i int) float32 { return values[i%len(values)] })
}

func vector(values ...float32) *operand { return cycle(values, len(values)) }
func scalar(value float32) *operand     { return cycle([]float32{value}) }

// with returns o with some elements replaced, by their index.
func (o *operand) with(replaced map[int]float32) *operand {
	return &operand{o.shape, func(s *source) ([]float32, error) {
		values, err := o.draw(s)
		if err != nil {
			return nil, err
		}
		for i, v := range replaced {
			values[i] = v
		}
		return values, nil
	}}
}
