package sheet

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/jpeg"
	"slices"

	"golang.org/x/image/draw"
)

// Fitted returns a copy of values. If any is beyond 0 to 1, all are scaled to fit.
func Fitted(values []float32) []float32 {
	low, high := min(slices.Min(values), 0), max(slices.Max(values), 1)
	fitted := make([]float32, len(values))
	for i, x := range values {
		fitted[i] = (x - low) / (high - low)
	}
	return fitted
}

// Enlarge repeats the pixels of each image, as often as fits a square of that side.
func (s *Sheet) Enlarge(side int) {
	for i, picture := range s.images {
		size := picture.Bounds().Size()
		if factor := side / max(size.X, size.Y); factor > 1 {
			large := image.NewNRGBA(image.Rectangle{Max: size.Mul(factor)})
			draw.NearestNeighbor.Scale(large, large.Rect, picture, picture.Bounds(), draw.Src, nil)
			s.images[i] = large
		}
	}
}

// Thumbnail returns the data URL of an image, for which [IsImage] holds: a PNG, or a JPEG if it had to shrink to fit a square of that side.
func Thumbnail(shape []int, values []float32, side int) (string, error) {
	var s Sheet
	if err := s.Add(shape, Fitted(values)); err != nil {
		return "", err
	}
	var file bytes.Buffer
	url := func(format string, err error) (string, error) {
		return "data:image/" + format + ";base64," + base64.StdEncoding.EncodeToString(file.Bytes()), err
	}
	longest := max(shape[0], shape[1])
	if longest <= side {
		return url("png", s.WritePNG(&file))
	}
	small := image.NewRGBA(image.Rect(0, 0, max(1, shape[1]*side/longest), max(1, shape[0]*side/longest)))
	draw.BiLinear.Scale(small, small.Rect, s.images[0], s.images[0].Bounds(), draw.Src, nil)
	return url("jpeg", jpeg.Encode(&file, small, nil))
}
