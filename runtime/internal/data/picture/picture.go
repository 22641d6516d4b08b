// Package picture finds PNG and JPEG files, and decodes them to one size.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg" // registers the format
	_ "image/png"  // likewise

	"golang.org/x/image/draw"
)

// maxPixels keeps a header from asking for all of the memory.
const maxPixels = 1 << 27

// Shape is the size of a decoded picture. Channels is 1 for grey, or 3 for red, green and blue.
type Shape struct{ Height, Width, Channels int }

// Decode returns a file's picture as [height, width, channels]: upright, on
// white, and stretched to the shape. An error's message follows the name of the file.
func Decode(file []byte, to Shape) ([]byte, error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(file))
	if errors.Is(err, image.ErrFormat) || err == nil && format != "png" && format != "jpeg" {
		return nil, errors.New("is not a PNG or JPEG image; convert it, or move it away")
	}
	if int64(config.Width)*int64(config.Height) > maxPixels {
		return nil, fmt.Errorf("has %d by %d pixels, want at most %d in all; shrink it", config.Width, config.Height, maxPixels)
	}
	original, _, err := image.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, fmt.Errorf("cannot be decoded: %w", err)
	}
	turn := orientationOf(file)
	bounds := image.Rect(0, 0, to.Width, to.Height)
	if turn.transposed {
		bounds = image.Rect(0, 0, to.Height, to.Width)
	}
	scaled := image.NewRGBA(bounds)
	draw.Draw(scaled, bounds, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(scaled, bounds, original, original.Bounds(), draw.Over, nil)

	pixels := make([]byte, 0, to.Height*to.Width*to.Channels)
	for y := range to.Height {
		for x := range to.Width {
			c := scaled.RGBAAt(turn.stored(x, y, to))
			if to.Channels == 1 {
				grey, _, _, _ := color.GrayModel.Convert(c).RGBA()
				pixels = append(pixels, byte(grey>>8))
			} else {
				pixels = append(pixels, c.R, c.G, c.B)
			}
		}
	}
	return pixels, nil
}
