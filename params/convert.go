package params

import (
	"fmt"
	"math"
	"slices"
	"unicode/utf8"
)

// A mismatch is a value that does not fit its type, at a path within the value
// being stored.
type mismatch struct {
	path Path
	msg  string
}

func mismatchf(format string, args ...any) *mismatch {
	return &mismatch{msg: fmt.Sprintf(format, args...)}
}

func (m *mismatch) under(step Step) *mismatch {
	return &mismatch{append(Path{step}, m.path...), m.msg}
}

func (m *mismatch) within(path Path, o Origin) error {
	return &Error{Origin: o, Path: slices.Concat(path, m.path).String(), Msg: m.msg}
}

// Convert returns a copy of v as the type stores it, or an *[Error]. A whole
// float becomes an int, an int a float, and a string a file name.
func (t *Type) Convert(v Value) (Value, error) {
	v, err := t.convert(v)
	if err != nil {
		return nil, err.within(nil, Origin{})
	}
	return v, nil
}

// convertChild converts a value that holder is about to take.
func convertChild(holder Value, t *Type, v Value) (Value, *mismatch) {
	v, err := t.convert(v)
	if err == nil && depth(holder)+1+height(v) > MaxDepth {
		return nil, mismatchf("the Params would be nested more than %d levels deep", MaxDepth)
	}
	return v, err
}

func (t *Type) convert(v Value) (Value, *mismatch) {
	switch v := v.(type) {
	case nil:
		return nil, mismatchf("got no value, want %s", t)
	case None:
		if t.Optional {
			return v, nil
		}
	case Bool:
		if t.Kind == KindBool {
			return v, nil
		}
	case Int:
		if t.Kind == KindInt && t.inRange(float64(v)) {
			return v, nil
		}
		if t.Kind == KindFloat && t.inRange(float64(v)) {
			return Float(v), nil
		}
		if t.OrInt != nil && t.OrInt.inRange(float64(v)) {
			return v, nil
		}
	case Float:
		if t.OrInt != nil {
			return t.OrInt.convert(v)
		}
		return t.convertFloat(float64(v))
	case String:
		return t.convertText(File{Name: string(v)})
	case File:
		return t.convertText(v)
	case *List:
		if t.Kind == KindList {
			return t.convertList(v)
		}
	case *Map:
		if t.Kind == KindMap {
			return t.convertMap(v)
		}
	case *Params:
		if t.Accepts(v.class) {
			return v.Copy(), nil
		}
	}
	return nil, t.refuse(v, "")
}

func (t *Type) refuse(v Value, hint string) *mismatch {
	if p, ok := v.(*Params); ok && t.Kind == KindList && t.Elem.Accepts(p.class) {
		hint = "; put it in brackets"
	}
	if list, ok := v.(*List); ok && list.Len() > 0 && t.Kind == KindParams && t.Hint == "" {
		hint = "; join lists with +, or use extend()"
	}
	if t.Hint != "" {
		hint += "; " + t.Hint
	}
	return mismatchf("got %s, want %s%s", brief(v), t, hint)
}

func (t *Type) inRange(x float64) bool {
	return (t.Min == nil || x >= *t.Min) && (t.Max == nil || x <= *t.Max) &&
		(t.Above == nil || x > *t.Above) && (t.Below == nil || x < *t.Below)
}

func (t *Type) convertFloat(x float64) (Value, *mismatch) {
	switch {
	case t.Kind != KindInt && t.Kind != KindFloat:
	case math.IsNaN(x) || math.IsInf(x, 0):
		return nil, mismatchf("got %s, want a finite number", Format(Float(x)))
	case !t.inRange(x):
	case t.Kind == KindFloat && x == 0:
		return Float(0), nil // -0.0 equals 0.0, so they must print and hash alike
	case t.Kind == KindFloat:
		return Float(x), nil
	case x != math.Trunc(x):
		return nil, t.refuse(Float(x), "; use // or round() for a whole number")
	case math.Abs(x) >= 1<<63:
		return nil, t.refuse(Float(x), "; it does not fit in 64 bits")
	default:
		return Int(x), nil
	}
	return nil, t.refuse(Float(x), "")
}

func (t *Type) convertText(f File) (Value, *mismatch) {
	text := String(f.Name)
	switch {
	case t.OneOrList && t.Elem.Kind == KindString:
		return t.Elem.convertText(f)
	case t.Kind != KindString && !t.OrString && !t.TakesFileName():
		return nil, t.refuse(text, "")
	case !utf8.ValidString(f.Name):
		return nil, mismatchf("got %s, want valid UTF-8", brief(text))
	case t.TakesFileName():
		return f, nil
	case len(t.Choices) > 0 && !slices.Contains(t.Choices, f.Name):
		return nil, t.refuse(text, DidYouMean(f.Name, t.Choices))
	}
	return text, nil
}

func (t *Type) checkLen(n int) *mismatch {
	switch {
	case n >= t.MinLen && (t.MaxLen == 0 || n <= t.MaxLen):
		return nil
	case t.MinLen == t.MaxLen:
		return mismatchf("got %s, want %d", items(n), t.MinLen)
	case n < t.MinLen:
		return mismatchf("got %s, want at least %d", items(n), t.MinLen)
	}
	return mismatchf("got %s, want at most %d", items(n), t.MaxLen)
}

func (t *Type) convertList(l *List) (Value, *mismatch) {
	if err := t.checkLen(l.Len()); err != nil {
		return nil, err
	}
	if t.OneOrList && l.Len() == 1 {
		return t.Elem.convert(l.items[0])
	}
	copies := make([]Value, l.Len())
	for i, item := range l.items {
		var err *mismatch
		if copies[i], err = t.Elem.convert(item); err != nil {
			if _, isNode := item.(*Params); isNode && t.Hint != "" {
				err.msg += "; " + t.Hint
			}
			return nil, err.under(index(i))
		}
	}
	return adopt(&List{typ: t}, copies), nil
}

func (t *Type) convertMap(m *Map) (Value, *mismatch) {
	if err := t.checkLen(m.Len()); err != nil {
		return nil, err
	}
	copies := make([]Value, m.Len())
	for i, key := range m.keys {
		if !utf8.ValidString(key) {
			return nil, mismatchf("got the key %q, want valid UTF-8", key)
		}
		var err *mismatch
		if copies[i], err = t.Elem.convert(m.items[i]); err != nil {
			return nil, err.under(Step{Name: key})
		}
	}
	return adopt(&Map{typ: t, keys: m.Keys()}, copies), nil
}
