package sheet

import (
	"encoding/base64"
	"image"
	"slices"
	"strings"
	"testing"
)

func TestOnlyALargeImageShrinks(t *testing.T) {
	for _, c := range []struct{ height, width, wantHeight, wantWidth int }{{4, 8, 4, 8}, {40, 20, 10, 5}, {1, 100, 1, 10}} {
		url, err := Thumbnail([]int{c.height, c.width, 1}, slices.Repeat([]float32{255}, c.height*c.width), 10)
		if err != nil {
			t.Fatal(err)
		}
		kind, data, _ := strings.Cut(url, ";base64,")
		got, format, err := image.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
		if err != nil {
			t.Fatal(err)
		}
		if red, _, _, _ := got.At(0, 0).RGBA(); kind != "data:image/"+format || got.Bounds().Size() != image.Pt(c.wantWidth, c.wantHeight) || red < 0xf000 {
			t.Errorf("%+v gave %s of %v, with a red of %#x", c, kind, got.Bounds(), red)
		}
	}
}
