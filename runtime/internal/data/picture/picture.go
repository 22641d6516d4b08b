// Package picture finds image files, and decodes them to one size.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // Each of these registers its format.
	_ "image/jpeg"
	_ "image/png"
	"math"

	_ "golang.org/x/image/bmp" // likewise
	"golang.org/x/image/draw"
	_ "golang.org/x/image/tiff" // likewise
	_ "golang.org/x/image/webp"
)

// maxPixels keeps a header from asking for all of the memory.
const maxPixels = 1 << 27

// Shape is the size of a decoded picture. Channels is 1 for grey, or 3 for red, green and blue.
type Shape struct{ Height, Width, Channels int }

// Size returns the number of its values.
func (s Shape) Size() int { return s.Height * s.Width * s.Channels }

// Pixels are a picture as [height, width, channels]. Deep is nil unless it has them.
type Pixels struct {
	Bytes []byte    // from 0 to 255
	Deep  []float32 // from 0 to 1, for a file with 16 bits to a channel
}

// Decode returns a file's picture: upright, on white, and stretched to the shape.
// An error's message follows the name of the file.
func Decode(file []byte, to Shape) (Pixels, error) {
	original, format, err := decode(file)
	if err != nil {
		return Pixels{}, err
	}
	return flatten(original, orientationOf(file, format), to, draw.BiLinear), nil
}

// DecodeFitted is [Decode] for a picture that is resized and cropped, in the place of being stretched.
func DecodeFitted(file []byte, channels int, f Fit) (Pixels, error) {
	original, format, err := decode(file)
	if err != nil {
		return Pixels{}, err
	}
	turn, own := orientationOf(file, format), Shape{original.Bounds().Dy(), original.Bounds().Dx(), channels}
	if turn.transposed {
		own.Height, own.Width = own.Width, own.Height
	}
	size, kept, err := f.Plan(own)
	if err != nil {
		return Pixels{}, err
	}
	pixels := flatten(original, turn, own, draw.NearestNeighbor) // which only copies
	if pixels.Deep == nil {
		return Pixels{Bytes: Resize(Image[byte]{own, pixels.Bytes}, size, kept, f.Filter).Values}, nil
	}
	pixels.Deep = Resize(Image[float32]{own, pixels.Deep}, size, kept, f.Filter).Values
	for i, x := range pixels.Deep {
		pixels.Deep[i] = min(max(x, 0), 1)
	}
	return pixels, nil
}

// flatten turns a picture upright, lays it on white, and stretches it to a shape.
func flatten(original image.Image, turn orientation, to Shape, scaler draw.Scaler) Pixels {
	bounds := image.Rect(0, 0, to.Width, to.Height)
	if turn.transposed {
		bounds = image.Rect(0, 0, to.Height, to.Width)
	}
	var scaled draw.RGBA64Image
	var pixels Pixels
	size := to.Size()
	if m := original.ColorModel(); m == color.Gray16Model || m == color.RGBA64Model || m == color.NRGBA64Model {
		scaled, pixels.Deep = image.NewRGBA64(bounds), make([]float32, 0, size)
	} else {
		scaled, pixels.Bytes = image.NewRGBA(bounds), make([]byte, 0, size)
	}
	draw.Draw(scaled, bounds, image.White, image.Point{}, draw.Src)
	scaler.Scale(scaled, bounds, original, original.Bounds(), draw.Over, nil)

	for y := range to.Height {
		for x := range to.Width {
			c := scaled.RGBA64At(turn.stored(x, y, to))
			if to.Channels == 1 {
				grey, _, _, _ := color.Gray16Model.Convert(c).RGBA()
				pixels.add(uint16(grey))
			} else {
				pixels.add(c.R, c.G, c.B)
			}
		}
	}
	return pixels
}

func (p *Pixels) add(values ...uint16) {
	for _, value := range values {
		if p.Deep != nil {
			p.Deep = append(p.Deep, float32(value)/math.MaxUint16)
		} else {
			p.Bytes = append(p.Bytes, byte(value>>8))
		}
	}
}

// decode returns the picture as it is stored, and the name of its format.
func decode(file []byte) (image.Image, string, error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(file))
	switch {
	case errors.Is(err, image.ErrFormat):
		return nil, "", errors.New("is not a PNG, JPEG, WebP, GIF, BMP or TIFF image; convert it, or move it away")
	case int64(config.Width)*int64(config.Height) > maxPixels:
		return nil, "", fmt.Errorf("has %d by %d pixels, want at most %d in all; shrink it", config.Width, config.Height, maxPixels)
	case format == "jpeg":
		if err := checkRestarts(file); err != nil {
			return nil, "", err
		}
	}
	stored, _, err := image.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, "", fmt.Errorf("cannot be decoded: %w; if a viewer shows it, save it again as a PNG", err)
	}
	if stored.Bounds().Empty() {
		return nil, "", errors.New("has no pixels; move it away")
	}
	if canvas := image.Rect(0, 0, config.Width, config.Height); format == "gif" && stored.Bounds() != canvas {
		whole := image.NewRGBA(canvas) // of which the first frame covers a part
		draw.Draw(whole, stored.Bounds(), stored, stored.Bounds().Min, draw.Src)
		stored = whole
	}
	if format == "webp" {
		widenRange(stored)
	}
	return stored, format, nil
}

// widenRange stretches a lossy WebP's luma (16 to 235) and chroma (16 to 240) to
// the whole byte, which is what package image takes them to span.
func widenRange(m image.Image) {
	if withAlpha, ok := m.(*image.NYCbCrA); ok {
		m = &withAlpha.YCbCr
	}
	stretch := func(plane []byte, from, to, span float64) {
		for i, value := range plane {
			plane[i] = byte(min(max(math.Round((float64(value)-from)*255/span+to), 0), 255))
		}
	}
	if lossy, ok := m.(*image.YCbCr); ok {
		stretch(lossy.Y, 16, 0, 219)
		stretch(lossy.Cb, 128, 128, 224)
		stretch(lossy.Cr, 128, 128, 224)
	}
}
