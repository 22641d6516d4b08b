package layers

import (
	"errors"
	"fmt"

	"github.com/lingo/lingo/runtime/graph"
)

var errNotCausal = errors.New("is not causal: it mixes positions, so a language model would see its own targets")

func isSequence(s *graph.Scope, x graph.Tensor) bool {
	return s.Settings().Sequence != nil && x.Rank() == 3
}

// sequence describes the batch, of which x must hold a vector at each position.
func sequence(s *graph.Scope, x graph.Tensor) *graph.Sequence {
	if !isSequence(s, x) {
		s.Fail(fmt.Errorf("got input of shape %v, want embedded text: [batch, time, width]", x))
	}
	return s.Settings().Sequence
}

// refuseSequence is for layers that would mix padding, or the future, into a position.
func refuseSequence(s *graph.Scope, x graph.Tensor, instead string) {
	switch {
	case !isSequence(s, x):
	case s.Settings().Causal:
		s.Fail(errNotCausal)
	default:
		s.Fail(fmt.Errorf("cannot take a sequence, since padding would change its result; use %s", instead))
	}
}
