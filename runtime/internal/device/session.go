package device

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

// A Session holds the variables that plans share by path, and one arena, which
// they can share because they run one at a time.
type Session struct {
	device        Device
	variables     map[string]Tensor
	transient     map[string]bool
	unset         map[string]func([]float32) // the Init of each variable that is yet to get values
	packings      map[string]*ir.Packing
	packedBuffers []Buffer // which the packed variables are views of
	arena         Buffer
	arenaSize     int
	bound         []*Program // to the arena
}

// NewSession returns a session that owns d.
func NewSession(d Device) *Session {
	return &Session{device: d, variables: map[string]Tensor{}, transient: map[string]bool{}, unset: map[string]func([]float32){}, packings: map[string]*ir.Packing{}}
}

// Variables returns, by path, the variables that are not transient.
func (s *Session) Variables() map[string]Tensor {
	s.Initialize()
	lasting := maps.Clone(s.variables)
	maps.DeleteFunc(lasting, func(path string, _ Tensor) bool { return s.transient[path] })
	return lasting
}

// Device returns the session's device.
func (s *Session) Device() Device { return s.device }

// Close frees the session's memory and closes its device.
func (s *Session) Close() {
	s.freeArena()
	for _, v := range s.variables {
		v.Buffer.Free()
	}
	for _, b := range s.packedBuffers {
		b.Free()
	}
	clear(s.variables)
	s.packedBuffers = nil
	s.device.Close()
}

func (s *Session) freeArena() {
	for len(s.bound) > 0 {
		s.bound[0].Unbind()
	}
	if s.arena != nil {
		s.arena.Free()
	}
	s.arena, s.arenaSize = nil, 0
}

// Load makes room for p. Its new variables are initialised when they are first
// needed, unless Fill has given them values by then.
func (s *Session) Load(p *plan.Plan) (*Program, error) {
	if err := s.createPacked(p.Variables); err != nil {
		return nil, err
	}
	for _, v := range p.Variables {
		if err := s.create(v); err != nil {
			return nil, fmt.Errorf("variable %s: %w", v.Path, err)
		}
	}
	if s.arena == nil || p.ArenaSize > s.arenaSize {
		s.freeArena()
		arena, err := s.device.Alloc(p.ArenaSize)
		if err != nil {
			return nil, err
		}
		s.arena, s.arenaSize = arena, p.ArenaSize
	}
	return &Program{session: s, plan: p}, nil
}

func (s *Session) create(v *ir.Variable) error {
	if old, ok := s.variables[v.Path]; ok {
		if !old.Shape.Equal(v.Shape) {
			return fmt.Errorf("got shape %v, but it already has shape %v", v.Shape, old.Shape)
		}
		if held := s.packings[v.Path]; (held == nil) != (v.Packing == nil) || held != nil && *held != *v.Packing {
			return errors.New("one graph would hold it packed, and another in some other way; set frozen_dtype to float32")
		}
		if old.DType != v.DType {
			return fmt.Errorf("got type %v, but it already has type %v", v.DType, old.DType)
		}
		return nil
	}
	buffer, err := s.device.Alloc(v.DType.Words(v.Shape))
	if err != nil {
		return err
	}
	if v.Init != nil {
		s.unset[v.Path] = v.Init
	}
	s.variables[v.Path], s.transient[v.Path] = Tensor{v.Shape, buffer, v.DType}, v.Transient
	return nil
}

// Drop frees a variable. Every program that uses it must have been unbound, and not run again.
func (s *Session) Drop(path string) {
	if v, ok := s.variables[path]; ok {
		v.Buffer.Free()
		delete(s.variables, path)
		delete(s.transient, path)
		delete(s.unset, path)
	}
}

// Has reports whether a plan that was loaded has the variable.
func (s *Session) Has(path string) bool {
	_, ok := s.variables[path]
	return ok
}

// Fill has fill write all the values of a variable that the session has.
func (s *Session) Fill(path string, fill func(values []float32) error) error {
	delete(s.unset, path)
	if s.packings[path] != nil {
		return s.fillWhole(path, fill)
	}
	return s.variables[path].update(fill)
}

// Initialize gives their first values to the variables that have none yet.
func (s *Session) Initialize() {
	for _, path := range s.LargestFirst(slices.Collect(maps.Keys(s.unset))) {
		init := s.unset[path]
		_ = s.Fill(path, func(values []float32) error { init(values); return nil })
	}
}

// Read returns the values of a variable, or nil if the session lacks it. They are
// valid until the variable changes.
func (s *Session) Read(path string) ([]float32, error) {
	if s.packings[path] != nil {
		return nil, fmt.Errorf("%s is held packed, and cannot be read back", path)
	}
	s.Initialize()
	var values []float32
	if v, ok := s.variables[path]; ok {
		values = v.Values()
	}
	_, err := s.device.Collect() // for a read that failed
	return values, err
}

func (s *Session) tensors(operands ...plan.Operand) []Tensor {
	tensors := make([]Tensor, len(operands))
	for i, o := range operands {
		if o.Variable != nil {
			tensors[i] = Tensor{o.Shape, s.variables[o.Variable.Path].Buffer.Slice(0, o.Words()), o.DType}
		} else {
			tensors[i] = Tensor{o.Shape, s.arena.Slice(o.Offset, o.Offset+o.Words()), o.DType}
		}
	}
	return tensors
}
