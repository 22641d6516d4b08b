package model

import (
	"testing"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// GraphCounter counts the training graphs that it is added to.
type GraphCounter struct {
	layer.Base `doc:"Counts graphs."`
	graphs     int
}

func init() { registry.Register(GraphCounter{}) }

func (c *GraphCounter) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	if s.Training() {
		c.graphs++
	}
	return x
}

func TestCheckBuildsEachGraphOnce(t *testing.T) {
	tinyrun.Enter(t)
	m, err := open(t, "tiny.star", "layers=[Flatten(), GraphCounter()]", `train.keep_best=MetricHistory(split = "test")`).Build()
	must(t, err)
	_, err = m.Check()
	must(t, err)
	if got := registry.Find[*GraphCounter](m.Root)[0].graphs; got != 1 {
		t.Errorf("built the training graph %d times, want once", got)
	}
}
