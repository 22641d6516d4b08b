package safetensors

import (
	"bytes"
	"math"
	"testing"
)

func TestEveryFloat16IsReadExactly(t *testing.T) {
	for bits := range 1 << 16 {
		exponent, fraction := bits>>10&31, float64(bits&1023)/1024
		want := math.Ldexp(1+fraction, exponent-15)
		switch {
		case exponent == 0:
			want = math.Ldexp(fraction, -14)
		case exponent == 31 && fraction == 0:
			want = math.Inf(1)
		case exponent == 31:
			want = math.NaN()
		}
		if bits>>15 == 1 {
			want = -want
		}
		if got := float64(fromFloat16(uint16(bits))); got != want && (!math.IsNaN(got) || !math.IsNaN(want)) {
			t.Fatalf("%#04x: got %v, want %v", bits, got, want)
		}
	}
}

func FuzzEntriesStayWithinTheFile(f *testing.F) {
	var file bytes.Buffer
	if err := Write(&file, []Entry{{Name: "w", DType: BFloat16, Shape: []int{1, 2}}}, func(int) ([]float32, error) { return []float32{1, 2}, nil }); err != nil {
		f.Fatal(err)
	}
	f.Add(file.Bytes())
	f.Fuzz(func(t *testing.T, file []byte) {
		h, err := ReadHeader(bytes.NewReader(file), int64(len(file)))
		if err != nil {
			return
		}
		entries, _ := h.Entries()
		for _, e := range entries {
			if e.DType.Readable() {
				if err := e.DType.Read(h.Section(e), make([]float32, e.Size())); err != nil {
					t.Error(err)
				}
			}
		}
	})
}
