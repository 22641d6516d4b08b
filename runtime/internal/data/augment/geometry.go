package augment

import (
	"cmp"
	"image"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/data/picture"
)

func init() {
	registry.Register(RandomCrop{PaddingMode: constant})
	registry.Register(RandomResizedCrop{Scale: []float64{0.08, 1}, Ratio: []float64{3.0 / 4, 4.0 / 3}, Interpolation: picture.Bilinear})
	registry.Register(RandomHorizontalFlip{flip{P: 0.5}})
	registry.Register(RandomVerticalFlip{flip{P: 0.5}})
}

// A padding says what lies beyond an image's edge.
type padding string

const (
	constant  padding = "constant"
	edge      padding = "edge"
	reflect   padding = "reflect"
	symmetric padding = "symmetric"
)

// source returns the place on an axis of n pixels that place i shows, or -1 for none.
func (p padding) source(i, n int) int {
	switch {
	case i >= 0 && i < n:
		return i
	case p == edge:
		return min(max(i, 0), n-1)
	case p == reflect:
		return max(-i, min(i, 2*n-2-i))
	case p == symmetric:
		return max(-i-1, min(i, 2*n-1-i))
	}
	return -1
}

// A view is a box of an image, perhaps mirrored and resized.
type view struct {
	from             image.Rectangle // may reach beyond the image
	padding          padding
	fill             float32
	mirrorX, mirrorY bool

	size   image.Point     // to resize it to, unless zero
	kept   image.Rectangle // of that size
	filter picture.Filter
}

func (v view) apply(m Image, _ *Normalize) Image {
	if v.from != whole(m.Shape) || v.mirrorX || v.mirrorY {
		m = v.cut(m)
	}
	if v.size == (image.Point{}) {
		return m
	}
	return picture.Resize(m, v.size, v.kept, v.filter)
}

func (v view) cut(m Image) Image {
	sources := func(first, count, n int, mirrored bool) []int {
		places := make([]int, count)
		for i := range places {
			places[i] = v.padding.source(first+i, n)
		}
		if mirrored {
			slices.Reverse(places)
		}
		return places
	}
	cut, columns := picture.NewImage[float32](resized(m.Shape, v.from.Size())), sources(v.from.Min.X, v.from.Dx(), m.Width, v.mirrorX)
	i := 0
	for _, y := range sources(v.from.Min.Y, v.from.Dy(), m.Height, v.mirrorY) {
		for _, x := range columns {
			for c := range m.Channels {
				if cut.Values[i] = v.fill; x >= 0 && y >= 0 {
					cut.Values[i] = m.Values[(y*m.Width+x)*m.Channels+c]
				}
				i++
			}
		}
	}
	return cut
}

// RandomCrop is torchvision's.
type RandomCrop struct {
	registry.Node `doc:"Pads an image, and crops it at a random place."`
	Size          []int   `param:"size" hint:"write [height, width], as in [32, 32]" minlen:"2" maxlen:"2" min:"1" max:"4096" doc:"The height and width of the crop. None means the image's. Outside training, the centre is taken."`
	Padding       int     `param:"padding" min:"0" max:"4096" doc:"Pixels to add on each side."`
	PaddingMode   padding `param:"padding_mode" choices:"constant,edge,reflect,symmetric" doc:"What those are: fill, the pixel at the edge, or a mirror image without or with that pixel."`
	Fill          float64 `param:"fill" min:"-1e30" max:"1e30" doc:"The value of constant padding, before any Normalize."`
}

func (r *RandomCrop) plan(s picture.Shape) (picture.Shape, error) {
	crop, side := resized(s, point(r.Size)), min(s.Height, s.Width)
	switch padded := whole(s).Inset(-r.Padding); {
	case crop.Height > padded.Dy() || crop.Width > padded.Dx():
		return s, r.Errorf("size", "got [%d, %d], but the image with its padding is [%d, %d]; make the crop smaller, or add padding", crop.Height, crop.Width, padded.Dy(), padded.Dx())
	case r.Padding >= side:
		return s, r.Errorf("padding", "got %d, want less than the image's shorter side (%d)", r.Padding, side)
	case crop == s && r.Padding == 0:
		return s, r.Errorf("", "has no effect, since the crop is the whole image; set padding, or a smaller size")
	case r.PaddingMode != constant && r.Padding == 0:
		return s, r.Errorf("padding_mode", "has no effect without padding; remove it")
	case r.Fill != 0 && (r.PaddingMode != constant || r.Padding == 0):
		return s, r.Errorf("fill", "has no effect without constant padding; remove it")
	}
	return crop, nil
}

