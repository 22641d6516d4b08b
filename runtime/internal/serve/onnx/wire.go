package onnx

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// The numbers of the fields in onnx.proto, a message to a line.
const (
	modelIRVersion, modelProducer, modelGraph, modelOpset, modelMetadata                      = 1, 2, 7, 8, 14
	opsetVersion                                                                              = 2
	entryKey, entryValue                                                                      = 1, 2
	graphNode, graphName, graphInitializer, graphInput, graphOutput                           = 1, 2, 5, 11, 12
	nodeInput, nodeOutput, nodeName, nodeOp, nodeAttribute                                    = 1, 2, 3, 4, 5
	attributeName, attributeFloat, attributeInt, attributeString, attributeInts, attributeTag = 1, 2, 3, 4, 8, 20
	tensorDims, tensorElement, tensorName, tensorData                                         = 1, 2, 8, 9
	valueName, valueType                                                                      = 1, 2
	typeTensor                                                                                = 1
	tensorTypeElement, tensorTypeShape                                                        = 1, 2
	shapeDim                                                                                  = 1
	dimValue, dimParam                                                                        = 1, 2
)

// The values of TensorProto.DataType, and of AttributeProto.AttributeType.
const (
	floatType, int64Type, boolType       = 1, 7, 9
	floatTag, intTag, stringTag, intsTag = 1, 2, 3, 7
)

// A message is encoded fields. Its methods append one, as the built-in append does.
type message []byte

func (m message) number(field protowire.Number, v int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(v))
}

func (m message) numbers(field protowire.Number, values []int) message {
	for _, v := range values {
		m = m.number(field, v)
	}
	return m
}

// header begins a field whose size bytes are to follow.
func (m message) header(field protowire.Number, size int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.BytesType), uint64(size))
}

func (m message) bytes(field protowire.Number, b []byte) message {
	return append(m.header(field, len(b)), b...)
}

func (m message) text(field protowire.Number, s string) message { return m.bytes(field, []byte(s)) }

// An operator is the fields of a NodeProto that say what it does: its type and its attributes.
type operator struct {
	kind       string
	attributes message
}

func onnxOp(kind string) operator { return operator{kind: kind} }

func (o operator) attribute(name string, tag int, value message) operator {
	o.attributes = o.attributes.bytes(nodeAttribute, value.text(attributeName, name).number(attributeTag, tag))
	return o
}

func (o operator) with(name string, v int) operator {
	return o.attribute(name, intTag, message{}.number(attributeInt, v))
}

func (o operator) withFlag(name string, set bool) operator {
	if set {
		return o.with(name, 1)
	}
	return o.with(name, 0)
}

func (o operator) withText(name, v string) operator {
	return o.attribute(name, stringTag, message{}.text(attributeString, v))
}

func (o operator) withList(name string, values ...int) operator {
	return o.attribute(name, intsTag, message{}.numbers(attributeInts, values))
}

func (o operator) withFloat(name string, v float32) operator {
	tag := protowire.AppendTag(nil, attributeFloat, protowire.Fixed32Type)
	return o.attribute(name, floatTag, protowire.AppendFixed32(tag, math.Float32bits(v)))
}

// node returns a field of a GraphProto, as do the initializers below.
func (o operator) node(inputs, outputs []string) message {
	m := message{}.text(nodeName, outputs[0]).text(nodeOp, o.kind)
	for _, name := range inputs {
		m = m.text(nodeInput, name)
	}
	for _, name := range outputs {
		m = m.text(nodeOutput, name)
	}
	return message{}.bytes(graphNode, append(m, o.attributes...))
}

func floatInitializer(name string, shape ir.Shape, values []float32) message {
	m := initializerHead(name, floatType, shape, 4*len(values))
	for _, v := range values {
		m = binary.LittleEndian.AppendUint32(m, math.Float32bits(v))
	}
	return m
}

func intsInitializer(name string, values []int) message {
	m := initializerHead(name, int64Type, ir.Shape{len(values)}, 8*len(values))
	for _, v := range values {
		m = binary.LittleEndian.AppendUint64(m, uint64(v))
	}
	return m
}

// initializerHead returns all of an initializer but its size bytes of data, for which it leaves room.
func initializerHead(name string, element int, shape ir.Shape, size int) message {
	tensor := message{}.numbers(tensorDims, shape).number(tensorElement, element).text(tensorName, name).header(tensorData, size)
	head := append(message{}.header(graphInitializer, len(tensor)+size), tensor...)
	return append(make(message, 0, len(head)+size), head...)
}

// valueInfo declares a port, given the fields of its TensorShapeProto.
func valueInfo(p Port, shape message) message {
	element := floatType
	if p.IDs {
		element = int64Type
	}
	tensor := message{}.number(tensorTypeElement, element).bytes(tensorTypeShape, shape)
	return message{}.text(valueName, p.Name).bytes(valueType, message{}.bytes(typeTensor, tensor))
}
