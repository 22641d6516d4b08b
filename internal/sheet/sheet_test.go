package sheet

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	"image/png"
	"testing"
)

func TestImagesGoRowByRowAndAreClipped(t *testing.T) {
	var s Sheet
	for _, values := range [][]float32{{-1, 0.5}, {0.2, 0}, {0, 7}} {
		if err := s.Add([]int{1, 2, 1}, values); err != nil {
			t.Fatal(err)
		}
	}
	var file bytes.Buffer
	if err := s.WritePNG(&file); err != nil {
		t.Fatal(err)
	}
	got, err := png.Decode(&file)
	if err != nil || got.Bounds() != image.Rect(0, 0, 6, 4) {
		t.Fatalf("got %v, %v, want two rows of two images", got, err)
	}
	for at, want := range map[image.Point]uint8{{0, 0}: 0, {1, 0}: 128, {2, 0}: 255, {4, 0}: 51, {0, 3}: 0, {1, 3}: 255} {
		if level := color.GrayModel.Convert(got.At(at.X, at.Y)).(color.Gray).Y; level != want {
			t.Errorf("got %d at %v, want %d", level, at, want)
		}
	}
}

func TestAMaskAloneKeepsItsClasses(t *testing.T) {
	decoded := func(classes ...float32) image.Image {
		var s Sheet
		var file bytes.Buffer
		if err := cmp.Or(s.AddMask([]int{1, 2}, classes), s.WritePNG(&file)); err != nil {
			t.Fatal(err)
		}
		got, err := png.Decode(&file)
		if err != nil {
			t.Fatal(err)
		}
		return got
	}
	few := decoded(0, 15).(*image.Paletted)
	if person := (color.RGBA{192, 128, 128, 255}); few.ColorIndexAt(1, 0) != 15 || few.At(1, 0) != person {
		t.Errorf("got the indexes %v and the colour %v, want 15 in %v", few.Pix, few.At(1, 0), person)
	}
	if many := decoded(0, 300).(*image.Gray16); many.Gray16At(1, 0).Y != 300 {
		t.Errorf("got %v, want 300", many.Pix)
	}
}