func (r *RandomCrop) draw(d Dice, s picture.Shape) edit {
	box := d.place(cmp.Or(point(r.Size), sizeOf(s)), whole(s).Inset(-r.Padding))
	return view{from: box, padding: r.PaddingMode, fill: float32(r.Fill)}
}

func (r *RandomCrop) steady(s picture.Shape) picture.Fit {
	if size := point(r.Size); size.X > s.Width || size.Y > s.Height {
		return picture.Fit{Size: size, Filter: picture.Bilinear}
	}
	return picture.Fit{Crop: point(r.Size)}
}

// RandomResizedCrop is torchvision's.
type RandomResizedCrop struct {
	registry.Node `doc:"Crops a random box of an image, and resizes that."`
	Size          []int          `param:"size" hint:"write [height, width], as in [32, 32]" minlen:"2" maxlen:"2" min:"1" max:"4096" doc:"The height and width of the result. None means the image's. Outside training, the whole image is resized."`
	Scale         []float64      `param:"scale" minlen:"2" maxlen:"2" above:"0" max:"1" doc:"The least and the most of the image's area that the box covers."`
	Ratio         []float64      `param:"ratio" minlen:"2" maxlen:"2" above:"0" doc:"The least and the most of the box's width over its height."`
	Interpolation picture.Filter `param:"interpolation" choices:"bilinear,bicubic" doc:"As for Resize."`
}

func (r *RandomResizedCrop) plan(s picture.Shape) (picture.Shape, error) {
	return resized(s, point(r.Size)), cmp.Or(checkRange(&r.Node, "scale", r.Scale), checkRange(&r.Node, "ratio", r.Ratio))
}

func (r *RandomResizedCrop) draw(d Dice, s picture.Shape) edit {
	size := cmp.Or(point(r.Size), sizeOf(s))
	return view{from: r.box(d, s), size: size, kept: image.Rectangle{Max: size}, filter: r.Interpolation}
}

func (r *RandomResizedCrop) box(d Dice, s picture.Shape) image.Rectangle {
	for range sizeTries {
		if w, h := d.sides(s.Height*s.Width, r.Scale, r.Ratio); 0 < w && w <= s.Width && 0 < h && h <= s.Height {
			return d.place(image.Pt(w, h), whole(s))
		}
	}
	size := sizeOf(s) // The largest box of an allowed ratio, in the centre.
	if ratio := float64(s.Width) / float64(s.Height); ratio < r.Ratio[0] {
		size.Y = max(round(float64(s.Width)/r.Ratio[0]), 1)
	} else if ratio > r.Ratio[1] {
		size.X = max(round(float64(s.Height)*r.Ratio[1]), 1)
	}
	return image.Rectangle{Max: size}.Add(sizeOf(s).Sub(size).Div(2))
}

func (r *RandomResizedCrop) steady(picture.Shape) picture.Fit {
	return picture.Fit{Size: point(r.Size), Filter: r.Interpolation}
}

type flip struct {
	registry.Node
	P float64 `param:"p" min:"0" max:"1" doc:"The chance that an image is flipped."`
}

func (*flip) plan(s picture.Shape) (picture.Shape, error) { return s, nil }

func (*flip) steady(picture.Shape) picture.Fit { return picture.Fit{} }

// RandomHorizontalFlip is torchvision's.
type RandomHorizontalFlip struct {
	flip `doc:"Mirrors some images from left to right."`
}

func (f *RandomHorizontalFlip) draw(d Dice, s picture.Shape) edit {
	return view{from: whole(s), mirrorX: d() < f.P}
}

// RandomVerticalFlip is torchvision's.
type RandomVerticalFlip struct {
	flip `doc:"Mirrors some images from top to bottom."`
}

func (f *RandomVerticalFlip) draw(d Dice, s picture.Shape) edit {
	return view{from: whole(s), mirrorY: d() < f.P}
}
