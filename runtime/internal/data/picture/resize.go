package picture

import (
	"fmt"
	"image"
	"math"
)

// A Value is one channel of a pixel.
type Value interface{ byte | float32 }

// An Image is values as [height, width, channels].
type Image[T Value] struct {
	Shape
	Values []T
}

// NewImage returns one of zeros.
func NewImage[T Value](s Shape) Image[T] { return Image[T]{s, make([]T, s.Size())} }

// Row returns the values of the pixels from left to right in row y.
func (m Image[T]) Row(y, left, right int) []T {
	return m.Values[(y*m.Width+left)*m.Channels : (y*m.Width+right)*m.Channels]
}

// A Filter is a way to interpolate.
type Filter string

// The filters are Pillow's. All but Nearest widen as they shrink an image, and so do not alias.
const (
	Nearest  Filter = "nearest"
	Bilinear Filter = "bilinear"
	Bicubic  Filter = "bicubic"
)

// CubicSlope is the parameter a of Keys' kernel, which Bicubic is.
const CubicSlope = -0.5

// at returns the weight of a pixel that is x away.
func (f Filter) at(x float64) float64 {
	const a = CubicSlope
	switch x = math.Abs(x); {
	case f != Bicubic:
		return max(1-x, 0)
	case x < 1:
		return ((a+2)*x-(a+3))*x*x + 1
	case x < 2:
		return (((x-5)*x+8)*x - 4) * a
	}
	return 0
}

// A Fit resizes an image, and then takes its centre. Either may be left out.
type Fit struct {
	Size    image.Point // to stretch it to, or else
	Shorter int         // the length to give its shorter side
	Filter  Filter

	Crop      image.Point
	RoundDown bool // an odd margin is halved downwards, and not to the even number
}

// Plan returns the size to which an image is resized, and the part of that which is kept.
// An error's message follows the name of the image.
func (f Fit) Plan(s Shape) (size image.Point, kept image.Rectangle, err error) {
	switch size = image.Pt(s.Width, s.Height); {
	case f.Shorter > 0:
		size = size.Mul(f.Shorter).Div(min(s.Width, s.Height))
	case f.Size != image.Point{}:
		size = f.Size
	}
	if f.Crop == (image.Point{}) {
		return size, image.Rectangle{Max: size}, nil
	}
	margin := size.Sub(f.Crop)
	if margin.X < 0 || margin.Y < 0 {
		return size, kept, fmt.Errorf("is [%d, %d] before its crop, which is [%d, %d]; make the crop smaller, or Resize it to more", size.Y, size.X, f.Crop.Y, f.Crop.X)
	}
	corner := margin.Div(2)
	if !f.RoundDown {
		corner = image.Pt(int(math.RoundToEven(float64(margin.X)/2)), int(math.RoundToEven(float64(margin.Y)/2)))
	}
	return size, image.Rectangle{Max: f.Crop}.Add(corner), nil
}

// Resize returns a part of m stretched to a size, as Pillow gives it: across and then
// down, and for bytes in fixed point. It works out no pixel beyond that part.
func Resize[T Value](m Image[T], size image.Point, kept image.Rectangle, f Filter) Image[T] {
	_, fixed := any(T(0)).(byte)
	across, down := f.taps(m.Width, size.X, kept.Min.X, kept.Max.X, fixed), f.taps(m.Height, size.Y, kept.Min.Y, kept.Max.Y, fixed)
	top, last := down[0].first, down[len(down)-1]
	narrow := NewImage[T](Shape{last.first + len(last.weights) - top, kept.Dx(), m.Channels})
	for y := range narrow.Height {
		for x, t := range across {
			blend(narrow.Row(y, x, x+1), m.Row(top+y, t.first, m.Width), t.weights, fixed)
		}
	}
	resized := NewImage[T](Shape{kept.Dy(), kept.Dx(), m.Channels})
	for y, t := range down {
		blend(resized.Row(y, 0, resized.Width), narrow.Values[(t.first-top)*narrow.Width*m.Channels:], t.weights, fixed)
	}
	return resized
}

// A tap has the weights of the neighbouring pixels that make one pixel of a resized axis.
type tap struct {
	first   int
	weights []float64
}

// taps returns those from begin to end of an axis that is resized from in to out.
func (f Filter) taps(in, out, begin, end int, fixed bool) []tap {
	const unit = 1 << 22 // of Pillow's fixed point
	scale := float64(in) / float64(out)
	stretch := max(scale, 1)
	reach := stretch
	if f == Bicubic {
		reach *= 2
	}
	taps, weights := make([]tap, 0, end-begin), make([]float64, 0, (end-begin)*int(2*reach+1))
	for i := begin; i < end; i++ {
		center, start := (float64(i)+0.5)*scale, len(weights)
		if f == Nearest || in == out {
			weights = append(weights, 1)
			taps = append(taps, tap{int(center), weights[start:]})
			continue
		}
		first, sum := max(int(center-reach+0.5), 0), 0.0
		for j := first; j < min(int(center+reach+0.5), in); j++ {
			w := f.at((float64(j) - center + 0.5) / stretch)
			weights, sum = append(weights, w), sum+w
		}
		for j := start; j < len(weights); j++ {
			if weights[j] /= sum; fixed {
				weights[j] = math.Round(weights[j]*unit) / unit
			}
		}
		taps = append(taps, tap{first, weights[start:]})
	}
	return taps
}

// blend sets into to the weighted sum of the first runs of from, which are each as long as it.
func blend[T Value](into, from []T, weights []float64, fixed bool) {
	for i := range into {
		sum := 0.0
		for k, w := range weights {
			sum += w * float64(from[k*len(into)+i])
		}
		if fixed {
			sum = min(max(sum+0.5, 0), math.MaxUint8)
		}
		into[i] = T(sum)
	}
}
