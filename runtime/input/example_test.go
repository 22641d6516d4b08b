package input_test

import (
	"fmt"
	"io"
	"log"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
)

// Parity is a class: an experiment can write Parity(bits = 2, batch_size = 3).
type Parity struct {
	input.Base `doc:"Every string of bits, labelled by whether it has an odd number of ones."`
	Bits       int `param:"bits,required" min:"1" max:"20" doc:"Length of a string."`
	BatchSize  int `param:"batch_size" min:"1" doc:"Strings in a batch."`
}

func init() { registry.Register(Parity{BatchSize: 32}) }

func (p *Parity) Layouts(input.Limits) [][]input.Feature {
	return [][]input.Feature{{
		{Name: input.Inputs, Shape: []int{p.BatchSize, p.Bits}},
		{Name: input.Labels, Shape: []int{p.BatchSize}},
	}}
}

func (p *Parity) Open(limits input.Limits) (input.Source, error) {
	if limits.NumClasses == 1 {
		return nil, p.Errorf("", "has 2 classes, but num_classes is 1")
	}
	return &paritySource{Parity: p, layout: p.Layouts(input.Limits{})[0]}, nil
}

type paritySource struct {
	*Parity
	layout            []input.Feature
	read, end, offset int
}

func (s *paritySource) Size() input.Size { return input.Size{Samples: 1 << s.Bits} }
func (s *paritySource) Close() error     { return nil }

func (s *paritySource) Start(pass input.Pass) error {
	s.read, s.end, s.offset = 0, s.Size().Samples, 0
	if pass.Limit > 0 {
		s.end = min(s.end, pass.Limit)
	}
	if pass.Training {
		s.offset = int(pass.Seed) + pass.Epoch // the least of shuffles
	}
	return nil
}

func (s *paritySource) Read(b *input.Batch) error {
	if s.read == s.end {
		return io.EOF
	}
	b.Resize(s.layout, min(s.BatchSize, s.end-s.read))
	inputs, labels := b.Features[0].Data, b.Features[1].Data
	for row := range b.Samples {
		ones := 0
		for i := range s.Bits {
			bit := (s.offset + s.read) >> i & 1
			inputs[row*s.Bits+i] = float32(bit)
			ones += bit
		}
		labels[row] = float32(ones % 2)
		s.read++
	}
	return nil
}

func Example() {
	source, err := (&Parity{Bits: 2, BatchSize: 3}).Open(input.Limits{NumClasses: 2})
	if err != nil {
		log.Fatal(err)
	}
	if err := source.Start(input.Pass{}); err != nil {
		log.Fatal(err)
	}
	for b := new(input.Batch); source.Read(b) == nil; {
		fmt.Println(b.Features)
	}
	// Output:
	// [{inputs [3 2] 0 [0 0 1 0 0 1]} {labels [3] 0 [0 1 1]}]
	// [{inputs [1 2] 0 [1 1]} {labels [1] 0 [0]}]
}
