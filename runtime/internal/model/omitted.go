package model

import (
	"errors"
	"slices"

	"github.com/lingo/lingo/runtime/internal/device/packer"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/model/published"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
)

// A Completed is a checkpoint, with the published weights that it leaves out. It must be closed.
type Completed struct {
	engine.Weights
	file      *checkpoint.File
	published *published.Weights // nil if the file leaves out nothing
}

// Complete opens what a checkpoint of the run in dir leaves out, and refuses published
// weights that are not those of the run.
func (m *Model) Complete(dir rundir.Dir, c *checkpoint.File) (*Completed, error) {
	if c.Omitted == 0 {
		return &Completed{Weights: c, file: c}, nil
	}
	if len(m.Published) == 0 {
		return nil, Misfit(dir.CheckpointPath(c.Step), errors.New("it leaves out published weights, and the experiment names none"))
	}
	w, err := m.OpenPretrainedOf(dir)
	if err != nil {
		return nil, err
	}
	return &Completed{engine.Overlay{c, w}, c, w}, nil
}

// Stream implements [engine.Streamer].
func (c *Completed) Stream(name string) (packer.Source, bool) { return engine.Stream(c.Weights, name) }

// Close closes the checkpoint and the published weights.
func (c *Completed) Close() {
	c.file.Close()
	c.ClosePublished()
}

// ClosePublished leaves the checkpoint to whoever opened it.
func (c *Completed) ClosePublished() { c.published.Close() }

// AsPublished returns those of the variables that have their published values.
func (c *Completed) AsPublished(variables []string) ([]string, error) {
	return slices.DeleteFunc(variables, func(name string) bool { _, held := c.file.Shape(name); return held || !has(c, name) }), nil
}

// AsPublished returns those of the variables that start with their published values,
// even if that is by way of a warm start.
func (s *Start) AsPublished(variables []string) (same []string, err error) {
	if s.published == nil {
		return nil, nil
	}
	for _, name := range variables {
		equal := has(s.published, name)
		if equal && has(s.warm, name) {
			if equal, err = engine.Equal(s.warm, s.published, name); err != nil {
				return nil, err
			}
		}
		if equal {
			same = append(same, name)
		}
	}
	return same, nil
}

func has(w engine.Weights, name string) bool {
	_, ok := w.Shape(name)
	return ok
}
