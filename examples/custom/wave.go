package main

import (
	"io"
	"math"
	"math/rand/v2"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
)

// Wave is data that needs no file.
type Wave struct {
	input.Base `doc:"Evenly spaced points x from -π to π, labelled by sin(2x)."`
	Points     int `param:"points,required" min:"1" max:"1000000" doc:"How many there are."`
	BatchSize  int `param:"batch_size" min:"1" doc:"Points in a batch."`
}

func init() { registry.Register(Wave{BatchSize: 32}) }

// Layouts implements input.Input.
func (w *Wave) Layouts(input.Limits) [][]input.Feature {
	shape := []int{w.BatchSize, 1}
	return [][]input.Feature{{{Name: input.Inputs, Shape: shape}, {Name: input.Labels, Shape: shape}}}
}

// Open implements input.Input.
func (w *Wave) Open(limits input.Limits) (input.Source, error) {
	if limits.NumClasses > 0 {
		return nil, w.Errorf("", "its labels are numbers, not classes; use a Regression")
	}
	return &waveSource{Wave: w}, nil
}

type waveSource struct {
	*Wave
	unread []int // the rest of the pass
}

func (s *waveSource) Size() input.Size { return input.Size{Samples: s.Points} }
func (*waveSource) Close() error       { return nil }

func (s *waveSource) Start(pass input.Pass) error {
	s.unread = make([]int, s.Points)
	for i := range s.unread {
		s.unread[i] = i
	}
	if pass.Training {
		s.unread = rand.New(rand.NewPCG(pass.Seed, uint64(pass.Epoch))).Perm(s.Points)
	}
	if pass.Limit > 0 {
		s.unread = s.unread[:min(pass.Limit, s.Points)]
	}
	return nil
}

func (s *waveSource) Read(b *input.Batch) error {
	if len(s.unread) == 0 {
		return io.EOF
	}
	b.Resize(s.Layouts(input.Limits{})[0], min(s.BatchSize, len(s.unread)))
	for row, point := range s.unread[:b.Samples] {
		x := math.Pi * (float64(2*point+1)/float64(s.Points) - 1)
		b.Features[0].Data[row], b.Features[1].Data[row] = float32(x), float32(math.Sin(2*x))
	}
	s.unread = s.unread[b.Samples:]
	return nil
}
