// Package onnx writes an inference graph as an ONNX model.
package onnx

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/data/picture"
)

// Operator set 17 is the first with LayerNormalization, and came with version 8 of the format.
const (
	opset     = 17
	irVersion = 8
)

// A Port is a named input or output. An input's node is an ir.Input or a carried ir.Variable.
type Port struct {
	Name string
	Node *ir.Node
	IDs  bool // whole numbers, which the model takes or gives as int64

	// Fits bring input images of any size to the node's shape. Clipped keeps their pixels within 0-1.
	Fits    []picture.Fit
	Clipped bool
}

// A Graph is a forward pass, built for batches of one size.
type Graph struct {
	Batch           int
	Inputs, Outputs []Port
}

// A Model is all that goes into a file.
type Model struct {
	Graph Graph
	// Other, if set, is Graph built for another batch size. The batch is dynamic if
	// nothing else sets them apart. Neither size should be 1, at which ops drop out.
	Other    *Graph
	Values   func(*ir.Variable) ([]float32, error)
	Progress ir.Progress // at which schedules are frozen
	Metadata map[string]string
}

// Write writes m, without the inputs that no output reads. It reports whether
// the model takes batches of any size, or only of m.Graph.Batch.
func Write(w io.Writer, m Model) (dynamicBatch bool, err error) {
	t, err := translate(m.Graph, m.Progress)
	if err != nil {
		return false, err
	}
	other := t
	if m.Other != nil {
		u, err := translate(*m.Other, m.Progress)
		if err != nil {
			return false, err
		}
		if dynamicBatch = t.scalesTo(u); dynamicBatch {
			other = u
		}
	}
	graph := []message{t.graph(other)}
	for _, v := range t.weights {
		values, err := m.Values(v.Variable)
		if err != nil {
			return false, err
		}
		if len(values) != v.Shape.Size() {
			return false, fmt.Errorf("got %d values for %s, which has shape %v", len(values), v.Path, v.Shape)
		}
		graph = append(graph, floatInitializer(v.name, v.Shape, values))
	}
	return dynamicBatch, writeModel(w, graph, m.Metadata)
}

// writeModel writes a ModelProto. Its graph comes in parts, so that the weights are not copied again.
func writeModel(w io.Writer, graph []message, metadata map[string]string) error {
	head := message{}.number(modelIRVersion, irVersion).text(modelProducer, "lingo").
		bytes(modelOpset, message{}.number(opsetVersion, opset))
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		head = head.bytes(modelMetadata, message{}.text(entryKey, key).text(entryValue, metadata[key]))
	}
	size := 0
	for _, part := range graph {
		size += len(part)
	}
	head = head.header(modelGraph, size)
	if size += len(head); size > math.MaxInt32 {
		return fmt.Errorf("the model takes %d bytes, and an ONNX file holds at most 2 GiB; export a bundle instead", size)
	}
	for _, part := range slices.Insert(graph, 0, head) {
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}
