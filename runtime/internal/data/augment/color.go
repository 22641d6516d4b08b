package augment

import (
	"math"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/data/picture"
)

func init() { registry.Register(ColorJitter{}) }

// ColorJitter is torchvision's.
type ColorJitter struct {
	registry.Node `doc:"Changes an image's brightness, contrast, saturation and hue, in a random order. It clips pixels to 0-1."`
	Brightness    float64 `param:"brightness" min:"0" max:"100" doc:"The factor is uniform within this of 1, and at least 0."`
	Contrast      float64 `param:"contrast" min:"0" max:"100" doc:"Likewise."`
	Saturation    float64 `param:"saturation" min:"0" max:"100" doc:"Likewise."`
	Hue           float64 `param:"hue" min:"0" max:"0.5" doc:"The most by which hues turn, as a share of the circle."`
}

func (j *ColorJitter) plan(s picture.Shape) (picture.Shape, error) {
	const grey = "has no effect on grey images; remove it"
	switch {
	case s.Channels != 1 && s.Channels != 3:
		return s, j.Errorf("", "needs images of 1 or 3 channels, but they have %d", s.Channels)
	case max(j.Brightness, j.Contrast, j.Saturation, j.Hue) == 0:
		return s, j.Errorf("", "has no effect; set brightness, contrast, saturation or hue")
	case s.Channels == 1 && j.Saturation > 0:
		return s, j.Errorf("saturation", grey)
	case s.Channels == 1 && j.Hue > 0:
		return s, j.Errorf("hue", grey)
	}
	return s, nil
}

// A jitter is adjustments, to be made in turn.
type jitter []adjustment

type adjustment struct {
	adjust func(m Image, by float32)
	by     float64
}

func (j *ColorJitter) draw(d Dice, _ picture.Shape) edit {
	var all jitter
	add := func(adjust func(Image, float32), low, high float64) {
		if low < high {
			all = slices.Insert(all, d.below(len(all)+1), adjustment{adjust, d.between(low, high)})
		}
	}
	add(adjustBrightness, max(1-j.Brightness, 0), 1+j.Brightness)
	add(adjustContrast, max(1-j.Contrast, 0), 1+j.Contrast)
	add(adjustSaturation, max(1-j.Saturation, 0), 1+j.Saturation)
	add(adjustHue, -j.Hue, j.Hue)
	return all
}

func (j jitter) apply(m Image, _ *Normalize) Image {
	for _, a := range j {
		a.adjust(m, float32(a.by))
	}
	return m
}

// scaleFrom multiplies the distances of values from a level.
func scaleFrom(level float32, values []float32, by float32) {
	for i, x := range values {
		values[i] = min(max(by*x+(1-by)*level, 0), 1)
	}
}

func luma(pixel []float32) float32 {
	if len(pixel) == 1 {
		return pixel[0]
	}
	return 0.2989*pixel[0] + 0.587*pixel[1] + 0.114*pixel[2]
}

func adjustBrightness(m Image, by float32) { scaleFrom(0, m.Values, by) }

func adjustContrast(m Image, by float32) {
	sum := 0.0
	for pixel := range slices.Chunk(m.Values, m.Channels) {
		sum += float64(luma(pixel))
	}
	scaleFrom(float32(sum/float64(m.Height*m.Width)), m.Values, by)
}

func adjustSaturation(m Image, by float32) {
	for pixel := range slices.Chunk(m.Values, m.Channels) {
		scaleFrom(luma(pixel), pixel, by)
	}
}

// adjustHue goes by way of HSV, with hues in sixths of the circle.
func adjustHue(m Image, by float32) {
	for pixel := range slices.Chunk(m.Values, m.Channels) {
		r, g, b := pixel[0], pixel[1], pixel[2]
		value := max(r, g, b)
		chroma, hue := value-min(r, g, b), 6*by
		switch {
		case chroma == 0:
			continue
		case value == r:
			hue += (g - b) / chroma
		case value == g:
			hue += (b-r)/chroma + 2
		default:
			hue += (r-g)/chroma + 4
		}
		for c, phase := range [...]float32{5, 3, 1} {
			k := hue + phase
			k -= 6 * float32(math.Floor(float64(k/6)))
			pixel[c] = value - chroma*max(min(k, 4-k, 1), 0)
		}
	}
}
