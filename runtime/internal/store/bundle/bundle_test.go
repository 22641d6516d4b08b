package bundle

import (
	"archive/zip"
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
)

// whole is a bundle with its weights in memory.
type whole struct {
	*Bundle
	weights *checkpoint.Checkpoint
}

func sample(t testing.TB) (whole, []byte) {
	t.Helper()
	b := &Bundle{
		Manifest: Manifest{Task: "a", Inputs: []Port{{"inputs", []int{-1, 2}, true}}, Classes: []string{"no", "yes"}},
		Config:   []byte("def experiment(): pass\n"),
		Assets:   map[string][]byte{"vocabulary.json": []byte("{}")},
	}
	weights := &checkpoint.Checkpoint{Tensors: []checkpoint.Tensor{{Name: "w", Shape: []int{2}, Data: []float32{1, -2}}}}
	var file bytes.Buffer
	if err := Write(&file, b, weights); err != nil {
		t.Fatal(err)
	}
	return whole{b, weights}, file.Bytes()
}

func read(file []byte) (whole, error) {
	b, f, err := Read(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return whole{}, err
	}
	weights := f.Copy()
	weights.Fetch, weights.BFloat16 = nil, nil
	for i, t := range weights.Tensors {
		if weights.Tensors[i].Data, err = f.Values(t.Name); err != nil {
			return whole{}, err
		}
	}
	return whole{b, weights}, nil
}

func TestDamageIsFoundOrHarmless(t *testing.T) {
	want, file := sample(t)
	if got, err := read(file); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v and %v, want %+v", got, err, want)
	}
	for i := range file {
		if _, err := read(file[:i]); !errors.Is(err, ErrDamaged) {
			t.Errorf("cut to %d bytes: got %v, want damage", i, err)
		}
		changed := slices.Clone(file)
		changed[i] ^= 0x10
		if got, err := read(changed); !errors.Is(err, ErrDamaged) && !reflect.DeepEqual(got, want) {
			t.Errorf("byte %d changed: got %+v and %v, want damage or the same bundle", i, got, err)
		}
	}
}

func TestNewerVersion(t *testing.T) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	f, err := archive.CreateHeader(&zip.FileHeader{Name: manifestFile})
	if err != nil {
		t.Fatal(err)
	}
	_, err = f.Write([]byte(`{"format_version": 2, "inputs": 7}`))
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := read(file.Bytes()); err == nil || !strings.Contains(err.Error(), "upgrade lingo") {
		t.Errorf("got %v, want advice to upgrade", err)
	}
}

// Whatever is accepted must survive being written and read again.
func FuzzRead(f *testing.F) {
	_, file := sample(f)
	f.Add(file)
	f.Fuzz(func(t *testing.T, file []byte) {
		b, err := read(file)
		if err != nil {
			return
		}
		var again bytes.Buffer
		if err := Write(&again, b.Bundle, b.weights); err != nil {
			t.Fatal(err)
		}
		if other, err := read(again.Bytes()); err != nil || !bytes.Equal(other.Config, b.Config) {
			t.Errorf("got %+v and %v, want %+v", other, err, b)
		}
	})
}
