package inputs

import "github.com/lingo/lingo/runtime/internal/data/picture"

// intensity is each pixel value over 255.
var intensity = func() (table [256]float32) {
	for value := range table {
		table[value] = float32(value) / 255
	}
	return table
}()

func scalePixels(into []float32, pixels []byte) {
	into = into[:len(pixels)]
	for i, value := range pixels {
		into[i] = intensity[value]
	}
}

// A view is a picture moved by some pixels, and then perhaps mirrored.
type view struct {
	down, right int
	mirrored    bool
}

// draw is [scalePixels] through the view. What lies beyond the picture is black.
func (v view) draw(into []float32, pixels picture.Pixels, s picture.Shape) {
	clear(into)
	for y := max(0, v.down); y < s.Height+min(0, v.down); y++ {
		for x := max(0, v.right); x < s.Width+min(0, v.right); x++ {
			column := x
			if v.mirrored {
				column = s.Width - 1 - x
			}
			from := ((y-v.down)*s.Width + x - v.right) * s.Channels
			if to := into[(y*s.Width+column)*s.Channels:]; pixels.Deep != nil {
				copy(to, pixels.Deep[from:][:s.Channels])
			} else {
				scalePixels(to, pixels.Bytes[from:][:s.Channels])
			}
		}
	}
}
