// Package tinyrun gives tests an experiment that trains in milliseconds, and
// the means to compare runs of it.
package tinyrun

import (
	"bytes"
	_ "embed" // for the experiment
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The size of each split. Neither is a multiple of the batch size; an epoch has 7 steps.
const (
	trainSamples = 103
	testSamples  = 37
	side         = 8
)

//go:embed tiny.star
var experiment []byte

//go:embed declared.star
var declared []byte

// Write puts tiny.star, declared.star and their data in dir.
func Write(dir string) error {
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "tiny.star"), experiment, 0o666),
		os.WriteFile(filepath.Join(dir, "declared.star"), declared, 0o666),
		writeSplit(filepath.Join(dir, "train"), trainSamples),
		writeSplit(filepath.Join(dir, "test"), testSamples),
	)
}

// writeSplit writes noisy images whose label is their brightest quarter.
func writeSplit(prefix string, n uint32) error {
	random := rand.NewPCG(1, uint64(n))
	images, labels := idxHeader(n, side, side), idxHeader(n)
	for range n {
		label := int(random.Uint64() % 4)
		labels = append(labels, byte(label))
		for pixel := range side * side {
			value := byte(random.Uint64() % 200)
			if row, column := pixel/side, pixel%side; 2*(2*row/side)+2*column/side == label {
				value += 55
			}
			images = append(images, value)
		}
	}
	return errors.Join(os.WriteFile(prefix+"-images.idx", images, 0o666), os.WriteFile(prefix+"-labels.idx", labels, 0o666))
}

func idxHeader(dims ...uint32) []byte {
	const unsignedBytes = 8
	header := []byte{0, 0, unsignedBytes, byte(len(dims))}
	for _, dim := range dims {
		header = binary.BigEndian.AppendUint32(header, dim)
	}
	return header
}

// Enter makes the test's working directory a new one that [Write] has filled.
func Enter(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := Write("."); err != nil {
		t.Fatal(err)
	}
}

var timings = regexp.MustCompile(`,"(elapsed_s|step_ms)":[^,}]*`)

// Same fails the test unless two run folders have the same records, timings
// aside, and the same last checkpoint, bit for bit.
func Same(t *testing.T, want, got string) {
	t.Helper()
	records := func(run string) string {
		return string(timings.ReplaceAll(read(t, filepath.Join(run, "metrics.jsonl")), nil))
	}
	if diff := cmp.Diff(records(want), records(got)); diff != "" {
		t.Errorf("the records differ (-%s +%s):\n%s", want, got, diff)
	}
	if !bytes.Equal(lastCheckpoint(t, want), lastCheckpoint(t, got)) {
		t.Errorf("the last checkpoints of %s and %s differ", want, got)
	}
}

func lastCheckpoint(t *testing.T, run string) []byte {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(run, "checkpoints", "*.safetensors"))
	if len(paths) == 0 {
		t.Fatalf("%s has no checkpoint (%v)", run, err)
	}
	return read(t, paths[len(paths)-1])
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
