package main

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// Snake is the activation of Ziyin, Hartwig and Ueda (2020).
type Snake struct {
	layer.Base `doc:"A periodic activation, x + sin²(ax)/a, which learns a for each channel."`
	Frequency  float64 `param:"frequency" above:"0" doc:"Where a starts."`
}

func init() { registry.Register(Snake{Frequency: 1}) }

// Forward implements layer.Layer.
func (l *Snake) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	a := s.Scale("a", x.Dim(-1)).Times(l.Frequency)
	sine := x.Mul(a).Sin()
	return x.Add(sine.Mul(sine).Div(a))
}
