// Package sheet lays images out side by side, in a grid that is about square.
package sheet

import (
	"encoding/binary"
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
type Sheet struct{ images []image.Image }

// Add takes an image whose values run from 0 to 1. Those beyond are clipped.
func (s *Sheet) Add(shape []int, values []float32) error {
	height, width, channels := shape[0], shape[1], shape[2]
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
	return s.add(picture)
}

// AddMask takes a class for each pixel of [height, width]. A sheet of one mask keeps the classes
// as the indexes of a palette or, if one is above 255, as 16 bits of grey.
func (s *Sheet) AddMask(shape []int, classes []float32) error {
	if i := slices.IndexFunc(classes, func(c float32) bool { return !(c >= 0 && c <= math.MaxUint16) }); i >= 0 {
		return fmt.Errorf("mask %d has the class %v, but a PNG holds those from 0 to %d", len(s.images)+1, classes[i], math.MaxUint16)
	}
	bounds := image.Rect(0, 0, shape[1], shape[0])
	if slices.Max(classes) > math.MaxUint8 {
		mask := image.NewGray16(bounds)
		for i, class := range classes {
			binary.BigEndian.PutUint16(mask.Pix[2*i:], uint16(class))
		}
		return s.add(mask)
	}
	mask := image.NewPaletted(bounds, palette)
	for i, class := range classes {
		mask.Pix[i] = uint8(class)
	}
	return s.add(mask)
}

// palette is that of PASCAL VOC, which deals a class's bits out to red, green and blue, from their highest down.
var palette = func() (all color.Palette) {
	for class := range math.MaxUint8 + 1 {
		var rgb [3]uint8
		for bit := range 8 {
			rgb[bit%3] |= uint8(class>>bit&1) << (7 - bit/3)
		}
		all = append(all, color.RGBA{rgb[0], rgb[1], rgb[2], math.MaxUint8})
	}
	return all
}()

func (s *Sheet) add(picture image.Image) error {
	size := picture.Bounds().Size()
	if most := maxPixels / ((size.Y + gap) * (size.X + gap)); len(s.images) >= most {
		return fmt.Errorf("a sheet holds at most %d images of %d × %d; give fewer samples", most, size.Y, size.X)
	}
	s.images = append(s.images, picture)
	return nil
}

// WritePNG writes the images row by row, on white.
func (s *Sheet) WritePNG(w io.Writer) error {
	if len(s.images) == 0 {
		return errors.New("there are no samples to draw")
	}
	if len(s.images) == 1 {
		return png.Encode(w, s.images[0])
	}
	columns := int(math.Ceil(math.Sqrt(float64(len(s.images)))))
	rows, cell := (len(s.images)+columns-1)/columns, s.images[0].Bounds().Size().Add(image.Pt(gap, gap))
	all := image.NewNRGBA(image.Rect(0, 0, columns*cell.X-gap, rows*cell.Y-gap))
	draw.Draw(all, all.Rect, image.NewUniform(color.White), image.Point{}, draw.Src)
	for i, picture := range s.images {
		draw.Draw(all, picture.Bounds().Add(image.Pt(i%columns*cell.X, i/columns*cell.Y)), picture, image.Point{}, draw.Src)
	}
	return png.Encode(w, all)
}
