// Package sheet lays images out side by side, in a grid that is about square.
package sheet

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"math"
	"slices"
)

const (
	gap       = 2 // pixels between images
	maxPixels = 1 << 26
)

// IsImage reports whether a shape is [height, width, channels] of grey, RGB or RGBA.
func IsImage(shape []int) bool {
	return len(shape) == 3 && shape[0] > 0 && shape[1] > 0 && slices.Contains([]int{1, 3, 4}, shape[2])
}

// A Sheet is images of one size. The zero value has none.
type Sheet struct{ images []*image.NRGBA }

// Add takes an image whose values run from 0 to 1. Those beyond are clipped.
func (s *Sheet) Add(shape []int, values []float32) error {
	height, width, channels := shape[0], shape[1], shape[2]
	if most := maxPixels / ((height + gap) * (width + gap)); len(s.images) >= most {
		return fmt.Errorf("a sheet holds at most %d images of %d × %d; give fewer samples", most, height, width)
	}
	picture := image.NewNRGBA(image.Rect(0, 0, width, height))
	for i := range height * width {
		levels := [4]uint8{3: math.MaxUint8}
		for c := range max(channels, 3) {
			v := float64(values[i*channels+min(c, channels-1)])
			if math.IsNaN(v) {
				return fmt.Errorf("image %d has a value that is not a number", len(s.images)+1)
			}
			levels[c] = uint8(math.Round(math.MaxUint8 * min(max(v, 0), 1)))
		}
		copy(picture.Pix[4*i:], levels[:])
	}
	s.images = append(s.images, picture)
	return nil
}

// WritePNG writes the images row by row, on white.
func (s *Sheet) WritePNG(w io.Writer) error {
	if len(s.images) == 0 {
		return errors.New("there are no samples to draw")
	}
	columns := int(math.Ceil(math.Sqrt(float64(len(s.images)))))
	rows, cell := (len(s.images)+columns-1)/columns, s.images[0].Rect.Size().Add(image.Pt(gap, gap))
	all := image.NewNRGBA(image.Rect(0, 0, columns*cell.X-gap, rows*cell.Y-gap))
	draw.Draw(all, all.Rect, image.NewUniform(color.White), image.Point{}, draw.Src)
	for i, picture := range s.images {
		draw.Draw(all, picture.Rect.Add(image.Pt(i%columns*cell.X, i/columns*cell.Y)), picture, image.Point{}, draw.Src)
	}
	return png.Encode(w, all)
}
