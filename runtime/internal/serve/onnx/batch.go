package onnx

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// batchName is that of the dynamic dimension, and batchSize that of the tensor that holds it.
const batchName, batchSize = "batch", "batch:size"

// A shapeOperand is a tensor that tells a node the shape of its result.
type shapeOperand struct {
	name      string
	shape     ir.Shape
	inferable bool // the node works out one dimension that is given as -1
}

// scalesTo reports whether u is t for another batch size: it has the same nodes and
// constants, and each dimension is either the same or in proportion to the batch.
func (t *translation) scalesTo(u *translation) bool {
	scales := func(a, b ir.Shape) bool {
		return slices.EqualFunc(a, b, func(x, y int) bool { return x == y || x%t.Batch == 0 && x/t.Batch*u.Batch == y })
	}
	ports := func(a, b Port) bool { return a.Name == b.Name && scales(a.Node.Shape, b.Node.Shape) }
	return bytes.Equal(t.body, u.body) &&
		slices.EqualFunc(t.Inputs, u.Inputs, ports) && slices.EqualFunc(t.Outputs, u.Outputs, ports) &&
		slices.EqualFunc(t.shapes, u.shapes, func(a, b shapeOperand) bool { return scales(a.shape, b.shape) }) &&
		slices.EqualFunc(t.weights, u.weights, func(a, b weight) bool { return a.Shape.Equal(b.Shape) }) &&
		t.measureBatch(u) != nil
}

// measureBatch returns a node that reads batchSize off an input, or nil if none shows it.
func (t *translation) measureBatch(u *translation) message {
	for i, p := range t.Inputs {
		perSample, _ := t.split(p.Node.Shape, u.Inputs[i].Node.Shape)
		if axis := slices.Index(perSample, 1); axis >= 0 {
			return onnxOp("Shape").with("start", axis).with("end", axis+1).node([]string{p.Name}, []string{batchSize})
		}
	}
	return nil
}

// split states s as perSample·batch + fixed, given what it is for another batch size.
func (t *translation) split(s, other ir.Shape) (perSample, fixed []int) {
	perSample, fixed = make([]int, len(s)), make([]int, len(s))
	for i, d := range s {
		if d == other[i] {
			fixed[i] = d
		} else {
			perSample[i] = d / t.Batch
		}
	}
	return perSample, fixed
}

// graph returns a GraphProto that lacks only the weights. The dimensions that differ
// in u follow the batch, so u is t itself for a fixed batch.
func (t *translation) graph(u *translation) message {
	g := append(message{}.text(graphName, "lingo"), t.measureBatch(u)...)
	for i, s := range t.shapes {
		g = append(g, s.define(t.split(s.shape, u.shapes[i].shape))...)
	}
	g = append(g, t.body...)
	for i, p := range t.Inputs {
		perSample, fixed := t.split(p.Node.Shape, u.Inputs[i].Node.Shape)
		shape := dimensions(perSample, fixed)
		if p.Fits != nil {
			shape = slices.Concat(dimensions(perSample[:1], fixed[:1]), freeDimension(p.Name+":height"), freeDimension(p.Name+":width"), dimensions(perSample[3:], fixed[3:]))
		}
		g = g.bytes(graphInput, valueInfo(p, shape))
	}
	for i, p := range t.Outputs {
		g = g.bytes(graphOutput, valueInfo(p, dimensions(t.split(p.Node.Shape, u.Outputs[i].Node.Shape))))
	}
	return g
}

// define returns what gives s its value: a constant where that will do, since runtimes optimize around those.
func (s shapeOperand) define(perSample, fixed []int) message {
	switch first := slices.Index(fixed, 0); {
	case first < 0:
		return intsInitializer(s.name, fixed)
	case s.inferable && !slices.Contains(fixed[first+1:], 0):
		fixed[first] = -1
		return intsInitializer(s.name, fixed)
	}
	factors, product, rest := s.name+"/per_sample", s.name+"/scaled", s.name+"/fixed"
	return slices.Concat(
		intsInitializer(factors, perSample), intsInitializer(rest, fixed),
		onnxOp("Mul").node([]string{factors, batchSize}, []string{product}),
		onnxOp("Add").node([]string{product, rest}, []string{s.name}))
}

// dimensions returns a TensorShapeProto.
func dimensions(perSample, fixed []int) (shape message) {
	for i, factor := range perSample {
		var dim message
		switch factor {
		case 0:
			dim = dim.number(dimValue, fixed[i])
		case 1:
			dim = dim.text(dimParam, batchName)
		default:
			dim = dim.text(dimParam, fmt.Sprintf("%d*%s", factor, batchName))
		}
		shape = shape.bytes(shapeDim, dim)
	}
	return shape
}

func freeDimension(name string) message {
	return message{}.bytes(shapeDim, message{}.text(dimParam, name))
}
