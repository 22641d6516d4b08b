"""The residual network of He et al. (2016), as torchvision and transformers build it."""

def _conv(filters, kernel, stride = 1, groups = 1, activation = "linear", suffix = ""):
    return [
        Conv2D(name = "conv" + suffix, filters = filters, kernel = kernel, stride = stride, padding = kernel // 2, groups = groups, bias = False),
        BatchNorm(name = "norm" + suffix, activation = activation),
    ]

def _basic(width, stride, groups, activation):
    return _conv(width, 3, stride, groups, activation, "_0") + _conv(width, 3, groups = groups, suffix = "_1")

def _bottleneck(width, strides, groups, activation):
    inner = width // 4
    return _conv(inner, 1, strides[0], 1, activation, "_0") + _conv(inner, 3, strides[1], groups, activation, "_1") + _conv(width, 1, suffix = "_2")

def resnet(
        depths = [2, 2, 2, 2],
        widths = [64, 128, 256, 512],
        bottleneck = False,
        stem_width = None,
        small_images = False,
        stochastic_depth = 0,
        groups = 1,
        activation = "relu",
        downsample_in_first_stage = False,
        downsample_in_bottleneck = False):
    """Returns the layers from an image to one vector. The defaults are ResNet-18.

    Args:
      depths: The blocks of each stage. Each stage but the first halves the image.
      widths: The channels that each stage's blocks give.
      bottleneck: Whether a block is three convolutions that narrow to a quarter, and not two.
      stem_width: The channels of the first convolution. None means 64, or with small_images the first width.
      small_images: Whether the stem keeps the image's size, as for CIFAR, and does not quarter it.
      stochastic_depth: The chance of skipping the last block. It falls linearly to 0 at the first.
      groups: The groups of the blocks' 3×3 convolutions.
      activation: Follows each norm, or the sum that it feeds.
      downsample_in_first_stage: Whether the first stage halves the image too.
      downsample_in_bottleneck: Whether a bottleneck's stride is on its first convolution, as in the paper, and not on its second.
    """
    if not depths or len(depths) != len(widths) or min(depths) < 1:
        fail("got depths %s and widths %s, want a width and at least one block for each stage" % (depths, widths))
    channels = stem_width or (widths[0] if small_images else 64)
    if small_images:
        stem = _conv(channels, 3, activation = activation)
    else:
        stem = _conv(channels, 7, 2, activation = activation) + [MaxPool(name = "pool", size = 3, stride = 2, padding = 1)]
    layers = [Sequential(name = "stem", layers = stem)]
    for stage, width in enumerate(widths):
        blocks = []
        for i in range(depths[stage]):
            stride = 2 if i == 0 and (stage > 0 or downsample_in_first_stage) else 1
            if bottleneck:
                branch = _bottleneck(width, (stride, 1) if downsample_in_bottleneck else (1, stride), groups, activation)
            else:
                branch = _basic(width, stride, groups, activation)
            if stochastic_depth:
                branch.append(StochasticDepth(rate = stochastic_depth * (sum(depths[:stage]) + i) / max(sum(depths) - 1, 1)))
            shortcut = _conv(width, 1, stride) if stride > 1 or channels != width else []
            blocks.append(Residual(name = "block_%d" % i, layers = branch, shortcut = shortcut, activation = activation))
            channels = width
        layers.append(Sequential(name = "stage_%d" % stage, layers = blocks))
    return layers + [GlobalPool(name = "pool")]
