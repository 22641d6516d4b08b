package cli

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/lingo/lingo/runtime"
)

// This file writes the predictions of a task that names its outputs.

// csvOutputs gives each number a column, and each sequence one cell of JSON.
func csvOutputs(w io.Writer) func(runtime.Prediction) error {
	out := csv.NewWriter(w)
	var widths []int // of the first sample's outputs
	return func(p runtime.Prediction) error {
		var header, row []string
		for i, o := range slices.Concat(p.Labels, p.Outputs) {
			cells := cellsOf(o)
			if i == len(widths) {
				widths, header = append(widths, len(cells)), append(header, columnsOf(o)...)
			}
			if len(cells) != widths[i] {
				return fmt.Errorf("the output %q has %d numbers for one sample and %d for another, which do not make a table; use --format jsonl", o.Name, widths[i], len(cells))
			}
			row = append(row, cells...)
		}
		rows := [][]string{withKeys(p, row)}
		if header != nil {
			rows = slices.Insert(rows, 0, withKeyNames(p, header))
		}
		return out.WriteAll(rows)
	}
}

func cellsOf(o runtime.Output) (cells []string) {
	if o.Sequence {
		return []string{string(appendArray(nil, o.Shape, o.Data, o.Classes))}
	}
	for _, x := range o.Data {
		if name, ok := className(x, o.Classes); ok {
			cells = append(cells, asText(name))
		} else {
			cells = append(cells, spellNumber(x))
		}
	}
	return cells
}

// className returns the name of the class x. What is no class, such as -1, has none.
func className(x float32, classes []string) (_ string, ok bool) {
	if v := float64(x); v >= 0 && v < float64(len(classes)) && v == math.Trunc(v) {
		return classes[int(v)], true
	}
	return "", false
}

func columnsOf(o runtime.Output) (names []string) {
	if o.Sequence || len(o.Data) == 1 {
		return []string{asText(o.Name)}
	}
	for i := range o.Data {
		names = append(names, asText(o.Name+"_"+strconv.Itoa(i)))
	}
	return names
}

// spellNumber keeps whole numbers, such as ids, free of an exponent.
func spellNumber(x float32) string {
	const exact = 1 << 24
	if v := float64(x); v == math.Trunc(v) && math.Abs(v) <= exact {
		return strconv.Itoa(int(v))
	}
	return strconv.FormatFloat(float64(x), 'g', -1, 32)
}

// appendArray spells a tensor as nested JSON arrays, with null for what is not finite.
func appendArray(b []byte, shape []int, data []float32, classes []string) []byte {
	if len(shape) == 0 {
		if name, ok := className(data[0], classes); ok {
			return appendString(b, name)
		}
		if x := float64(data[0]); math.IsNaN(x) || math.IsInf(x, 0) {
			return append(b, "null"...)
		}
		return append(b, spellNumber(data[0])...)
	}
	b = append(b, '[')
	for i := range shape[0] {
		if i > 0 {
			b = append(b, ',')
		}
		width := len(data) / shape[0]
		b = appendArray(b, shape[1:], data[i*width:][:width], classes)
	}
	return append(b, ']')
}

func appendString(b []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // Any string can be marshalled.
	return append(b, quoted...)
}

// jsonOutputs writes an object for each sample, with the outputs in the task's order.
func jsonOutputs(w io.Writer) func(runtime.Prediction) error {
	return func(p runtime.Prediction) error {
		line := []byte("{")
		names, values := keysOf(p)
		for i, name := range names {
			line = append(appendString(fmt.Appendf(line, `"%s":`, name), values[i]), ',')
		}
		for _, o := range slices.Concat(p.Labels, p.Outputs) {
			line = append(appendArray(fmt.Appendf(line, `"%s":`, o.Name), o.Shape, o.Data, o.Classes), ',') // A name is an identifier.
		}
		_, err := w.Write(append(line[:len(line)-1], "}\n"...))
		return err
	}
}
