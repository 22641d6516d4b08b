package inputs

import (
	"errors"
	"io"
	"maps"
	"regexp"
	"testing"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ints(values ...int) params.Value {
	items := make([]params.Value, len(values))
	for i, value := range values {
		items[i] = params.Int(value)
	}
	return params.NewList(items...)
}

// files returns a list of one file, a.txt.
func files(t *testing.T, content string) params.Value {
	t.Helper()
	return params.NewList(write(t, "a.txt", []byte(content)))
}

// A textCase is a text input over a.txt. Its tokens are bytes, so batches read as text.
type textCase struct {
	class      string
	content    string
	values     config
	numClasses int
}

func (c textCase) with(changes config) textCase {
	c.values = maps.Clone(c.values)
	maps.Copy(c.values, changes)
	return c
}

func (c textCase) tryOpen(t *testing.T) (input.Source, error) {
	t.Helper()
	values := config{"file_pattern": files(t, c.content), "tokenizer": node(t, "ByteTokenizer", nil)}
	maps.Copy(values, c.values)
	in, err := registry.Build[input.Input](node(t, c.class, values))
	if err != nil {
		return nil, err
	}
	limits := input.Limits{NumClasses: c.numClasses}
	if err := in.Suits(limits); err != nil {
		return nil, err
	}
	return in.Open(limits)
}

func (c textCase) open(t *testing.T) input.Source {
	t.Helper()
	s, err := c.tryOpen(t)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func (c textCase) wantError(t *testing.T, pattern string) {
	t.Helper()
	_, err := c.tryOpen(t)
	if err == nil || !regexp.MustCompile(pattern).MatchString(err.Error()) {
		t.Errorf("got error %v, want a match of %s", err, pattern)
	}
}

// A row is one of a batch, without its padding.
type row struct {
	Inputs, Labels string
	Class          int
	Continues      bool
}

type textBatch struct {
	Time int
	Rows []row
}

// readPass returns the batches of a pass, having checked their padding and counts.
func readPass(t *testing.T, s input.Source, pass input.Pass) (batches []textBatch, skipped int) {
	t.Helper()
	must(t, s.Start(pass))
	var b input.Batch
	for {
		err := s.Read(&b)
		if errors.Is(err, io.EOF) {
			return batches, b.Skipped
		}
		must(t, err)
		batches = append(batches, spellBatch(t, &b))
	}
}

func spellBatch(t *testing.T, b *input.Batch) textBatch {
	t.Helper()
	features := map[string]input.Feature{}
	for _, f := range b.Features {
		features[f.Name] = f
	}
	batch, samples := textBatch{Time: features[input.Inputs].Shape[1]}, 0
	for i, length := range features[input.Lengths].Data {
		spell := func(name string) string {
			var text []byte
			for j, id := range features[name].Data[i*batch.Time:][:batch.Time] {
				if j < int(length) {
					text = append(text, byte(id))
				} else if id != 0 {
					t.Fatalf("%s: got the padding %v, want 0", name, id)
				}
			}
			return string(text)
		}
		r := row{Inputs: spell(input.Inputs)}
		if labels := features[input.Labels]; len(labels.Shape) == 1 {
			r.Class = int(labels.Data[i])
		} else {
			r.Labels = spell(input.Labels)
		}
		if continues, ok := features[input.Continues]; ok {
			r.Continues = continues.Data[i] == 1
		}
		batch.Rows = append(batch.Rows, r)
		samples += min(int(length), 1)
	}
	if b.Samples != samples {
		t.Fatalf("got Samples = %d, want %d", b.Samples, samples)
	}
	return batch
}

// allocationsPerBatch measures reading once the source's memory has settled.
func allocationsPerBatch(t *testing.T, s input.Source) float64 {
	t.Helper()
	var b input.Batch
	epoch := 0
	perEpoch := func() {
		must(t, s.Start(input.Pass{Training: true, Epoch: epoch}))
		for epoch++; s.Read(&b) == nil; {
			b.Skipped = 0
		}
	}
	return testing.AllocsPerRun(3, perEpoch) / float64(s.Size().Batches)
}
