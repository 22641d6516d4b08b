package script

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/graph"
)

var windowed = table{
	{"conv2d", `x, filter, stride = 1, padding = "same", dilation = 1, groups = 1`, `Correlates images [B H W C] with a filter [KH KW C/groups F]. The padding is "same", "valid", or a number for each side.`, func(c *call) starlark.Value {
		return c.wrap(c.conv().Apply2D(c.whole(c.tensor("x")), c.ranked("filter", 4)))
	}},
	{"conv_transpose2d", `x, filter, stride = 1, padding = "same", output_padding = 0, dilation = 1, groups = 1`, "The transpose of conv2d, for images [B H W C] and a filter [KH KW F/groups C].", func(c *call) starlark.Value {
		return c.wrap(c.conv().Transposed2D(c.whole(c.tensor("x")), c.tensor("filter"), c.outputPadding()))
	}},
	{"conv1d", `x, filter, stride = 1, padding = "same", dilation = 1, groups = 1`, `Correlates a sequence [B T C], without its padding, with a filter [K C/groups F]. The padding may also be "causal".`, func(c *call) starlark.Value {
		return c.wrap(c.conv(graph.Causal).Apply1D(c.scope, c.whole(c.tensor("x")), c.tensor("filter")))
	}},
	{"conv_transpose1d", `x, filter, stride = 1, padding = "same", output_padding = 0, dilation = 1, groups = 1`, "As conv_transpose2d, for a sequence [B T C], without its padding, and a filter [K F/groups C].", func(c *call) starlark.Value {
		return c.wrap(c.conv().Transposed1D(c.scope, c.whole(c.tensor("x")), c.tensor("filter"), c.outputPadding()))
	}},
	pool("max_pool", "The largest value in each window of images [B H W C]. The stride defaults to the size.", graph.Tensor.MaxPool),
	pool("avg_pool", "The mean of each window, as for max_pool. Padding counts as zeros.", graph.Tensor.AvgPool),
	{"upsample", `x, scale = 2, mode = "nearest"`, `Images [B H W C] at scale times their height and width. The mode is "nearest" or "bilinear".`, func(c *call) starlark.Value {
		mode, _ := starlark.AsString(c.args["mode"])
		if !slices.Contains(graph.Nearest.Choices(), mode) {
			c.refuse("mode", `"nearest" or "bilinear"`)
		}
		return c.wrap(c.whole(c.tensor("x")).Upsample(c.count("scale"), graph.Interpolation(mode)))
	}},
	{"group_norm", "x, groups, epsilon = 1e-5", "As layer_norm, over each sample's groups of channels in x [B … C], without the padding of a sequence.", func(c *call) starlark.Value {
		x := c.whole(c.tensor("x"))
		return c.wrap(c.scope.StandardizeGroups(x, c.count("groups"), c.epsilon(), x.Const(1), x.Const(0)))
	}},
}

func (c *call) conv(more ...graph.Padding) graph.Conv {
	return graph.Conv{Stride: c.count("stride"), Padding: c.padding(more...), Dilation: c.count("dilation"), Groups: c.count("groups")}
}

func (c *call) outputPadding() int {
	if c.int("output_padding") < 0 {
		c.refuse("output_padding", "at least 0")
	}
	return c.int("output_padding")
}

// padding reads a number, a name that all windows take, or one of some more.
func (c *call) padding(more ...graph.Padding) graph.Padding {
	if n, err := starlark.AsInt32(c.args["padding"]); err == nil && n >= 0 {
		return graph.Pad(n)
	}
	want := params.Type{Choices: graph.Same.Choices(), OrInt: &params.Type{Kind: params.KindInt, Min: new(0.0)}}
	for _, p := range more {
		want.Choices = append(want.Choices, string(p))
	}
	name, _ := starlark.AsString(c.args["padding"])
	if !slices.Contains(want.Choices, name) {
		c.refuse("padding", want.String())
	}
	return graph.Padding(name)
}

func pool(name, doc string, f func(x graph.Tensor, size, stride int, padding graph.Padding) graph.Tensor) function {
	return function{name, `x, size, stride = None, padding = "valid"`, doc, func(c *call) starlark.Value {
		size := c.count("size")
		stride := size
		if c.given("stride") {
			stride = c.count("stride")
		}
		return c.wrap(f(c.whole(c.tensor("x")), size, stride, c.padding()))
	}}
}
