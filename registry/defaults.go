package registry

import (
	"reflect"

	"github.com/lingo/lingo/params"
)

// encode turns a Go default into a value. The caller holds mu.
func encode(v reflect.Value) (params.Value, error) {
	switch v.Kind() {
	case reflect.Bool:
		return params.Bool(v.Bool()), nil
	case reflect.Int, reflect.Int64:
		return params.Int(v.Int()), nil
	case reflect.Float64:
		return params.Float(v.Float()), nil
	case reflect.String:
		return params.String(v.String()), nil
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			return params.None{}, nil
		}
		return encode(v.Elem())
	case reflect.Slice:
		items := make([]params.Value, v.Len())
		for i := range items {
			var err error
			if items[i], err = encode(v.Index(i)); err != nil {
				return nil, err
			}
		}
		return params.NewList(items...), nil
	case reflect.Map:
		items := map[string]params.Value{}
		for key, item := range v.Seq2() {
			var err error
			if items[key.String()], err = encode(item); err != nil {
				return nil, err
			}
		}
		return params.NewMap(items), nil
	}
	if file, ok := reflect.TypeAssert[File](v); ok {
		return file, nil
	}
	return encodeNode(v)
}

func encodeNode(v reflect.Value) (params.Value, error) {
	e, err := entryOf(v.Type())
	if err != nil {
		return nil, err
	}
	p := params.New(e.class, params.Origin{})
	if v.IsZero() {
		return p, nil
	}
	for i, f := range e.class.Fields {
		field := v.FieldByIndex(e.indices[i])
		// Where zero is no value of the field, it means "not given".
		if field.IsZero() && (f.Default == params.None{} || f.Type.OneOrList || f.Type.Family != "") {
			continue
		}
		value, err := encode(field)
		if err != nil {
			return nil, err
		}
		if err := p.Set(f.Name, value, params.Origin{}); err != nil {
			return nil, err
		}
	}
	return p, nil
}
