package engine

import (
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
)

// originals are the float32 values of packed variables, which checkpoints must not lose.
type originals struct {
	given checkpoint.Spool
	first initial // of those that were given none
	room  int64   // the bytes of the largest that may be drawn again while all else is in memory
	last  int     // the size of the one that was read last
}

// keepsOriginal reports whether a variable is packed, and this rank writes its float32 values to checkpoints.
func (e *Engine) keepsOriginal(name string) bool {
	return e.session.Packing(name) != nil && !e.omits(name) && (e.placed == nil || e.placed.rank == 0)
}

// keepOriginal returns a fill that also puts the values aside, if a checkpoint will need them.
func (e *Engine) keepOriginal(name string, fill func([]float32) error) func([]float32) error {
	if !e.keepsOriginal(name) {
		return fill
	}
	return func(values []float32) error {
		if err := fill(values); err != nil {
			return err
		}
		delete(e.originals.first, name)
		return e.originals.given.Add(checkpoint.Tensor{Name: name, Data: values})
	}
}

// drawLargeOriginals initialises the packed variables that a checkpoint would have no room
// to draw again, and puts their values aside. It passes over those that are about to be given some.
func (e *Engine) drawLargeOriginals(given []string) error {
	o := &e.originals
	for _, name := range e.session.LargestFirst(slices.Sorted(maps.Keys(o.first))) {
		if floatBytes*int64(o.first[name].Shape.Size()) <= o.room || !e.keepsOriginal(name) || slices.Contains(given, name) {
			continue
		}
		draw := func(values []float32) error { return o.first.Read(name, values) }
		if err := e.session.Fill(name, e.keepOriginal(name, draw)); err != nil {
			return err
		}
	}
	return nil
}

// Spooled is [checkpoint.Spool.Open] for the float32 values of a packed variable.
func (e *Engine) Spooled(name string) io.Reader { return e.originals.given.Open(name) }

// Values returns those of a variable that this rank has, as it was given them if it is packed.
func (e *Engine) Values(name string) ([]float32, error) {
	if e.session.Packing(name) == nil {
		return e.session.Read(name)
	}
	o := &e.originals
	device.Reclaim(o.last)
	o.last = e.stored[name].Shape.Size()
	switch {
	case e.weights != nil:
		return Values(e.weights, name)
	case !e.keepsOriginal(name):
		return nil, errors.New(name + " is held only in rounded form")
	case o.first[name] != nil:
		return Values(o.first, name)
	}
	return o.given.Values(name)
}
