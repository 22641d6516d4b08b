package rows

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// converter returns what makes a [Value] of each that a column stores.
func converter(column *parquet.Column, element format.SchemaElement) func(parquet.Value) Value {
	logical := element.LogicalType.Value
	if t := column.Type().LogicalType(); t != nil && t.Value != nil { // which older writers imply
		logical = t.Value
	}
	switch t := logical.(type) {
	case nil, *format.StringType, *format.EnumType:
		if convert := physicalConverter(column.Type().Kind(), logical != nil); convert != nil {
			return convert
		}
	case *format.IntType:
		return func(v parquet.Value) Value { return Value{Kind: Int, Text: spellInt(v, t.IsSigned)} }
	case *format.DecimalType:
		if t.Scale >= 0 && t.Scale <= maxScale {
			return func(v parquet.Value) Value { return decimalOf(unscaled(v), int(t.Scale)) }
		}
	case *format.Float16Type:
		return func(v parquet.Value) Value { return floatOf(fromFloat16(binary.LittleEndian.Uint16(v.ByteArray()))) }
	case *format.DateType:
		return func(v parquet.Value) Value {
			return Value{Kind: Time, Text: time.Unix(0, 0).UTC().AddDate(0, 0, int(v.Int32())).Format(time.DateOnly)}
		}
	case *format.TimestampType:
		perSecond := int64(time.Second / t.Unit.Value.Duration())
		return func(v parquet.Value) Value {
			at := time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*(1e9/perSecond))
			return Value{Kind: Time, Text: at.UTC().Format("2006-01-02T15:04:05.999999999")}
		}
	}
	unreadable := Value{Kind: Unreadable, Text: column.Type().String()}
	return func(parquet.Value) Value { return unreadable }
}

func physicalConverter(kind parquet.Kind, isText bool) func(parquet.Value) Value {
	switch kind {
	case parquet.Boolean:
		return func(v parquet.Value) Value { return Value{Kind: Bool, Text: strconv.FormatBool(v.Boolean())} }
	case parquet.Int32, parquet.Int64:
		return func(v parquet.Value) Value { return Value{Kind: Int, Text: spellInt(v, true)} }
	case parquet.Float:
		return func(v parquet.Value) Value { return floatOf(v.Float()) }
	case parquet.Double:
		return func(v parquet.Value) Value { return Value{Kind: Float, Number: v.Double()} }
	case parquet.ByteArray:
		return func(v parquet.Value) Value {
			if !isText && !utf8.Valid(v.ByteArray()) { // some writers do not mark their text
				return Value{Kind: Bytes, Text: string(v.ByteArray())}
			}
			return TextOf(strings.ToValidUTF8(string(v.ByteArray()), "\ufffd"))
		}
	}
	return nil
}

func spellInt(v parquet.Value, signed bool) string {
	switch {
	case v.Kind() == parquet.Int32 && signed:
		return strconv.Itoa(int(v.Int32()))
	case v.Kind() == parquet.Int32:
		return strconv.FormatUint(uint64(v.Uint32()), 10)
	case signed:
		return strconv.FormatInt(v.Int64(), 10)
	}
	return strconv.FormatUint(v.Uint64(), 10)
}

func floatOf(x float32) Value {
	return Value{Kind: Float, Number: float64(x), Text: strconv.FormatFloat(float64(x), 'f', -1, 32)}
}

// fromFloat16 widens an IEEE 754 half.
func fromFloat16(bits uint16) float32 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&0x1f), float64(bits&0x3ff)
	switch {
	case exponent == 0:
		return float32(sign * math.Ldexp(fraction, -24))
	case exponent < 0x1f:
		return float32(sign * math.Ldexp(1024+fraction, exponent-25))
	case fraction == 0:
		return float32(sign * math.Inf(1))
	}
	return float32(math.NaN())
}

// maxScale is more decimal places than any writer has.
const maxScale = 100

func decimalOf(unscaled *big.Int, scale int) Value {
	if scale == 0 {
		return Value{Kind: Int, Text: unscaled.String()}
	}
	exact := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
	x, _ := exact.Float64()
	return Value{Kind: Float, Number: x, Text: strings.TrimSuffix(strings.TrimRight(exact.FloatString(scale), "0"), ".")}
}

// unscaled returns a signed integer, which may be stored as big-endian bytes.
func unscaled(v parquet.Value) *big.Int {
	switch v.Kind() {
	case parquet.Int32:
		return big.NewInt(int64(v.Int32()))
	case parquet.Int64:
		return big.NewInt(v.Int64())
	}
	digits := v.ByteArray()
	n := new(big.Int).SetBytes(digits)
	if len(digits) > 0 && digits[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	return n
}
