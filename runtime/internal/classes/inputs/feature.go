package inputs

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/data/table"
)

func init() {
	registry.Family[Feature]("feature")
	registry.Register(NumberFeature{})
	registry.Register(ArrayFeature{})
	registry.Register(ImageFeature{})
}

// A Feature is a class that makes tensors of a column of [Records].
type Feature interface {
	base() *featureBase
	// layout gives its tensors, for a batch whose texts are padded to time.
	layout(rows, time int, limits input.Limits) []input.Feature
	// encode adds a part to s for each of them. Several threads call it at once.
	encode(s *sample, cell rows.Value, limits input.Limits) error
	// placeholder stands in for the cell, where a file to predict for lacks the column.
	placeholder(*rows.File) rows.Value
}

type featureBase struct {
	registry.Node
	Column string `param:"column" doc:"The column to read. Empty means the feature's name."`

	name string
}

func (f *featureBase) base() *featureBase { return f }

func (f *featureBase) column() string { return cmp.Or(f.Column, f.name) }

func (*featureBase) placeholder(*rows.File) rows.Value { return rows.TextOf("") }

// withCell calls use with a feature's cell of a row, and gives its error the cell's place.
func withCell(row rows.Row, f Feature, use func(rows.Value) error) error {
	cell, err := cellOf(row, f.base().column())
	if err != nil {
		return err
	}
	if err := use(cell); err != nil {
		return row.CellError(f.base().column(), err)
	}
	return nil
}

// NumberFeature reads one number.
type NumberFeature struct {
	featureBase `doc:"A number for each row, as [batch]."`
	Standardize bool   `param:"standardize" doc:"Subtracts the training split's mean, and divides by its standard deviation."`
	Decimal     string `param:"decimal" doc:"The decimal mark of numbers that are stored as text, \".\" or \",\". The other mark may then group thousands. Empty means a point, and no groups."`

	fitted featureStatistics
}

// Validate checks the decimal mark.
func (f *NumberFeature) Validate() error { return checkDecimal(&f.Node, f.Decimal) }

func (f *NumberFeature) layout(rows, _ int, limits input.Limits) []input.Feature {
	layout := []input.Feature{{Name: f.name, Shape: []int{rows}}}
	if f.centers(limits) {
		layout = append(layout, input.Feature{Name: input.CenteredLabels, Shape: []int{rows}})
	}
	return layout
}

func (f *NumberFeature) centers(limits input.Limits) bool {
	return limits.Regression && f.name == input.Labels && needCentering(f.fitted.Mean, f.fitted.Deviation)
}

func (f *NumberFeature) parse(cell rows.Value) (float64, error) {
	x, ok := numberOf(cell)
	if f.Decimal != "" && cell.Kind == rows.Text {
		x, ok = table.ParseNumber(rows.Tidy(cell.Text), f.Decimal[0])
	}
	if ok {
		return x, checkFloat32(x)
	}
	return 0, fmt.Errorf("got %s, want a number such as 12%s5; correct it, set decimal, or mend or drop the row in a transform", cell.Describe(), cmp.Or(f.Decimal, "."))
}

func checkFloat32(x float64) error {
	if math.Abs(x) > math.MaxFloat32 {
		return fmt.Errorf("got %g, which is too large for float32; scale it down, or drop the row, in a transform", x)
	}
	return nil
}

// numberOf reads a finite number.
func numberOf(v rows.Value) (x float64, ok bool) {
	switch x = v.Number; v.Kind {
	case rows.Float:
	case rows.Bool:
		if v.Text == "true" {
			x = 1
		}
	case rows.Int, rows.Text:
		var err error
		if x, err = strconv.ParseFloat(strings.Replace(rows.Tidy(v.Text), "−", "-", 1), 64); err != nil {
			return 0, false
		}
	default:
		return 0, false
	}
	return x, math.Abs(x) <= math.MaxFloat64
}

func (f *NumberFeature) encode(s *sample, cell rows.Value, limits input.Limits) error {
	x, err := f.parse(cell)
	if f.Standardize {
		x = (x - f.fitted.Mean) / f.fitted.Deviation
	}
	if put(s, x); f.centers(limits) {
		put(s, x-f.fitted.Mean)
	}
	return err
}

func (*NumberFeature) placeholder(file *rows.File) rows.Value { return zeroIn(file) }

func zeroIn(file *rows.File) rows.Value {
	if file.Typed {
		return rows.Value{Kind: rows.Int, Text: "0"}
	}
	return rows.TextOf("0")
}

// ArrayFeature reads numbers of a fixed shape.
type ArrayFeature struct {
	featureBase `doc:"Numbers of a fixed shape for each row, as [batch, ...]. A cell is a list, which may be nested, or text such as \"[1, 2]\" or \"1 2\"."`
	Shape       []int `param:"shape,required" minlen:"1" maxlen:"4" min:"1" max:"16777216" doc:"The shape of one row's numbers, which are in row-major order."`

	fitted featureStatistics // of all the numbers, if they are a Regressor's labels
}

// Validate refuses a shape that no cell could fill.
func (f *ArrayFeature) Validate() error {
	size := 1
	for _, dim := range f.Shape {
		if size *= dim; size > maxTokens {
			return f.Errorf("shape", "got %s, want at most %d numbers in all", list(f.Shape), maxTokens)
		}
	}
	return nil
}

func (f *ArrayFeature) layout(rows, _ int, _ input.Limits) []input.Feature {
	return []input.Feature{{Name: f.name, Shape: append([]int{rows}, f.Shape...)}}
}

func (f *ArrayFeature) encode(s *sample, cell rows.Value, limits input.Limits) error {
	values, err := f.parse(cell)
	if put(s, values...); err != nil || f.name != input.Labels {
		return err
	}
	if i, want := findBadLabel(values, limits); i >= 0 {
		return fmt.Errorf("got %v at %s, want %s", values[i], indexIn(f.Shape, i), want+ignoreAdvice(values[i], limits))
	}
	return nil
}

func (f *ArrayFeature) parse(cell rows.Value) ([]float64, error) {
	if cell.Kind == rows.Text {
		words := strings.FieldsFunc(cell.Text, func(r rune) bool { return strings.ContainsRune("[](),; \t\r\n", r) })
		cell = rows.Value{Kind: rows.List}
		for _, word := range words {
			cell.Items = append(cell.Items, rows.TextOf(word))
		}
	}
	return appendArray(nil, cell, f.Shape)
}

// appendArray takes a list for each of the first axes, and then the numbers of all the others in one.
func appendArray(values []float64, v rows.Value, shape []int) (_ []float64, err error) {
	size := rowSize(&input.Feature{Shape: slices.Concat([]int{1}, shape)})
	nested := len(shape) > 1 && len(v.Items) > 0 && v.Items[0].Kind == rows.List
	if nested {
		size = shape[0]
	}
	if v.Kind != rows.List || len(v.Items) != size {
		return nil, fmt.Errorf("got %s, want a list of %d for the shape %s", v.Describe(), size, list(shape))
	}
	for _, item := range v.Items {
		if nested {
			if values, err = appendArray(values, item, shape[1:]); err != nil {
				return nil, err
			}
			continue
		}
		x, ok := numberOf(item)
		if !ok {
			return nil, fmt.Errorf("got %s in the list, want a number", item.Describe())
		}
		if err := checkFloat32(x); err != nil {
			return nil, err
		}
		values = append(values, x)
	}
	return values, nil
}
