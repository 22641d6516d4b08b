package script

import (
	"math"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A counter does an optimizer's arithmetic on scope.step. It works on the host and
// in float64, since in float32 a bias correction such as 1 - 0.999^t loses half of
// its digits. Equal expressions give one tensor, for all variables.
type counter struct {
	scope   *graph.Scope
	step    graph.Tensor
	values  map[*ir.Node]*series
	results map[expression]graph.Tensor
}

// A series is a number for each step. It remembers the last, since expressions share their parts.
type series struct {
	compute func(step int) float64
	step    int
	value   float64
}

func (s *series) at(step int) float64 {
	if s.step != step {
		s.step, s.value = step, s.compute(step)
	}
	return s.value
}

// A term is a series, or else a number.
type term struct {
	series *series
	number float64
}

func (t term) at(step int) float64 {
	if t.series == nil {
		return t.number
	}
	return t.series.at(step)
}

type expression struct {
	function string
	x, y     term
}

// scalarFunctions are the operators, and the functions of nn, that a counter works out.
var scalarFunctions = map[string]func(x, y float64) float64{
	"+":          func(x, y float64) float64 { return x + y },
	"-":          func(x, y float64) float64 { return x - y },
	"*":          func(x, y float64) float64 { return x * y },
	"/":          func(x, y float64) float64 { return x / y },
	"nn.pow":     math.Pow,
	"nn.maximum": math.Max,
	"nn.minimum": math.Min,
	"nn.sqrt":    func(x, _ float64) float64 { return math.Sqrt(x) },
	"nn.rsqrt":   func(x, _ float64) float64 { return 1 / math.Sqrt(x) },
	"nn.exp":     func(x, _ float64) float64 { return math.Exp(x) },
	"nn.log":     func(x, _ float64) float64 { return math.Log(x) },
	"nn.floor":   func(x, _ float64) float64 { return math.Floor(x) },
}

func newCounter(s *graph.Scope, updatesDone func(step int) int) *counter {
	c := &counter{scope: s, values: map[*ir.Node]*series{}, results: map[expression]graph.Tensor{}}
	c.step = c.add(func(step int) float64 { return float64(updatesDone(step)) })
	return c
}

func (c *counter) add(compute func(step int) float64) graph.Tensor {
	s := &series{compute: compute, step: -1}
	x := c.scope.Counted(s.at)
	c.values[node(x)] = s
	return x
}

// counted applies a function to one or two operands, if they are made of scope.step and numbers alone.
func (t *trace) counted(function string, operands ...starlark.Value) (_ starlark.Value, ok bool) {
	f := scalarFunctions[function]
	if t.update == nil || f == nil {
		return nil, false
	}
	c := t.update.counter
	var terms [2]term
	for i, v := range operands {
		if x, isTensor := v.(tensor); isTensor {
			terms[i].series, ok = c.values[node(x.x)]
		} else {
			terms[i].number, ok = starlark.AsFloat(v)
		}
		if !ok {
			return nil, false
		}
	}
	e := expression{function, terms[0], terms[1]}
	if _, known := c.results[e]; !known {
		c.results[e] = c.add(func(step int) float64 { return f(e.x.at(step), e.y.at(step)) })
	}
	return t.wrap(c.results[e]), true
}
