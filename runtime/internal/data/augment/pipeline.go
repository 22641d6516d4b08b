// Package augment has the classes that prepare images for a model, and those that vary
// them in training. Their formulas and defaults are torchvision's.
package augment

import (
	"cmp"
	"image"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/picture"
)

func init() { registry.Family[Augmentation]("augmentation") }

// An Image has pixels from 0 to 1, or the labels of such pixels.
type Image = picture.Image[float32]

// An Input is one that may read images.
type Input interface {
	input.Input
	// Pipelines returns that of each feature that is an image.
	Pipelines() map[string]*Pipeline
}

// PipelineOf returns that of a feature in the first of an input's leaves that has one, or nil.
func PipelineOf(in input.Input, feature string) *Pipeline {
	for _, leaf := range input.Leaves(in) {
		if images, ok := leaf.(Input); ok && images.Pipelines()[feature] != nil {
			return images.Pipelines()[feature]
		}
	}
	return nil
}

// An Augmentation is an [editor] or a [mixer].
type Augmentation interface {
	Errorf(field, format string, args ...any) error
	// plan checks it against an image, and returns the shape that it makes of that.
	plan(picture.Shape) (picture.Shape, error)
}

// An editor varies one image.
type editor interface {
	draw(Dice, picture.Shape) edit
}

// An edit is what an editor has drawn.
type edit interface {
	// apply may overwrite m. n is the normalization that will follow, or nil.
	apply(m Image, n *Normalize) Image
}

// A mover is an editor that draws a [view].
type mover interface {
	editor
	// steady returns what stands in for it outside training, where the size must be the same.
	steady(picture.Shape) picture.Fit
}

// Pipeline holds the params of every input of images. Embed it, and call one of the Plan methods in Validate.
type Pipeline struct {
	Preprocess []Step         `param:"preprocess" hint:"what is random goes in augment" doc:"Resize, CenterCrop and Normalize, in that order and each at most once. They apply in training, evaluation and prediction."`
	Augment    []Augmentation `param:"augment" hint:"Resize, CenterCrop and Normalize go in preprocess" affects:"data" doc:"Vary each image at random in training, in turn, after any Resize and CenterCrop."`

	owner         *registry.Node
	files         bool
	fit           picture.Fit
	normalize     *Normalize
	stored, shape picture.Shape
	steady        []picture.Fit
	mixers        []mixer
}

// PlanStored checks the params for images that are all stored in one shape.
func (p *Pipeline) PlanStored(node *registry.Node, stored picture.Shape) error {
	if err := p.planPreprocess(node, stored); err != nil {
		return err
	}
	_, kept, err := p.fit.Plan(stored)
	if err != nil {
		return p.cropError("each image %v", err)
	}
	return p.planAugment(resized(stored, kept.Size()))
}

// PlanFiles checks the params for files of any size, which [Pipeline.Decode] brings to a shape.
func (p *Pipeline) PlanFiles(node *registry.Node, shape picture.Shape) error {
	if err := p.planPreprocess(node, shape); err != nil {
		return err
	}
	p.files = true
	switch f, size := p.fit, cmp.Or(p.fit.Crop, p.fit.Size); {
	case f == picture.Fit{}:
	case size != sizeOf(shape):
		return node.Errorf("preprocess", "must bring every image to shape; end it with CenterCrop(size = [%d, %d]), or Resize to that size", shape.Height, shape.Width)
	case f.Shorter > 0 && min(size.X, size.Y) > f.Shorter:
		return p.cropError("got [%d, %d], but Resize makes the shorter side %d; make the crop smaller", size.Y, size.X, f.Shorter)
	case f.Size != image.Point{}:
		if _, _, err := f.Plan(shape); err != nil {
			return p.cropError("each image %v", err)
		}
	}
	return p.planAugment(shape)
}

func (p *Pipeline) planAugment(s picture.Shape) error {
	for _, a := range p.Augment {
		next, err := a.plan(s)
		if err != nil {
			return err
		}
		if m, ok := a.(mixer); ok {
			p.mixers = append(p.mixers, m)
		} else if p.mixers != nil {
			return a.Errorf("", "follows a MixUp or a CutMix, which mix finished images; put those last")
		}
		if next != s {
			p.steady = append(p.steady, a.(mover).steady(s))
		}
		s = next
	}
	p.shape = s
	return nil
}

// Owner returns the node that has the params.
func (p *Pipeline) Owner() *registry.Node { return p.owner }

// Result returns the shape of the images that the model gets.
func (p *Pipeline) Result() picture.Shape { return p.shape }

// Idle reports whether [Pipeline.Apply] leaves every image as it is.
func (p *Pipeline) Idle() bool { return len(p.Augment) == 0 && len(p.storedFit()) == 0 }

// Moves reports whether [Pipeline.Apply] may move a pixel.
func (p *Pipeline) Moves() bool { return len(p.storedFit()) > 0 || has[mover](p.Augment) }

// Mixes reports whether training blends the samples of a batch.
func (p *Pipeline) Mixes() bool { return p.mixers != nil }

