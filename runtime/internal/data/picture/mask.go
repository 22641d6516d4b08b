package picture

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"math"
)

// DecodeMask returns the number that each pixel of a PNG stores, upright: its index in the
// palette, or its level of grey. An error's message follows the name of the file.
func DecodeMask(file []byte) (Image[float32], error) {
	stored, format, err := decode(file)
	if err != nil {
		return Image[float32]{}, err
	}
	if format != "png" {
		return Image[float32]{}, errors.New("is not a PNG, which a mask must be, so that its classes are exact; save it as one")
	}
	const depthAt = 24 // in the header, which has been read
	level := uint16(math.MaxUint16 / (uint32(1)<<file[depthAt] - 1))
	turn, shape := orientationOf(file, format), Shape{stored.Bounds().Dy(), stored.Bounds().Dx(), 1}
	if turn.transposed {
		shape.Height, shape.Width = shape.Width, shape.Height
	}
	mask := NewImage[float32](shape)
	paletted, _ := stored.(*image.Paletted)
	for i := range mask.Values {
		x, y := turn.stored(i%shape.Width, i/shape.Width, shape)
		if paletted != nil {
			mask.Values[i] = float32(paletted.ColorIndexAt(x, y))
			continue
		}
		c := withoutAlpha(stored.At(x, y))
		if c.R != c.G || c.G != c.B {
			return mask, fmt.Errorf("has a colour at [%d, %d], want the number of a class; save it with a palette, or as grey", y, x)
		}
		mask.Values[i] = float32(c.R / level)
	}
	return mask, nil
}

// withoutAlpha returns a colour as it is stored, even where it is transparent.
func withoutAlpha(c color.Color) color.NRGBA64 {
	if narrow, ok := c.(color.NRGBA); ok {
		narrow.A = math.MaxUint8
		c = narrow
	}
	return color.NRGBA64Model.Convert(c).(color.NRGBA64)
}
