package script

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	config "github.com/lingo/lingo/starlark"
)

func init() {
	registry.Family[rows.Transform]("transform")
	registry.Adapter("transform", Transform{})
	config.RegisterKind(config.Kind{Name: "transform", Function: "apply", Params: []string{"p", "row"}})
}

// Transform serves each class that transform() declares.
type Transform struct {
	registry.Node `doc:"Declares a class of transforms for Records. apply(p, row) gets a dict of plain values, and returns the new row, a list of rows, or None to drop it."`
}

// Apply implements [rows.Transform]. Each call has the limits of a whole config.
func (t *Transform) Apply(row rows.Row) ([]rows.Row, error) {
	plain, err := toStarlark(row.Value)
	if err != nil {
		return nil, row.Errorf("%w", err)
	}
	defer config.Lock(t.Params())() // Rows are read ahead, on a goroutine of their own.
	result, err := config.Call(t.Params(), plain)
	var all []rows.Row
	if err == nil {
		all, err = rowsOf(result, row)
	}
	if err == nil {
		return all, nil
	}
	located := params.ErrorAt(t.Params().Class().Code.FunctionOrigin, err)
	located.Path = t.Path()
	located.Msg += fmt.Sprintf(" (for %s, row %d)", row.File.Name, row.Number)
	if strings.Contains(located.Msg, "not in dict") {
		located.Msg += "; the row has " + row.DescribeColumns()
	}
	return nil, located
}

// rowsOf converts what a transform has made of a row.
func rowsOf(result starlark.Value, row rows.Row) (all []rows.Row, err error) {
	budget := maxRowValues
	v, err := fromStarlark(result, &budget, 0)
	if err != nil {
		return nil, fmt.Errorf("apply returned %w", err)
	}
	items := []rows.Value{v}
	if v.Kind == rows.List || v.Kind == rows.Null {
		items = v.Items
	}
	for _, row.Value = range items {
		if row.Kind != rows.Dict {
			return nil, fmt.Errorf("apply returned %s, want a dict, a list of dicts, or None", spell(result))
		}
		all = append(all, row)
	}
	return all, nil
}

func toStarlark(v rows.Value) (starlark.Value, error) {
	switch v.Kind {
	case rows.Text, rows.Time:
		return starlark.String(v.Text), nil
	case rows.Bytes:
		return starlark.Bytes(v.Text), nil
	case rows.Bool:
		return starlark.Bool(v.Text == "true"), nil
	case rows.Int:
		if n, err := strconv.ParseInt(v.Text, 10, 64); err == nil {
			return starlark.MakeInt64(n), nil
		} else if n, err := strconv.ParseUint(v.Text, 10, 64); err == nil {
			return starlark.MakeUint64(n), nil
		}
		x, _ := strconv.ParseFloat(v.Text, 64) // it is all digits
		return starlark.Float(x), nil
	case rows.Float:
		return starlark.Float(v.Number), nil
	case rows.List, rows.Dict:
		return collectionOf(v)
	}
	return starlark.None, nil
}

func collectionOf(v rows.Value) (_ starlark.Value, err error) {
	items := make([]starlark.Value, len(v.Items))
	for i, item := range v.Items {
		if items[i], err = toStarlark(item); err != nil {
			return nil, err
		}
	}
	if v.Kind == rows.List {
		return starlark.NewList(items), nil
	}
	dict := starlark.NewDict(len(items))
	for i, key := range v.Keys {
		before := dict.Len()
		_ = dict.SetKey(starlark.String(key), items[i]) // A new dict takes any string.
		if dict.Len() == before && key != "" {
			return nil, fmt.Errorf("has two columns named %q; rename one", key)
		}
	}
	return dict, nil
}

// What a transform returns may share its parts, or contain itself.
const (
	maxRowValues = 1 << 21
	maxRowDepth  = 100
)

// fromStarlark converts a plain value. Its error follows "returned".
func fromStarlark(x starlark.Value, budget *int, depth int) (v rows.Value, err error) {
	if *budget--; *budget < 0 || depth > maxRowDepth {
		return v, fmt.Errorf("more than the limit of %d values, or of %d levels", maxRowValues, maxRowDepth)
	}
	add := func(item starlark.Value) bool {
		var converted rows.Value
		converted, err = fromStarlark(item, budget, depth+1)
		v.Items = append(v.Items, converted)
		return err == nil
	}
	switch x := x.(type) {
	case starlark.NoneType:
	case starlark.String:
		if v = rows.TextOf(string(x)); !utf8.ValidString(v.Text) {
			err = errors.New("a string that ends or begins within a character; a slice counts bytes, so slice a list of its codepoints()")
		}
	case starlark.Bytes:
		v = rows.Value{Kind: rows.Bytes, Text: string(x)}
	case starlark.Bool:
		v = rows.Value{Kind: rows.Bool, Text: strconv.FormatBool(bool(x))}
	case starlark.Int:
		v = rows.Value{Kind: rows.Int, Text: x.String()}
	case starlark.Float:
		v = rows.Value{Kind: rows.Float, Number: float64(x)}
	case *starlark.Dict:
		v.Kind = rows.Dict
		for key, item := range x.Entries() {
			name, ok := key.(starlark.String)
			if !ok {
				return v, fmt.Errorf("a dict with the key %s, want strings", spell(key))
			}
			if v.Keys = append(v.Keys, string(name)); !add(item) {
				break
			}
		}
	case starlark.Indexable:
		v.Kind = rows.List
		for i := range x.Len() {
			if !add(x.Index(i)) {
				break
			}
		}
	default:
		err = fmt.Errorf("%s in a row, want strings, numbers, lists and dicts", spell(x))
	}
	return v, err
}
