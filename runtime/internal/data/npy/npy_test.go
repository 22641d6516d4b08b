package npy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
)

type array struct {
	Shape []int
	Data  []float32
}

func parse(content []byte) (array, error) {
	f, err := Open(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return array{}, err
	}
	data, err := f.ReadAll()
	return array{f.Shape, data}, err
}

func file(descr, shape, body string) []byte {
	header := fmt.Sprintf("{'descr': %s, 'fortran_order': True, 'shape': %s, }\n", descr, shape)
	return append([]byte(magic+"\x01\x00"), append([]byte{byte(len(header)), 0}, header+body...)...)
}

const writeArrays = `
import base64, io, itertools, json, numpy
cases, rng = [], numpy.random.default_rng(0)
for i, (end, kind, order) in enumerate(itertools.product("<>", "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split(), "CF")):
    values = rng.normal(size=(2, 3, 4)) * 10.0 ** rng.integers(-7, 4, (2, 3, 4))
    array = (values if kind[0] == "f" else values.astype("i8")).astype(end + kind, order=order)
    out = io.BytesIO()
    numpy.lib.format.write_array(out, array, version=(1 + i % 3, 0))
    cases.append(dict(name=end + kind + order, file=base64.b64encode(out.getvalue()).decode(), want=array.astype("f4").ravel().tolist()))
print(json.dumps(cases))
`

func TestParseAgreesWithNumPy(t *testing.T) {
	out, err := exec.Command(testenv.Python(t, "numpy"), "-c", writeArrays).Output()
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Name string
		File []byte
		Want []float32
	}
	if err := json.Unmarshal(out, &cases); err != nil || len(cases) != 48 {
		t.Fatalf("got %d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		if got, err := parse(c.File); !slices.Equal(got.Data, c.Want) || !slices.Equal(got.Shape, []int{2, 3, 4}) {
			t.Errorf("%s: got %v, %v; want %v", c.Name, got, err, c.Want)
		}
	}
}

var faults = map[string][]byte{
	"not a .npy file":         []byte("1,2,3\n"),
	"numpy.savez":             []byte("PK\x03\x04"),
	"version 9":               []byte(magic + "\x09\x00\x00\x00\x00\x00"),
	"cut short in its header": file("'|u1'", "(1,)", "a")[:20],
	"damaged header":          file("'|u1'", "(-1,)", "a"),
	"fewer values":            file("'|u1'", "(2, 4611686018427387904, 2)", "ab"),
	"one array in a file":     file("'|u1'", "(1,)", "ab"),
	"empty array":             file("'|u1'", "(0, 3)", ""),
	`dtype "|O"`:              file("'|O'", "(1,)", "a"),
	"named fields":            file("[('a', '|u1')]", "(1,)", "a"),
	"NaN at [1, 0]":           file("'>f2'", "(2, 2)", "\x00\x00\x7e\x00\x00\x00\x00\x00"),
	"-Inf at [0]":             file("'>f2'", "(1,)", "\xfc\x00"),
	"that a float32 holds":    file("'>f8'", "(1,)", "\x7f\x00\x00\x00\x00\x00\x00\x00"),
}

func TestFaultsAreNamed(t *testing.T) {
	for want, content := range faults {
		if _, err := parse(content); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(file("'<i2'", "(2, 3)", "aabbccddeeff"))
	for _, content := range faults {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		a, err := parse(content)
		count := 1
		for _, dim := range a.Shape {
			count *= dim
		}
		if err == nil && (count != len(a.Data) || count > len(content)) {
			t.Errorf("got %d values of shape %v from %d bytes", len(a.Data), a.Shape, len(content))
		}
	})
}
