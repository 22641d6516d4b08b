package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/layer"
)

// Convolution holds the params that all the convolutions end with.
type Convolution struct {
	Dilation   int              `param:"dilation" min:"1" max:"65536" doc:"Positions from one tap of the filter to the next."`
	Activation layer.Activation `param:"activation" doc:"Applied to the output."`
	Bias       bool             `param:"bias" doc:"Whether to add a bias to each channel."`
	QDomain    quant.Domain     `param:"qdomain,inherit" doc:"Quantizes w and the output. None means as the task."`
}

// Conv2D is a convolution over channels-last images.
type Conv2D struct {
	layer.Base `doc:"A convolution over images of shape [height, width, channels]."`
	Filters    int           `param:"filters,required" min:"1" doc:"Channels of the output."`
	Kernel     int           `param:"kernel,required" min:"1" max:"65536" doc:"Height and width of the filter."`
	Stride     int           `param:"stride" min:"1" max:"65536" doc:"Pixels between one window and the next."`
	Padding    graph.Padding `param:"padding,orint" min:"0" max:"65536" doc:"With \"same\", zeros are added so that the output is ⌈size/stride⌉ across; \"valid\" adds none, and a number adds so many on each side."`
	Groups     int           `param:"groups" min:"1" doc:"Splits the channels and the filters into so many groups, of which each is a convolution of its own."`
	Convolution
}

// DepthwiseConv2D is the first half of the separable convolution of Sifre (2014).
type DepthwiseConv2D struct {
	layer.Base `doc:"A convolution of each channel of images alone: a Conv2D with as many groups as its input has channels."`
	Kernel     int           `param:"kernel,required" min:"1" max:"65536" doc:"Height and width of the filter."`
	Stride     int           `param:"stride" min:"1" max:"65536" doc:"Pixels between one window and the next."`
	Padding    graph.Padding `param:"padding,orint" min:"0" max:"65536" doc:"As for Conv2D."`
	Multiplier int           `param:"multiplier" min:"1" max:"65536" doc:"Channels of the output for each of the input."`
	Convolution
}

// ConvTranspose2D is the transpose of Conv2D.
type ConvTranspose2D struct {
	layer.Base    `doc:"A transposed convolution, which spreads each pixel over a window of a larger image."`
	Filters       int           `param:"filters,required" min:"1" doc:"Channels of the output."`
	Kernel        int           `param:"kernel,required" min:"1" max:"65536" doc:"Height and width of the filter."`
	Stride        int           `param:"stride" min:"1" max:"65536" doc:"Pixels of the output between one window and the next."`
	Padding       graph.Padding `param:"padding,orint" min:"0" max:"65536" doc:"With \"same\", the output is size·stride across. With \"valid\" it holds every window whole, and a number cuts so many pixels from each side of that."`
	OutputPadding int           `param:"output_padding" min:"0" max:"65536" doc:"Rows and columns added at the end of the output, unless padding is \"same\"."`
	Groups        int           `param:"groups" min:"1" doc:"As for Conv2D."`
	Convolution
}

// Conv1D is a convolution over a sequence.
type Conv1D struct {
	layer.Base `doc:"A convolution over sequences of shape [time, channels]. Each row gives what it would give alone, whatever padding its batch has."`
	Filters    int           `param:"filters,required" min:"1" doc:"Channels of the output."`
	Kernel     int           `param:"kernel,required" min:"1" max:"65536" doc:"Taps of the filter."`
	Stride     int           `param:"stride" min:"1" max:"65536" doc:"Positions between one window and the next."`
	Padding    graph.Padding `param:"padding,orint" choices:"same,valid,causal" min:"0" max:"65536" doc:"With \"same\", zeros are added on both sides so that there are ⌈length/stride⌉ outputs. \"causal\" puts them all first, so that no output sees a later position. \"valid\" adds none, and a number adds so many on each side."`
	Groups     int           `param:"groups" min:"1" doc:"As for Conv2D."`
	Convolution
}

// ConvTranspose1D is the transpose of Conv1D.
type ConvTranspose1D struct {
	layer.Base    `doc:"A transposed convolution, which spreads each position over a window of a longer sequence. Each row gives what it would give alone."`
	Filters       int           `param:"filters,required" min:"1" doc:"Channels of the output."`
	Kernel        int           `param:"kernel,required" min:"1" max:"65536" doc:"Taps of the filter."`
	Stride        int           `param:"stride" min:"1" max:"65536" doc:"Positions of the output between one window and the next."`
	Padding       graph.Padding `param:"padding,orint" min:"0" max:"65536" doc:"As for ConvTranspose2D."`
	OutputPadding int           `param:"output_padding" min:"0" max:"65536" doc:"Positions added at the end of the output, unless padding is \"same\"."`
	Groups        int           `param:"groups" min:"1" doc:"As for Conv2D."`
	Convolution
}

