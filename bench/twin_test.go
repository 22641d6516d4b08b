package main

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/internal/testenv"
)

const twinSteps = 10

// fixtures write data from which lingo and a twin make the same batches, and
// return what lingo must be told about it.
var fixtures = map[string]func(t *testing.T, dir string, random *rand.Rand) (sets []string){
	"lenet5":    oneBatchOfImages,
	"ptb_small": wholeBatchesOfWords,
	"gpt_tiny":  wholeBatchesOfCharacters,
}

// Timings compare only if both sides do the same work.
func TestTwinsGiveTheSameLosses(t *testing.T) {
	python := testenv.Python(t, "torch", "safetensors.torch")
	w, err := newWorkspace(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { must(t, w.close()) })
	for model := range strings.SplitSeq(models, ",") {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			b := trainBench{workspace: w, python: python, data: t.TempDir(), threads: 1, steps: twinSteps, interval: 1}
			sets := fixtures[model](t, b.data, rand.New(rand.NewPCG(1, 2)))
			untrained, _, err := b.train(t.Context(), model, 1, append(sets, "train.learning_rate=0")...)
			must(t, err)
			got, err := b.runLingo(t.Context(), model, sets...)
			must(t, err)
			want, err := b.runTwin(t.Context(), model, "--in-order", "--weights", filepath.Join(untrained, "checkpoints", "step-00000001.safetensors"))
			must(t, err)

			t.Logf("\nPyTorch %.6f\nlingo   %.6f", want.losses, got.losses)
			if diff := cmp.Diff(want.losses, got.losses, cmpopts.EquateApprox(0, 1e-4)); diff != "" {
				t.Errorf("losses (-PyTorch +lingo):\n%s", diff)
			}
			if want.losses[0]-want.lastLoss() < 0.05 {
				t.Error("the loss hardly fell, so it says little about the updates")
			}
		})
	}
}

// oneBatchOfImages makes shuffling harmless. A class is one pattern, without
// noise: among many distinct images, rounding tips some ReLU or pooling window
// the other way, and Adam grows that until PyTorch disagrees even with itself.
func oneBatchOfImages(t *testing.T, dir string, random *rand.Rand) []string {
	const count, side, classes = 256, 28, 10
	var patterns [classes][side * side]byte
	for class := range patterns {
		for pixel := range patterns[class] {
			patterns[class][pixel] = byte(random.Uint32())
		}
	}
	var images, labels []byte
	for range count {
		class := random.IntN(classes)
		images, labels = append(images, patterns[class][:]...), append(labels, byte(class))
	}
	for _, split := range []string{"train", "t10k"} {
		write(t, dir, "fashion-mnist/"+split+"-images-idx3-ubyte.gz", gzippedIdx(t, images, count, side, side))
		write(t, dir, "fashion-mnist/"+split+"-labels-idx1-ubyte.gz", gzippedIdx(t, labels, count))
	}
	return []string{fmt.Sprint("input.train.num_samples=", count), fmt.Sprint("input.test.num_samples=", count)}
}

// wholeBatchesOfWords fills half of the steps, so that an epoch ends and resets the state.
func wholeBatchesOfWords(t *testing.T, dir string, random *rand.Rand) []string {
	const tokens = twinSteps/2*20*20 + 1
	var text []byte
	for i, words := 1, rand.NewZipf(random, 1.1, 20, 9000); i <= tokens; i++ {
		if i%23 == 0 || i == tokens {
			text = append(text, '\n')
		} else {
			text = fmt.Appendf(text, " w%d", words.Uint64())
		}
	}
	for _, split := range []string{"train", "valid", "test"} {
		write(t, dir, "ptb/ptb."+split+".txt", text)
	}
	return nil
}

func wholeBatchesOfCharacters(t *testing.T, dir string, random *rand.Rand) []string {
	const trained = twinSteps*12*64 + 1
	text := make([]byte, (trained*10+8)/9) // the least of which nine tenths are that many
	letters := rand.NewZipf(random, 1.1, 2, 63)
	for i := range text {
		if text[i] = '0' + byte(letters.Uint64()); i%40 == 39 || i == len(text)-1 {
			text[i] = '\n'
		}
	}
	write(t, dir, "tinyshakespeare/input.txt", text)
	return []string{"input.train.random_windows=False"}
}

func gzippedIdx(t *testing.T, values []byte, dims ...uint32) []byte {
	const unsignedBytes = 8
	content := []byte{0, 0, unsignedBytes, byte(len(dims))}
	for _, dim := range dims {
		content = binary.BigEndian.AppendUint32(content, dim)
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write(append(content, values...))
	must(t, errors.Join(err, w.Close()))
	return zipped.Bytes()
}

func write(t *testing.T, dir, name string, content []byte) {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, content, 0o666))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
