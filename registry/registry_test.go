package registry

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/params"
)

type Shape interface{ area() float64 }

type Colour string

func (Colour) Choices() []string { return []string{"red", "blue"} }

type Named struct {
	Node
	Name string `param:"name"`
}

type Square struct {
	Named `doc:"A square."`
	Side  float64 `param:"side" above:"0" doc:"Its width."`
}

func (s *Square) area() float64 { return s.Side * s.Side }

var errOdd = errors.New("odd")

func (s *Square) Validate() error {
	if s.Side == 13 {
		return errors.Join(s.Errorf("side", "unlucky"), errOdd)
	}
	return nil
}

type Pen struct {
	Node
	Colour Colour `param:"colour"`
	Width  int    `param:"width,required"`
}

type Drawing struct {
	Node
	Shapes  []Shape           `param:"shapes"`
	Logo    Shape             `param:"logo"`
	Border  Shape             `param:"border"`
	Frame   Square            `param:"frame"`
	Inset   *Drawing          `param:"inset"`
	Pens    []*Pen            `param:"pen,oneorlist,alias"`
	Stamps  map[string]Square `param:"stamps"`
	Size    []int             `param:"size" minlen:"2" maxlen:"2" min:"1"`
	Copies  *int              `param:"copies"`
	Paper   File              `param:"paper"`
	Draft   bool              `param:"draft,inherit"`
	Ignored int
}

func init() {
	Register(Drawing{Logo: &Square{}, Frame: Square{Side: 9}, Ignored: 1})
	Register(Square{Side: 1})
	Register(Pen{Colour: "red"})
	Family[Shape]("shape")
}

