package params

import (
	"bytes"
	"cmp"
	"math"
	"strconv"
	"strings"
)

// Format spells a value as a Starlark expression on one line. Nodes show only
// the values that differ from their defaults.
func Format(v Value) string {
	f := formatter{limit: math.MaxInt, omit: isDefault}
	f.value(v)
	return string(f.out)
}

// brief is like Format, but takes bounded time and space.
func brief(v Value) string {
	const limit = 72
	f := formatter{out: make([]byte, 0, 2*limit), limit: limit, omit: isDefault}
	f.value(v)
	if f.full() {
		return strings.ToValidUTF8(string(f.out[:limit]), "") + "..."
	}
	return string(f.out)
}

func isDefault(f *Field, v Value) bool { return Equal(v, f.Default) }

// A formatter writes one line, and gives up soon after limit bytes.
type formatter struct {
	out   []byte
	limit int
	omit  func(*Field, Value) bool
	// aliases are the names to use for classes whose own are taken.
	aliases map[*Class]string
}

func (f *formatter) full() bool { return len(f.out) > f.limit }

func (f *formatter) value(v Value) {
	switch v := v.(type) {
	case None:
		f.out = append(f.out, "None"...)
	case Bool:
		if v {
			f.out = append(f.out, "True"...)
		} else {
			f.out = append(f.out, "False"...)
		}
	case Int:
		f.out = strconv.AppendInt(f.out, int64(v), 10)
	case Float:
		f.out = appendFloat(f.out, float64(v))
	case String:
		f.out = strconv.AppendQuote(f.out, string(v[:min(len(v), f.limit)]))
	case File:
		f.value(String(v.Name))
	default:
		f.parts(v)
	}
}

func (f *formatter) parts(v Value) {
	opening, closing := brackets(v, f.aliases)
	f.out = append(f.out, opening...)
	separator := ""
	for i, item := range branchOf(v).items {
		if f.full() {
			return
		}
		if p, ok := v.(*Params); ok && f.omit(p.class.Fields[i], item) {
			continue
		}
		f.out = appendLabel(append(f.out, separator...), v, i)
		f.value(item)
		separator = ", "
	}
	f.out = append(f.out, closing...)
}

func brackets(v Value, aliases map[*Class]string) (opening, closing string) {
	switch v := v.(type) {
	case *Params:
		return cmp.Or(aliases[v.class], v.class.Name) + "(", ")"
	case *Map:
		return "{", "}"
	}
	return "[", "]"
}

// appendLabel appends what comes before child i in the spelling of v.
func appendLabel(out []byte, v Value, i int) []byte {
	switch v := v.(type) {
	case *Params:
		return append(append(out, v.class.Fields[i].Name...), " = "...)
	case *Map:
		return append(strconv.AppendQuote(out, v.keys[i]), ": "...)
	}
	return out
}

func appendFloat(out []byte, x float64) []byte {
	start := len(out)
	out = strconv.AppendFloat(out, x, 'g', -1, 64)
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return append(out[:start], bytes.ToLower(out[start:])...)
	}
	if !bytes.ContainsAny(out[start:], ".e") {
		out = append(out, ".0"...)
	}
	return out
}