func init() {
	defaults := Convolution{Dilation: 1, Activation: layer.Linear, Bias: true}
	registry.Register(Conv2D{Stride: 1, Padding: graph.Same, Groups: 1, Convolution: defaults})
	registry.Register(DepthwiseConv2D{Stride: 1, Padding: graph.Same, Multiplier: 1, Convolution: defaults})
	registry.Register(ConvTranspose2D{Stride: 1, Padding: graph.Same, Groups: 1, Convolution: defaults})
	registry.Register(Conv1D{Stride: 1, Padding: graph.Same, Groups: 1, Convolution: defaults})
	registry.Register(ConvTranspose1D{Stride: 1, Padding: graph.Same, Groups: 1, Convolution: defaults})
}

// Forward implements layer.Layer.
func (c *Conv2D) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	requireGroups(s, &c.Base, c.Groups, x.Dim(-1), c.Filters)
	conv := graph.Conv{Stride: c.Stride, Padding: c.Padding, Dilation: c.Dilation, Groups: c.Groups}
	return c.finish(s, conv.Apply2D(x, c.filter(s, c.Kernel, c.Kernel, x.Dim(-1)/c.Groups, c.Filters)))
}

// Forward implements layer.Layer.
func (c *DepthwiseConv2D) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	conv := graph.Conv{Stride: c.Stride, Padding: c.Padding, Dilation: c.Dilation, Groups: x.Dim(-1)}
	return c.finish(s, conv.Apply2D(x, c.filter(s, c.Kernel, c.Kernel, 1, x.Dim(-1)*c.Multiplier)))
}

// Forward implements layer.Layer.
func (c *ConvTranspose2D) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	requireGroups(s, &c.Base, c.Groups, x.Dim(-1), c.Filters)
	conv := graph.Conv{Stride: c.Stride, Padding: c.Padding, Dilation: c.Dilation, Groups: c.Groups}
	return c.finish(s, conv.Transposed2D(x, c.filter(s, c.Kernel, c.Kernel, c.Filters/c.Groups, x.Dim(-1)), c.OutputPadding))
}

// Forward implements layer.Layer.
func (c *Conv1D) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	q := sequence(s, x)
	requireGroups(s, &c.Base, c.Groups, x.Dim(2), c.Filters)
	switch {
	case !s.Settings().Causal:
	case c.Padding != graph.Causal && c.Kernel > 1:
		s.Fail(c.Errorf("padding", `must be "causal": a language model would see its own targets`))
	case c.Stride > 1:
		s.Fail(c.Errorf("stride", "got %d, want 1: a language model needs an output for each token", c.Stride))
	}
	conv := graph.Conv{Stride: c.Stride, Padding: c.Padding, Dilation: c.Dilation, Groups: c.Groups}
	w := c.filter(s, c.Kernel, x.Dim(2)/c.Groups, c.Filters)
	if q.Decoding != nil && c.Kernel > 1 {
		return c.finish(s, conv.Continue1D(s, x, w))
	}
	return c.finish(s, conv.Apply1D(s, x, w))
}

// Forward implements layer.Layer.
func (c *ConvTranspose1D) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	if q := sequence(s, x); s.Settings().Causal || q.Decoding != nil {
		s.Fail(errNotCausal)
	}
	requireGroups(s, &c.Base, c.Groups, x.Dim(2), c.Filters)
	conv := graph.Conv{Stride: c.Stride, Padding: c.Padding, Dilation: c.Dilation, Groups: c.Groups}
	return c.finish(s, conv.Transposed1D(s, x, c.filter(s, c.Kernel, c.Filters/c.Groups, x.Dim(2)), c.OutputPadding))
}

func (c *Convolution) filter(s *graph.Scope, shape ...int) graph.Tensor {
	return quant.Weight(s, c.QDomain, s.Weight("w", shape...))
}

func (c *Convolution) finish(s *graph.Scope, y graph.Tensor) graph.Tensor {
	if c.Bias {
		y = y.Add(s.Bias("b", y.Dim(-1)))
	}
	return quant.Output(s, c.QDomain, c.Activation.Apply(y))
}

func requireGroups(s *graph.Scope, b *layer.Base, groups, channels, filters int) {
	if channels%groups != 0 || filters%groups != 0 {
		s.Fail(b.Errorf("groups", "got %d, want a divisor of the input's channels (%d) and of filters (%d)", groups, channels, filters))
	}
}
