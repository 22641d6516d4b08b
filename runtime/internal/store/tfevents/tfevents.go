// Package tfevents encodes records as TensorBoard reads them: Event messages of
// TensorFlow's event.proto, each in a TFRecord frame.
package tfevents

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lingo/lingo/runtime/internal/store/summary"
)

// Field numbers, after the name of their message.
const (
	eventWallTime    = 1
	eventStep        = 2
	eventFileVersion = 3
	eventSummary     = 5
	eventSessionLog  = 7
	summaryValue     = 1
	valueTag         = 1
	valueSimple      = 2
	sessionLogStatus = 1
)

const statusStart = 1

// File returns a whole file for a run that began at that Unix time. It opens
// with a restart at step 0, at which a reader forgets the files before it.
func File(began int64, records []summary.Record) []byte {
	b := appendEvent(nil, float64(began), 0, eventFileVersion, []byte("brain.Event:2"))
	b = appendEvent(b, float64(began), 0, eventSessionLog, appendInt(nil, sessionLogStatus, statusStart))
	for _, r := range records {
		b = Append(b, began, r)
	}
	return b
}

// Append appends the event of r, which has a scalar "METRIC/SERIES" for each of its numbers.
func Append(b []byte, began int64, r summary.Record) []byte {
	var values []byte
	for _, m := range r.Numbers() {
		value := appendBytes(nil, valueTag, []byte(strings.ToValidUTF8(m.Name+"/"+r.Series(), "\uFFFD")))
		value = protowire.AppendTag(value, valueSimple, protowire.Fixed32Type)
		value = protowire.AppendFixed32(value, math.Float32bits(float32(m.Value)))
		values = appendBytes(values, summaryValue, value)
	}
	return appendEvent(b, float64(began)+r.Elapsed, r.Step, eventSummary, values)
}

func appendEvent(b []byte, seconds float64, step int, field protowire.Number, content []byte) []byte {
	event := protowire.AppendTag(nil, eventWallTime, protowire.Fixed64Type)
	event = protowire.AppendFixed64(event, math.Float64bits(seconds))
	event = appendBytes(appendInt(event, eventStep, step), field, content)
	length := binary.LittleEndian.AppendUint64(nil, uint64(len(event)))
	return appendChecked(appendChecked(b, length), event)
}

func appendInt(b []byte, field protowire.Number, n int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), uint64(n))
}

func appendBytes(b []byte, field protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, field, protowire.BytesType), content)
}

// appendChecked appends data, and its CRC-32C as TFRecord masks it.
func appendChecked(b, data []byte) []byte {
	const maskDelta = 0xa282ead8
	crc := crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
	return binary.LittleEndian.AppendUint32(append(b, data...), bits.RotateLeft32(crc, -15)+maskDelta)
}
