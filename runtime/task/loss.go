package task

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
)

// A Loss scores predictions against labels.
type Loss interface {
	// Losses returns one loss for each label, from logits [… C] and class ids
	// [...]. The task leaves out those of padding, and takes the mean.
	//
	// Quantities, soft labels and several labels have the shape of the logits. The
	// losses then have that shape too, or for classes may lack its last axis.
	Losses(s *graph.Scope, logits, labels graph.Tensor) graph.Tensor
}

func init() { registry.Family[Loss]("loss") }
