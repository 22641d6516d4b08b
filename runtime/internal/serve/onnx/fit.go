package onnx

import (
	"image"

	"github.com/lingo/lingo/runtime/internal/data/picture"
)

// Resize in operator set 17 aliases as it shrinks. So the model works out Pillow's
// weights from the size of its input, and multiplies the images by them.

// fitted returns the name of an input after its fits.
func (t *translation) fitted(p Port) string {
	if p.Fits == nil {
		return p.Name
	}
	x := t.transpose(p.Name, 0, 3, 1, 2) // [B C H W]
	for _, f := range p.Fits {
		side := func(axis int) string { return t.apply(onnxOp("Shape").with("start", axis).with("end", axis+1), x) }
		height, width := side(2), side(3)
		shorter := t.call("Min", height, width)
		clip := func(x string) string {
			if !p.Clipped {
				return x
			}
			return t.call("Clip", x, t.scalar(0), t.scalar(1))
		}
		across := t.fitWeights(f, width, shorter, func(size image.Point) int { return size.X })
		down := t.fitWeights(f, height, shorter, func(size image.Point) int { return size.Y })
		x = clip(t.call("MatMul", down, clip(t.call("MatMul", x, t.transpose(across, 1, 0)))))
	}
	return t.transpose(x, 0, 2, 3, 1)
}

// fitWeights returns the matrix [out in] of one axis, given its length and the image's shorter side as int64s.
func (t *translation) fitWeights(f picture.Fit, length, shorter string, along func(image.Point) int) string {
	resized := length
	if f.Shorter > 0 {
		resized = t.call("Div", t.call("Mul", length, t.ints(f.Shorter)), shorter)
	} else if along(f.Size) > 0 {
		resized = t.ints(along(f.Size))
	}
	middles := func(count string) string {
		all := t.call("Range", t.call("Squeeze", t.ints(0)), t.call("Squeeze", count), t.call("Squeeze", t.ints(1)))
		return t.call("Add", t.cast(all, floatType), t.scalar(0.5))
	}
	in, out := t.cast(length, floatType), t.cast(resized, floatType)
	places := middles(resized)
	if crop := along(f.Crop); crop > 0 {
		rounding := "Round"
		if f.RoundDown {
			rounding = "Floor"
		}
		kept := t.scalar(float32(crop))
		places = t.call("Add", middles(t.ints(crop)), t.call(rounding, t.call("Div", t.call("Sub", out, kept), t.scalar(2))))
	}
	scale := t.call("Div", in, out)
	centers := t.call("Unsqueeze", t.call("Mul", places, scale), t.ints(1))
	weights := t.filterAt(f.Filter, t.call("Div", t.call("Abs", t.call("Sub", middles(length), centers)), t.call("Max", scale, t.scalar(1))))
	return t.call("Div", weights, t.call("ReduceSum", weights, t.ints(1)))
}

// filterAt returns the weights of pixels at some distances.
func (t *translation) filterAt(f picture.Filter, x string) string {
	polynomial := func(coefficients ...float32) string {
		y := t.scalar(coefficients[0])
		for _, c := range coefficients[1:] {
			y = t.call("Add", t.call("Mul", y, x), t.scalar(c))
		}
		return y
	}
	if f != picture.Bicubic {
		return t.call("Relu", polynomial(-1, 1))
	}
	const a = picture.CubicSlope
	within := func(bound float32, near, far string) string {
		return t.call("Where", t.call("Less", x, t.scalar(bound)), near, far)
	}
	return within(1, polynomial(a+2, -a-3, 0, 1), within(2, polynomial(a, -5*a, 8*a, -4*a), t.scalar(0)))
}
