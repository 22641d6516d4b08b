package main

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
)

const committed = "../builtin/fashion-mnist-sample"

func TestCommittedSampleIsCurrent(t *testing.T) {
	files, err := cut(testenv.FashionMNIST(t))
	if err != nil || len(files) != 4 {
		t.Fatalf("got %d files and error %v, want 4", len(files), err)
	}
	for name, want := range files {
		if got, err := unzip(filepath.Join(committed, name)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s differs (error: %v); run go generate", name, err)
		}
	}
}

func TestCommittedSampleIsBalanced(t *testing.T) {
	for part, want := range map[string]int{"train": 500, "t10k": 100} {
		file, err := unzip(filepath.Join(committed, part+"-labels-idx1-ubyte.gz"))
		if err != nil {
			t.Fatal(err)
		}
		labels := file[8:]
		for class := range byte(10) {
			if got := bytes.Count(labels, []byte{class}); got != want || len(labels) != 10*want {
				t.Errorf("%s: class %d has %d of %d images, want %d of %d", part, class, got, len(labels), want, 10*want)
			}
		}
	}
}