// Resizes reports whether preprocess has a Resize or a CenterCrop.
func (p *Pipeline) Resizes() bool { return p.fit != picture.Fit{} }

// CropsLike reports whether preprocess keeps the same part of an image as other's does.
func (p *Pipeline) CropsLike(other *Pipeline) bool {
	a, b := p.fit, other.fit
	a.Filter = b.Filter
	return a == b || a.Crop == image.Point{} && b.Crop == image.Point{}
}

// Fits returns all that moves an image's pixels outside training, and whether
// the pixels are clipped to 0-1 meanwhile, as those of files are.
func (p *Pipeline) Fits() (fits []picture.Fit, clipped bool) {
	if p.Resizes() {
		fits = append(fits, p.fit)
	}
	return append(fits, p.steady...), p.files
}

func (p *Pipeline) storedFit() []picture.Fit {
	if p.files || !p.Resizes() {
		return nil
	}
	return []picture.Fit{p.fit}
}

func has[T any](all []Augmentation) bool {
	return slices.ContainsFunc(all, func(a Augmentation) bool { _, ok := a.(T); return ok })
}

// Decode returns the picture of a file, in the shape that was planned. An error's message follows the name of the file.
func (p *Pipeline) Decode(file []byte) (picture.Pixels, error) {
	if p.Resizes() {
		return picture.DecodeFitted(file, p.stored.Channels, p.fit)
	}
	return picture.Decode(file, p.stored)
}

// DecodeMask returns the classes in a file, at the pixels that [Pipeline.Decode] makes of an image of its size.
func (p *Pipeline) DecodeMask(file []byte) (whole, fitted Image, err error) {
	if whole, err = picture.DecodeMask(file); err != nil {
		return whole, fitted, err
	}
	size, kept, err := cmp.Or(p.fit, picture.Fit{Size: sizeOf(p.stored)}).Plan(whole.Shape)
	if err != nil {
		return whole, fitted, err
	}
	return whole, picture.Resize(whole, size, kept, picture.Nearest), nil
}

// MoveChannelsLast is the advice for an array in PyTorch's order.
const MoveChannelsLast = "if the channels come first, save x.transpose(0, 2, 3, 1)"

// CheckChannelsLast reports a shape that looks like [channels, height, width].
func (p *Pipeline) CheckChannelsLast() error {
	if s := p.stored; (s.Height == 1 || s.Height == 3) && min(s.Width, s.Channels) > 4 {
		return p.owner.Errorf("shape", "is read as [height, width, channels], so an image has %d channels; %s, and set shape = [%d, %[1]d, %[4]d]", s.Channels, MoveChannelsLast, s.Width, s.Height)
	}
	return nil
}

// Check refuses stored values that training would spoil.
func (p *Pipeline) Check(values []float32) error {
	const most = 1.001 // Scaling may round upwards.
	for _, a := range p.Augment {
		if _, clips := a.(*ColorJitter); !clips {
			continue
		}
		if i := slices.IndexFunc(values, func(x float32) bool { return x < 0 || x > most }); i >= 0 {
			return a.Errorf("", "needs pixels from 0 to 1, but one is %v; set the input's scale, and leave normalizing to Normalize", values[i])
		}
	}
	return nil
}

// A Sample is a stored image, and perhaps labels of the same height and width.
type Sample struct {
	Image, Labels Image
	Quantities    bool    // whether the labels can be interpolated
	Fill          float32 // the label of constant padding
}

// Apply returns a sample as the model gets it. Outside training, d is nil.
func (p *Pipeline) Apply(s Sample, d Dice) Sample {
	s.Image.Values = slices.Clone(s.Image.Values)
	fits := p.storedFit()
	if d == nil {
		fits = append(fits, p.steady...)
	}
	for _, f := range fits {
		size, kept, _ := f.Plan(s.Image.Shape) // It was checked for this shape.
		s.apply(view{from: whole(s.Image.Shape), size: size, kept: kept, filter: f.Filter}, nil)
	}
	for _, a := range p.Augment {
		if e, ok := a.(editor); ok && d != nil {
			s.apply(e.draw(d, s.Image.Shape), p.normalize)
		}
	}
	return s
}

func (s *Sample) apply(e edit, n *Normalize) {
	s.Image = e.apply(s.Image, n)
	if v, moves := e.(view); moves && s.Labels.Values != nil {
		if v.fill = s.Fill; !s.Quantities {
			v.filter = picture.Nearest
		}
		s.Labels = v.apply(s.Labels, nil)
	}
}

// point turns the param [height, width], or None, into a size.
func point(size []int) image.Point {
	if size == nil {
		return image.Point{}
	}
	return image.Pt(size[1], size[0])
}

func sizeOf(s picture.Shape) image.Point { return image.Pt(s.Width, s.Height) }

func whole(s picture.Shape) image.Rectangle { return image.Rectangle{Max: sizeOf(s)} }

// resized returns s with another size, unless that is zero.
func resized(s picture.Shape, size image.Point) picture.Shape {
	return picture.Shape{Height: cmp.Or(size.Y, s.Height), Width: cmp.Or(size.X, s.Width), Channels: s.Channels}
}
