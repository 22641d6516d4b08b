package picture

import (
	"bytes"
	"encoding/hex"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"slices"
	"strings"
	"testing"
)

func TestAMaskHasTheNumbersThatItsFileStores(t *testing.T) {
	bounds := image.Rect(0, 0, 2, 1)
	encode := func(m image.Image) []byte {
		var file bytes.Buffer
		if err := png.Encode(&file, m); err != nil {
			t.Fatal(err)
		}
		return file.Bytes()
	}
	oneBit, _ := hex.DecodeString("89504e470d0a1a0a0000000d4948445200000002000000010100000000dc5942270000000a49444154789c63700000004200412937f4ef0000000049454e44ae426082")
	colours := color.Palette{color.White, color.Transparent, color.RGBA{128, 0, 0, 255}}
	for name, c := range map[string]struct {
		file []byte
		want []float32
	}{
		"one bit":     {oneBit, []float32{0, 1}},
		"grey":        {encode(&image.Gray{Pix: []byte{3, 255}, Stride: 2, Rect: bounds}), []float32{3, 255}},
		"deep":        {encode(&image.Gray16{Pix: []byte{0, 3, 1, 44}, Stride: 4, Rect: bounds}), []float32{3, 300}},
		"palette":     {encode(&image.Paletted{Pix: []byte{2, 1}, Stride: 2, Rect: bounds, Palette: colours}), []float32{2, 1}},
		"grey as RGB": {encode(&image.NRGBA{Pix: []byte{3, 3, 3, 255, 7, 7, 7, 0}, Stride: 8, Rect: bounds}), []float32{3, 7}},
	} {
		if got, err := DecodeMask(c.file); err != nil || !slices.Equal(got.Values, c.want) {
			t.Errorf("%s: got %v, %v, want %v", name, got.Values, err, c.want)
		}
	}

	var lossy bytes.Buffer
	if err := jpeg.Encode(&lossy, image.NewGray(bounds), nil); err != nil {
		t.Fatal(err)
	}
	for want, file := range map[string][]byte{
		"is not a PNG":           lossy.Bytes(),
		"has a colour at [0, 1]": encode(&image.NRGBA{Pix: []byte{0, 0, 0, 255, 128, 0, 0, 255}, Stride: 8, Rect: bounds}),
	} {
		if _, err := DecodeMask(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