func newNode(t *testing.T, class string, line int, values map[string]params.Value) *params.Params {
	t.Helper()
	c, ok := Lookup(class)
	if !ok {
		t.Fatalf("no class %s", class)
	}
	p := params.New(c, params.Origin{Pos: params.Pos{File: "a.star", Line: line, Col: 1}})
	for path, v := range values {
		if err := p.Set(path, v, params.Origin{Pos: params.Pos{File: "a.star", Line: line, Col: 9}}); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

func TestSchema(t *testing.T) {
	var got []string
	for _, c := range Classes() {
		got = append(got, fmt.Sprint(c.Name, c.Families, c.Doc))
		for _, f := range c.Fields {
			got = append(got, fmt.Sprintf("  %s = %s: %s. %s", f.Name, params.Format(f.Default), f.Type, f.Doc))
		}
	}
	want := []string{
		"Drawing[]",
		"  shapes = []: a list of shapes. ",
		"  logo = Square(): a shape. ",
		"  border = None: a shape, or None. ",
		"  frame = Square(side = 9.0): a Square. ",
		"  inset = None: a Drawing, or None. ",
		"  pen = Pen(): a Pen or a list of them. ",
		"  stamps = {}: a dict of Squares by name. ",
		"  size = None: a list of ints of at least 1, or None. ",
		"  copies = None: an int, or None. ",
		`  paper = "": a file name. `,
		"  draft = None: True or False, or None. ",
		"Pen[]",
		`  colour = "red": "red" or "blue". `,
		"  width = None: an int. ",
		"Square[shape]A square.",
		`  name = "": a string. `,
		"  side = 1.0: a number above 0. Its width.",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBuild(t *testing.T) {
	square := newNode(t, "Square", 2, map[string]params.Value{"side": params.Int(2)})
	got, err := Build[*Drawing](newNode(t, "Drawing", 1, map[string]params.Value{
		"shapes": params.NewList(square, square),
		"stamps": params.NewMap(map[string]params.Value{"a b": square}),
		"width":  params.Int(3),
		"size":   params.NewList(params.Int(4), params.Int(5)),
		"copies": params.Int(0),
		"paper":  params.File{Name: "a.txt", Dir: "dir"},
	}))
	if err != nil {
		t.Fatal(err)
	}
	want := &Drawing{
		Shapes: []Shape{&Square{Side: 2}, &Square{Side: 2}},
		Logo:   &Square{Side: 1},
		Frame:  Square{Side: 9},
		Pens:   []*Pen{{Colour: "red", Width: 3}},
		Stamps: map[string]Square{"a b": {Side: 2}},
		Size:   []int{4, 5},
		Copies: new(0),
		Paper:  File{Name: "a.txt", Dir: "dir"},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreTypes(Node{})); diff != "" {
		t.Error(diff)
	}
	stamp := got.Stamps["a b"]
	for want, n := range map[string]*Node{
		"Drawing  drawing":          &got.Node,
		"Square shapes[1] square_1": &got.Shapes[1].(*Square).Node,
		"Square frame frame":        &got.Frame.Node,
		"Pen pen pen_0":             &got.Pens[0].Node,
		`Square stamps["a b"] a b`:  &stamp.Node,
	} {
		if got := n.ClassName() + " " + n.Path() + " " + n.DefaultedName(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBuildErrors(t *testing.T) {
	unlucky := newNode(t, "Square", 2, map[string]params.Value{"side": params.Int(13)})
	_, invalid := Build[*Drawing](newNode(t, "Drawing", 1, map[string]params.Value{"width": params.Int(1), "shapes": params.NewList(unlucky)}))
	_, incomplete := Build[*Drawing](newNode(t, "Drawing", 1, nil))
	_, wrongClass := Build[Shape](newNode(t, "Pen", 1, map[string]params.Value{"width": params.Int(1)}))
	_, foreign := Build[Shape](params.New(&params.Class{Name: "Square"}, params.Origin{}))
	for want, err := range map[string]error{
		"a.star:2:9: shapes[0].side: unlucky\na.star:2:1: shapes[0]: odd": invalid,
		"a.star:1:1: pen.width: Pen requires width; set it to an int":     incomplete,
		"a.star:1:1: got Pen, want a shape":                               wrongClass,
		"Square is not a registered class":                                foreign,
		"side: unlucky\nodd":                                              (&Square{Side: 13}).Validate(),
	} {
		if got := fmt.Sprint(err); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if !errors.Is(invalid, errOdd) {
		t.Error("the cause was lost")
	}
}

func TestFaultyDeclarations(t *testing.T) {
	for _, c := range []struct {
		value any
		tag   reflect.StructTag
		want  string
	}{
		{0, `param:"cls"`, "an identifier other than"},
		{0, `param:"x,needed"`, "unknown option"},
		{0, `param:"x" min:"1"`, "bad default: got 0"},
		{1, `param:"x,inherit"`, "cannot have a default"},
		{0, `param:"x" minlen:"1"`, "minlen needs"},
		{0, `param:"x" choices:"a"`, "choices needs"},
		{0, `param:"x,alias"`, "alias needs"},
		{"", `param:"x" max:"1"`, "max needs"},
		{[]int{}, `param:"x,oneorlist"`, "oneorlist needs"},
		{float32(0), `param:"x"`, "cannot have the type float32"},
		{Named{}, `param:"x"`, "is not registered"},
		{[]error{}, `param:"x"`, "not declared with registry.Family"},
	} {
		_, err := newField(reflect.StructField{Name: "X", Type: reflect.TypeOf(c.value), Tag: c.tag}, reflect.ValueOf(c.value))
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", c.tag, err, c.want)
		}
	}
}

func TestFaultyRegistrationsPanic(t *testing.T) {
	for want, register := range map[string]func(){
		"both registered as Pen": func() { Register(Pen{}) },
		"embeds registry.Node":   func() { Register(File{}) },
		"must be an interface":   func() { Family[Pen]("pen") },
		"clashes with":           func() { Family[embedsNode]("shape") },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got the panic %q", got)
				}
			}()
			register()
		})
	}
}
