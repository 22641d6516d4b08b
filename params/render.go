package params

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
)

// Text renders a tree as one "path = value" line for each value, with fields in
// the order of declaration and keys sorted. A node gives a "path.cls" line.
func Text(root *Params) string { return string(appendText(nil, nil, root)) }

func appendText(out, path []byte, v Value) []byte {
	switch v := v.(type) {
	case *Params:
		out = appendText(out, Step{Name: ClassKey}.appendTo(path), String(v.class.Name))
		for f, item := range v.All() {
			out = appendText(out, Step{Name: f.Name}.appendTo(path), item)
		}
		return out
	case *Map:
		for key, item := range v.All() {
			out = appendText(out, Step{Name: key}.appendTo(path), item)
		}
		if v.Len() > 0 {
			return out
		}
	case *List:
		if v.Len() > 0 && v.typ.holdsNodes() {
			for i, item := range v.items {
				out = appendText(out, index(i).appendTo(path), item)
			}
			return out
		}
	}
	f := formatter{out: append(append(out, path...), " = "...), limit: math.MaxInt, omit: isDefault}
	f.value(v)
	return append(f.out, '\n')
}

func (t *Type) holdsNodes() bool {
	return t.Kind == KindParams || t.Elem != nil && t.Elem.holdsNodes()
}

// JSON renders a value as indented JSON that ends in a newline. A node is an
// object whose first key is "cls". Every [Value] also suits json.Marshal.
func JSON(v Value) string {
	var out bytes.Buffer
	if err := json.Indent(&out, appendJSON(nil, v), "", "  "); err != nil {
		panic(err) // only a float that no field would take can cause this
	}
	return out.String() + "\n"
}

// MarshalJSON returns null.
func (n None) MarshalJSON() ([]byte, error) { return appendJSON(nil, n), nil }

// MarshalJSON returns the name as a string.
func (f File) MarshalJSON() ([]byte, error) { return appendJSON(nil, f), nil }

// MarshalJSON returns an array.
func (l *List) MarshalJSON() ([]byte, error) { return appendJSON(nil, l), nil }

// MarshalJSON returns an object.
func (m *Map) MarshalJSON() ([]byte, error) { return appendJSON(nil, m), nil }

// MarshalJSON returns an object whose first key is "cls".
func (p *Params) MarshalJSON() ([]byte, error) { return appendJSON(nil, p), nil }

func appendJSON(out []byte, v Value) []byte {
	switch v := v.(type) {
	case Bool:
		return strconv.AppendBool(out, bool(v))
	case Int:
		return strconv.AppendInt(out, int64(v), 10)
	case Float:
		return appendFloat(out, float64(v))
	case String:
		quoted, _ := json.Marshal(string(v)) // a string cannot fail
		return append(out, quoted...)
	case File:
		return appendJSON(out, String(v.Name))
	case *List:
		out = append(out, '[')
		for _, item := range v.items {
			out = append(appendJSON(out, item), ',')
		}
		return closeJSON(out, ']')
	case *Map:
		out = append(out, '{')
		for key, item := range v.All() {
			out = appendMember(out, key, item)
		}
		return closeJSON(out, '}')
	case *Params:
		out = appendMember(append(out, '{'), ClassKey, String(v.class.Name))
		for f, item := range v.All() {
			out = appendMember(out, f.Name, item)
		}
		return closeJSON(out, '}')
	}
	return append(out, "null"...)
}

func appendMember(out []byte, key string, v Value) []byte {
	out = append(appendJSON(out, String(key)), ':')
	return append(appendJSON(out, v), ',')
}

func closeJSON(out []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(out, []byte(",")), bracket)
}
