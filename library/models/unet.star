"""The U-Net of Ronneberger et al. (2015), with padded convolutions and a norm after each."""

def _groups(width):
    """Up to 32 groups, of at least 4 channels if there are so many."""
    return max([groups for groups in range(1, max(min(32, width // 4), 1) + 1) if width % groups == 0])

def _block(name, width, norm, activation):
    layers = []
    for i in range(2):
        layers.append(Conv2D(name = "conv_%d" % i, filters = width, kernel = 3, bias = not norm, activation = "linear" if norm else activation))
        if norm == "batch":
            layers.append(BatchNorm(name = "norm_%d" % i, activation = activation))
        elif norm == "group":
            layers.append(GroupNorm(name = "norm_%d" % i, groups = _groups(width), activation = activation))
    return Sequential(name = name, layers = layers)

def unet(widths = [64, 128, 256, 512], norm = "batch", upsample = "transposed", activation = "relu"):
    """Returns the layers from an image to one of the same size, with the first width of channels.

    The task's output layer is the last 1×1 convolution.

    Args:
      widths: The channels at each level. Each level but the first halves the image, whose size must allow that.
      norm: "batch", "group" or None.
      upsample: "transposed" for a transposed convolution, or "nearest" or "bilinear" with a 1×1 convolution.
      activation: Follows each 3×3 convolution and its norm.
    """
    if not widths:
        fail("got no widths, want one for each level")
    if norm not in ("batch", "group", None):
        fail('got norm = %r, want "batch", "group" or None' % norm)
    if upsample not in ("transposed", "nearest", "bilinear"):
        fail('got upsample = %r, want "transposed", "nearest" or "bilinear"' % upsample)
    layers = [_block("bottom", widths[-1], norm, activation)]
    for width in reversed(widths[:-1]):
        if upsample == "transposed":
            up = [ConvTranspose2D(name = "up", filters = width, kernel = 2, stride = 2)]
        else:
            up = [Conv2D(name = "up", filters = width, kernel = 1), Upsample(mode = upsample)]
        lower = ConcatSkip(name = "lower", layers = [MaxPool()] + layers + up)
        layers = [_block("encoder", width, norm, activation), lower, _block("decoder", width, norm, activation)]
    return layers
