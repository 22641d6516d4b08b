package augment

import (
	"image"
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/data/picture"
)

func init() {
	registry.Register(MixUp{mixing{Alpha: 1}})
	registry.Register(CutMix{mixing{Alpha: 1}})
}

// A mixer blends each sample of a batch with another.
type mixer interface {
	mix(Dice, picture.Shape) Mix
}

// A Mix is how all the samples of one batch are blended with their partners.
type Mix struct {
	Share float32          // of a sample's own labels
	box   *image.Rectangle // that shows the partner; nil blends all pixels
}

// DrawMix chooses one of the pipeline's MixUp and CutMix for a batch.
func (p *Pipeline) DrawMix(d Dice) Mix { return p.mixers[d.below(len(p.mixers))].mix(d, p.shape) }

// Images mixes a partner into own.
func (m Mix) Images(own, partner Image) {
	if m.box == nil {
		m.Labels(own.Values, partner.Values)
		return
	}
	for y := m.box.Min.Y; y < m.box.Max.Y; y++ {
		copy(own.Row(y, m.box.Min.X, m.box.Max.X), partner.Row(y, m.box.Min.X, m.box.Max.X))
	}
}

// Labels mixes a partner's probabilities into own.
func (m Mix) Labels(own, partner []float32) {
	for i, x := range partner {
		own[i] = m.Share*own[i] + (1-m.Share)*x
	}
}

type mixing struct {
	registry.Node
	Alpha float64 `param:"alpha" min:"0.01" max:"100" doc:"A sample's own share is drawn from Beta(alpha, alpha), once for a batch. A smaller alpha mixes less."`
}

func (*mixing) plan(s picture.Shape) (picture.Shape, error) { return s, nil }

func (m *mixing) share(d Dice) float64 { return mathext.InvRegIncBeta(m.Alpha, m.Alpha, d()) }

// MixUp is torchvision's.
type MixUp struct {
	mixing `doc:"Blends each image and its label with the one before it in the batch, for a Classifier (Zhang et al., 2018). With a CutMix too, each batch gets one of them."`
}

func (m *MixUp) mix(d Dice, _ picture.Shape) Mix { return Mix{Share: float32(m.share(d))} }

// CutMix is torchvision's.
type CutMix struct {
	mixing `doc:"Pastes into each image a box of the one before it in the batch, and blends their labels by area, for a Classifier (Yun et al., 2019)."`
}

func (m *CutMix) mix(d Dice, s picture.Shape) Mix {
	reach := math.Sqrt(1-m.share(d)) / 2
	center, half := image.Pt(d.below(s.Width), d.below(s.Height)), image.Pt(int(reach*float64(s.Width)), int(reach*float64(s.Height)))
	box := image.Rectangle{Min: center.Sub(half), Max: center.Add(half)}.Intersect(whole(s))
	return Mix{1 - float32(box.Dx()*box.Dy())/float32(s.Height*s.Width), &box}
}
