"""The residual network of He et al. (2016), as torchvision and transformers build it."""

load("@lingo//models/published.star", "architecture", "head_of", "headed", "image_model", "linear", "settings", "unimplemented", "vector", "with_weights")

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

_HEADS = {"classifier": "ResNetForImageClassification", "regressor": "ResNetForImageClassification", "embedding": "ResNetModel"}

def pretrained_resnet(
        source = None,
        channels = 3,
        depths = [3, 4, 6, 3],
        widths = [256, 512, 1024, 2048],
        bottleneck = True,
        stem_width = 64,
        downsample_in_first_stage = False,
        downsample_in_bottleneck = False,
        head = "classifier",
        classes = None,
        new = [],
        **task):
    """Returns a task with the layers of resnet and with published weights, to which it passes other arguments, such as input."""
    name = architecture(head, _HEADS)
    base = "" if head == "embedding" else "resnet."
    layers = resnet(depths, widths, bottleneck, stem_width, downsample_in_first_stage = downsample_in_first_stage, downsample_in_bottleneck = downsample_in_bottleneck)
    rules = _rules(base + "embedder.embedder", "stem/%s", layers[0].layers[0], channels)
    channels = stem_width
    for i, stage in enumerate(layers[1:-1]):
        for j, block in enumerate(stage.layers):
            tensor, variable = "%sencoder.stages.%d.layers.%d." % (base, i, j), "%s/%s/" % (stage.name, block.name)
            if block.shortcut:
                rules += _rules(tensor + "shortcut", variable + "shortcut/%s", block.shortcut[0], channels)
            for k, conv in enumerate([l for l in block.layers if l.cls == "Conv2D"]):
                rules += _rules(tensor + "layer.%d" % k, variable + "%s_" + str(k), conv, channels)
                channels = conv.filters
    if head != "embedding":
        rules += linear("classifier.1", "output/logits", channels, classes or 1)
    return with_weights(
        headed(head, layers, [Projection(name = "logits")], classes).set(name = "resnet").set(**task),
        source,
        architecture = name,
        rules = rules,
        rename = [(r"^(resnet\.)?(embedder|encoder)\.", base + "${2}.")],
        ignore = [r"^classifier\."],
        keep = [r"\.num_batches_tracked$"],
        new = new,
    )

def _rules(tensor, variable, conv, channels):
    """Returns those of a convolution and its norm. variable has a %s for their names."""
    shape = [conv.filters, channels, conv.kernel, conv.kernel]
    rules = [WeightRule(tensor = tensor + ".convolution.weight", shape = shape, axes = [2, 3, 1, 0], variables = [variable % "conv" + "/w"])]
    for theirs, ours in {"weight": "scale", "bias": "b", "running_mean": "moving_mean", "running_var": "moving_variance"}.items():
        rules.append(vector(tensor + ".normalization." + theirs, variable % "norm" + "/" + ours, conv.filters))
    return rules

_DEFAULTS = {
    "num_channels": 3,
    "depths": [3, 4, 6, 3],
    "hidden_sizes": [256, 512, 1024, 2048],
    "layer_type": "bottleneck",
    "embedding_size": 64,
    "downsample_in_first_stage": False,
    "downsample_in_bottleneck": False,
}

def _read(model, head, classes):
    c = settings(model["config"], _DEFAULTS, {"hidden_act": "relu"}, ["out_features", "out_indices", "stage_names"])
    if c["layer_type"] not in ("basic", "bottleneck"):
        fail(unimplemented("layer_type", c["layer_type"], ["basic", "bottleneck"]))
    arguments = dict(
        channels = c["num_channels"],
        depths = c["depths"],
        widths = c["hidden_sizes"],
        bottleneck = c["layer_type"] == "bottleneck",
        stem_width = c["embedding_size"],
        downsample_in_first_stage = c["downsample_in_first_stage"],
        downsample_in_bottleneck = c["downsample_in_bottleneck"],
    )
    return image_model(model, "pretrained_resnet", arguments | head_of(model, _HEADS, head, classes, "^classifier"))

MODEL_TYPES = {"resnet": _read}
