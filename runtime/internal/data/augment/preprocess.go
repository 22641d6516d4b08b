package augment

import (
	"cmp"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/data/picture"
)

func init() {
	registry.Family[Step]("preprocessor")
	registry.Register(Resize{Interpolation: picture.Bilinear})
	registry.Register(CenterCrop{})
	registry.Register(Normalize{})
}

// A Step is an item of preprocess.
type Step interface {
	Errorf(field, format string, args ...any) error
	// order says where it stands among the steps.
	order() int
}

// Resize is torchvision's.
type Resize struct {
	registry.Node `doc:"Resizes an image as Pillow does."`
	Size          []int          `param:"size" hint:"write [height, width], as in [32, 32]" minlen:"2" maxlen:"2" min:"1" max:"4096" doc:"The height and width to stretch it to."`
	Shorter       *int           `param:"shorter" min:"1" max:"4096" doc:"In the place of size, the length of its shorter side. It keeps its proportions."`
	Interpolation picture.Filter `param:"interpolation" choices:"bilinear,bicubic" doc:"The filter, which also smooths an image that shrinks."`
}

// Validate asks for one size.
func (r *Resize) Validate() error {
	if (r.Size == nil) == (r.Shorter == nil) {
		return r.Errorf("", "needs either size or shorter, as in Resize(size = [224, 224]) or Resize(shorter = 256)")
	}
	return nil
}

// CenterCrop is torchvision's, but never pads.
type CenterCrop struct {
	registry.Node `doc:"Keeps the middle of an image."`
	Size          []int `param:"size,required" hint:"write [height, width], as in [32, 32]" minlen:"2" maxlen:"2" min:"1" max:"4096" doc:"The height and width to keep."`
	RoundDown     bool  `param:"round_down" doc:"Halves an odd margin downwards, as transformers does, and not to the even number, as torchvision does."`
}

// Normalize is torchvision's.
type Normalize struct {
	registry.Node `doc:"Subtracts a mean from each channel, and divides it by a deviation. This is a part of the model, so a batch keeps its pixels from 0 to 1. Every split must have the same."`
	Mean          []float64 `param:"mean,required" minlen:"1" min:"-1e30" max:"1e30" doc:"One for each channel, or one for all."`
	Std           []float64 `param:"std,required" minlen:"1" min:"1e-12" max:"1e12" doc:"One for each channel, or one for all."`
}

func (*Resize) order() int     { return 1 }
func (*CenterCrop) order() int { return 2 }
func (*Normalize) order() int  { return 3 }

// Apply normalizes images [B H W C].
func (n *Normalize) Apply(x graph.Tensor) graph.Tensor {
	return x.Sub(x.Vector(n.Mean)).Div(x.Vector(n.Std))
}

// undo returns the pixel that becomes a value. n may be nil.
func (n *Normalize) undo(value float64, channel int) float32 {
	if n == nil {
		return float32(value)
	}
	return float32(n.Mean[channel%len(n.Mean)] + value*n.Std[channel%len(n.Std)])
}

// Equal reports whether two have the same params. Either may be nil.
func (n *Normalize) Equal(other *Normalize) bool {
	return n == other || n != nil && other != nil && slices.Equal(n.Mean, other.Mean) && slices.Equal(n.Std, other.Std)
}

// CheckStatistics reports a Normalize that is meant for pixels from 0 to 255, where they are from 0 to 1.
func (p *Pipeline) CheckStatistics() error {
	n := p.normalize
	if n == nil || max(slices.Max(n.Mean), slices.Max(n.Std)) <= 1 {
		return nil
	}
	value, _ := p.owner.Params().Get("scale")
	if scale, scales := value.(params.Float); scales && scale > 1.0/254 { // The pixels may have any range.
		return nil
	}
	return n.Errorf("", "has a mean or a std above 1, but pixels run from 0 to 1; divide both by 255")
}

// Normalization returns the one in preprocess, or nil. p may be nil.
func (p *Pipeline) Normalization() *Normalize {
	if p == nil {
		return nil
	}
	return p.normalize
}

func (p *Pipeline) planPreprocess(node *registry.Node, stored picture.Shape) error {
	*p = Pipeline{Preprocess: p.Preprocess, Augment: p.Augment, owner: node, stored: stored}
	for i, step := range p.Preprocess {
		if i > 0 && step.order() <= p.Preprocess[i-1].order() {
			return step.Errorf("", "is out of place; give Resize, CenterCrop and Normalize in that order, and each at most once")
		}
		switch step := step.(type) {
		case *Resize:
			if p.fit.Size, p.fit.Filter = point(step.Size), step.Interpolation; step.Shorter != nil {
				p.fit.Shorter = *step.Shorter
			}
		case *CenterCrop:
			p.fit.Crop, p.fit.RoundDown = point(step.Size), step.RoundDown
		case *Normalize:
			p.normalize = step
			if err := cmp.Or(step.checkCount("mean", step.Mean, stored), step.checkCount("std", step.Std, stored)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *Normalize) checkCount(field string, values []float64, s picture.Shape) error {
	if len(values) != 1 && len(values) != s.Channels {
		return n.Errorf(field, "has %d numbers, want one for each channel (%d), or one for all", len(values), s.Channels)
	}
	return nil
}

// cropError places an error at the size of the CenterCrop.
func (p *Pipeline) cropError(format string, args ...any) error {
	i := slices.IndexFunc(p.Preprocess, func(s Step) bool { _, ok := s.(*CenterCrop); return ok })
	return p.Preprocess[i].Errorf("size", format, args...)
}
