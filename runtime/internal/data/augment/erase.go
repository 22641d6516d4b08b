package augment

import (
	"cmp"
	"image"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/data/picture"
)

func init() {
	registry.Register(RandomErasing{P: 0.5, Scale: []float64{0.02, 0.33}, Ratio: []float64{0.3, 3.3}})
}

// RandomErasing is torchvision's, where that follows Normalize.
type RandomErasing struct {
	registry.Node `doc:"Paints over a random box of some images (Zhong et al., 2017)."`
	P             float64   `param:"p" min:"0" max:"1" doc:"The chance that an image gets a box."`
	Scale         []float64 `param:"scale" minlen:"2" maxlen:"2" min:"0" max:"1" doc:"The least and the most of the image's area that the box covers."`
	Ratio         []float64 `param:"ratio" minlen:"2" maxlen:"2" above:"0" doc:"The least and the most of the box's height over its width."`
	Value         float64   `param:"value" min:"-1e6" max:"1e6" doc:"What the model sees in the box, after any Normalize."`
	Noise         bool      `param:"noise" doc:"Adds standard normal noise to value, as torchvision's value = \"random\" does."`
}

func (r *RandomErasing) plan(s picture.Shape) (picture.Shape, error) {
	return s, cmp.Or(checkRange(&r.Node, "scale", r.Scale), checkRange(&r.Node, "ratio", r.Ratio))
}

type erasure struct {
	box   image.Rectangle
	value float64
	noise Dice // or nil
}

func (r *RandomErasing) draw(d Dice, s picture.Shape) edit {
	e := erasure{value: r.Value}
	if r.Noise {
		e.noise = d
	}
	if d() >= r.P {
		return e
	}
	for range sizeTries {
		if h, w := d.sides(s.Height*s.Width, r.Scale, r.Ratio); h < s.Height && w < s.Width {
			e.box = d.place(image.Pt(w, h), whole(s))
			break
		}
	}
	return e
}

func (e erasure) apply(m Image, n *Normalize) Image {
	for y := e.box.Min.Y; y < e.box.Max.Y; y++ {
		row := m.Row(y, e.box.Min.X, e.box.Max.X)
		for i := range row {
			value := e.value
			if e.noise != nil {
				value += e.noise.normal()
			}
			row[i] = n.undo(value, i%m.Channels)
		}
	}
	return m
}
