package checkpoint

import (
	"bytes"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime/internal/store/safetensors"
)

func sample() *Checkpoint {
	return &Checkpoint{
		State: State{Step: 12, Epoch: 1, Batch: 2, LossSum: 1.0 / 3, LossWeight: 64},
		Tensors: []Tensor{
			{"dense_0/b", []int{2}, []float32{-1, math.SmallestNonzeroFloat32}},
			{"dense_0/w", []int{2, 3}, []float32{1, 2, 3, 4, 5, 0.1}},
			{`größe "x"`, []int{}, []float32{7}},
		},
	}
}

func encode(t *testing.T, c *Checkpoint) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := Write(&b, c); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func decode(file []byte) (*Checkpoint, error) {
	f, err := Open(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, err
	}
	c := f.Copy()
	for i, t := range c.Tensors {
		if c.Tensors[i].Data, err = c.Fetch(t.Name); err != nil {
			return nil, err
		}
	}
	c.Fetch, c.BFloat16 = nil, nil
	return c, nil
}

func TestRoundTrip(t *testing.T) {
	want := sample()
	long := make([]float32, 2*safetensors.ChunkFloats+3)
	for i := range long {
		long[i] = float32(i)
	}
	want.Tensors = append(want.Tensors, Tensor{"long", []int{len(long)}, long})
	got, err := decode(encode(t, want))
	if err != nil {
		t.Fatal(err)
	}
	if !cmp.Equal(want, got) {
		t.Error(cmp.Diff(want, got))
	}
}

func TestEveryFlippedBitIsNoticed(t *testing.T) {
	file := encode(t, sample())
	const versionKey = `"format_version":"`
	versionAt := bytes.Index(file, []byte(versionKey)) + len(versionKey)
	for i := range file {
		for bit := range 8 {
			file[i] ^= 1 << bit
			_, err := decode(file)
			_, newer := errors.AsType[*VersionError](err)
			if !errors.Is(err, ErrDamaged) && (i != versionAt || !newer) {
				t.Errorf("byte %d, bit %d: got error %v, want damage", i, bit, err)
			}
			file[i] ^= 1 << bit
		}
	}
}

func TestEveryWrongLengthIsNoticed(t *testing.T) {
	file := encode(t, sample())
	longer := append(bytes.Clone(file), 0, 0, 0, 0)
	for n := range len(longer) + 1 {
		if _, err := decode(longer[:n]); errors.Is(err, ErrDamaged) == (n == len(file)) {
			t.Errorf("%d of %d bytes: got error %v", n, len(file), err)
		}
	}
}

func TestNewerVersionIsNotDamage(t *testing.T) {
	// A later format may change anything but the version.
	file := strings.NewReplacer(`"format_version":"1"`, `"format_version":"2"`, `"step":"12"`, `"step":"ab"`, "F32", "F16").
		Replace(string(encode(t, sample())))
	_, err := decode([]byte(file))
	if newer, ok := errors.AsType[*VersionError](err); !ok || newer.Version != 2 || errors.Is(err, ErrDamaged) {
		t.Errorf("got error %v, want a VersionError for version 2", err)
	}
}

func TestAFileThatChangesWhileItIsOpenIsNoticed(t *testing.T) {
	file := encode(t, sample())
	f, err := Open(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	file[len(file)-1] ^= 1
	if values, err := f.Values(`größe "x"`); err == nil {
		t.Errorf("got %v, want an error", values)
	}
}

type forbidden struct{}

func (forbidden) ReadAt([]byte, int64) (int, error) { return 0, os.ErrPermission }

func TestReadFailureIsNotDamage(t *testing.T) {
	_, err := Open(forbidden{}, 100)
	if !errors.Is(err, os.ErrPermission) || errors.Is(err, ErrDamaged) {
		t.Errorf("got error %v, want the reader's own", err)
	}
}

func TestPythonReadsIt(t *testing.T) {
	python := testenv.Python(t, "safetensors", "numpy")
	path := filepath.Join(t.TempDir(), "step.safetensors")
	if err := os.WriteFile(path, encode(t, sample()), 0o644); err != nil {
		t.Fatal(err)
	}
	const script = `
import sys, zlib, safetensors
with safetensors.safe_open(sys.argv[1], "numpy") as f:
    meta = f.metadata()
    for name in sorted(f.keys()):
        print(ascii(name), f.get_tensor(name).dtype, f.get_tensor(name).tolist())
blank = open(sys.argv[1], "rb").read().replace(meta["checksum"].encode(), b"crc32:00000000", 1)
print(meta.pop("checksum") == "crc32:%08x" % zlib.crc32(blank), *map("=".join, sorted(meta.items())))
`
	got, err := exec.Command(python, "-c", script, path).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, got)
	}
	const want = `'dense_0/b' float32 [-1.0, 1.401298464324817e-45]
'dense_0/w' float32 [[1.0, 2.0, 3.0], [4.0, 5.0, 0.10000000149011612]]
'gr\xf6\xdfe "x"' float32 7.0
True batch=2 epoch=1 format_version=1 loss_sum=0.3333333333333333 loss_weight=64 step=12
`
	if diff := cmp.Diff(want, strings.ReplaceAll(string(got), "\r", "")); diff != "" {
		t.Error(diff)
	}
}
