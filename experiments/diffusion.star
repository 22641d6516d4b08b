"""A small diffusion model that draws a Fashion-MNIST image of a given class.

Needs the data set: `apt install dataset-fashion-mnist`, or see docs/data.md.
docs/library.md says how to write a sheet of samples.
"""

load("@lingo//tasks/diffusion.star", "Diffusion", "FiLM")
load("lenet5.star", lenet5 = "experiment")

def _pixel_shuffle(p, scope, x):
    batch, height, width, _ = x.shape
    blocks = nn.reshape(x, [batch, height, width, 2, 2, -1])
    return nn.reshape(nn.transpose(blocks, [0, 1, 3, 2, 4, 5]), [batch, 2 * height, 2 * width, -1])

PixelShuffle = layer(doc = "Doubles the height and the width, with a quarter of the channels.", forward = _pixel_shuffle)

def _block(filters, kernel = 3, stride = 1):
    return [Conv2D(filters = filters, kernel = kernel, stride = stride), FiLM(), Activation(activation = "silu")]

def _halved(inner, filters, channels):
    """A level of a U-Net: it works at half the size, and adds the result to its input."""
    down = _block(filters, kernel = 4, stride = 2)
    return Residual(layers = down + inner + [Conv2D(filters = 4 * channels, kernel = 1), PixelShuffle()])

def experiment(width = 32, steps = 1500):
    bottom = [Residual(layers = _block(2 * width)), Residual(layers = _block(2 * width))]
    top = [_halved(bottom, 2 * width, width), Residual(layers = _block(width))]
    exp = Diffusion(
        name = "diffusion",
        input = lenet5.input,
        denoiser = _block(width, kernel = 4, stride = 2) + top + [Conv2D(filters = 4, kernel = 3), PixelShuffle()],
        num_classes = 10,
        train = Train(
            max_steps = steps,
            learning_rate = 5e-3,
            lr_schedule = CosineSchedule(total_steps = steps, warmup_steps = 50),
            clip_gradient_norm_to_value = 1.0,
        ),
    )
    exp.input.train.batch_size = 32
    return exp
