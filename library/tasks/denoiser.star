"""A model that removes Gaussian noise from images, by predicting it (Zhang et al., 2017)."""

def _squared_error(x, y):
    return nn.mean(nn.reshape(nn.square(x - y), [len(x), -1]), axis = -1)

def _psnr(error):
    return nn.log(error) * (-10 / math.log(10))

def _denoiser(p, scope, batch):
    scope.require_pixels("inputs")
    clean = batch["inputs"]
    noisy = clean if scope.predicting else clean + p.noise * scope.normal("noise", clean.shape)
    hidden = scope.call(p.layers, noisy)
    if hidden.shape[:-1] != clean.shape[:-1]:
        fail("layers got an output of shape %s, want a vector for each pixel of %s" % (hidden.shape, clean.shape))
    channels = clean.shape[-1]
    image = noisy - p.noise * (nn.matmul(hidden, scope.weight("w", [hidden.shape[-1], channels])) + scope.bias("b", [channels]))

    error = _squared_error(image, clean)
    scope.metric("psnr", _psnr(error))
    scope.metric("noisy_psnr", _psnr(_squared_error(noisy, clean)))
    return {"loss": error, "image": image}

Denoiser = task(
    doc = "Adds noise to the feature inputs, which are clean images from 0 to 1, and learns to remove it. In predict, they are noisy images, and it adds none.",
    fields = {
        "layers": field([layer], doc = "From a noisy image to a vector for each pixel, from which the noise is projected."),
        "noise": field(float, default = 0.1, min = 0.001, doc = "The standard deviation of the noise."),
    },
    forward = _denoiser,
)
