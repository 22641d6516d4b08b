package picture

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"math"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
)

func TestDecodeResizesOnWhite(t *testing.T) {
	for _, test := range []struct {
		pixels []byte // of one row, in RGBA
		to     Shape
		want   []byte
	}{
		{[]byte{1, 2, 3, 255, 9, 9, 9, 0}, Shape{1, 2, 3}, []byte{1, 2, 3, 255, 255, 255}},
		{[]byte{0, 100, 40, 255, 200, 0, 40, 255}, Shape{2, 1, 3}, []byte{100, 50, 40, 100, 50, 40}},
		{[]byte{255, 0, 0, 255, 0, 255, 0, 255}, Shape{1, 2, 1}, []byte{76, 150}}, // BT.601's 0.299 and 0.587
	} {
		var file bytes.Buffer
		if err := png.Encode(&file, &image.NRGBA{Pix: test.pixels, Stride: 8, Rect: image.Rect(0, 0, 2, 1)}); err != nil {
			t.Fatal(err)
		}
		if got, err := Decode(file.Bytes(), test.to); !slices.Equal(got.Bytes, test.want) {
			t.Errorf("%v to %v: got %v, %v; want %v", test.pixels, test.to, got, err, test.want)
		}
	}
}

// photo has four quarters of the brightness 0 and 60, above 120 and 180.
func photo(t testing.TB, tag byte) []byte {
	t.Helper()
	quarters := image.NewGray(image.Rect(0, 0, 32, 16))
	for i := range quarters.Pix {
		quarters.SetGray(i%32, i/32, color.Gray{Y: byte(i%32/16*60 + i/256*120)})
	}
	var file bytes.Buffer
	if err := jpeg.Encode(&file, quarters, nil); err != nil {
		t.Fatal(err)
	}
	exif := []byte("\xff\xd8\xff\xe1\x00\x1eExif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00")
	return slices.Concat(exif, []byte{tag, 0, 0}, file.Bytes()[2:])
}

func TestPhotosAreTurnedUpright(t *testing.T) {
	// The stored quarter that shows in each corner, for the tags 1 to 8.
	for i, want := range []string{"0123", "1032", "3210", "2301", "0213", "2031", "3120", "1302"} {
		pixels, err := Decode(photo(t, byte(i+1)), Shape{8, 6, 1})
		if err != nil {
			t.Fatal(err)
		}
		var got []byte
		for _, corner := range []int{0, 5, 42, 47} {
			got = append(got, '0'+(pixels.Bytes[corner]+30)/60)
		}
		if string(got) != want {
			t.Errorf("tag %d: got %s, want %s", i+1, got, want)
		}
	}
}

func FuzzMetadata(f *testing.F) {
	f.Add(photo(f, 6)[:40])
	f.Add([]byte("\x89PNG\r\n\x1a\n\x00\x00\x00\x10eXIfMM\x00*\x00\x00\x00\x08"))
	f.Fuzz(func(t *testing.T, file []byte) {
		_ = checkRestarts(file)
		for format, name := range map[string]string{"jpeg": "Exif", "png": "eXIf", "webp": "EXIF"} {
			if got := orientationOf(file, format); got != (orientation{}) && !bytes.Contains(file, []byte(name)) {
				t.Errorf("%s: got %+v without Exif", format, got)
			}
		}
	})
}

func TestFilesAreReadAsPillowReadsThem(t *testing.T) {
	script := exec.CommandContext(t.Context(), testenv.Python(t, "PIL", "numpy"), "testdata/pillow.py")
	script.Stderr = t.Output()
	output, err := script.Output()
	var cases []struct {
		Name      string
		File      []byte
		Shape     Shape
		Want      []float64
		Tolerance float64
		Refusal   string
	}
	if err = cmp.Or(err, json.Unmarshal(output, &cases)); err != nil || len(cases) == 0 {
		t.Fatal(err)
	}
	for _, c := range cases {
		pixels, err := Decode(c.File, c.Shape)
		if err != nil || c.Refusal != "" {
			if c.Refusal == "" || !strings.Contains(fmt.Sprint(err), c.Refusal) {
				t.Errorf("%s: got the error %v, want %q", c.Name, err, c.Refusal)
			}
			continue
		}
		got := pixels.Deep
		for _, value := range pixels.Bytes {
			got = append(got, float32(value)/255)
		}
		for i, want := range c.Want {
			if math.Abs(float64(got[i])-want) > c.Tolerance {
				t.Errorf("%s: value %d is %v, want %v", c.Name, i, got[i], want)
				break
			}
		}
	}
}
