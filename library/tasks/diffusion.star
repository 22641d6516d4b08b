"""A class-conditional diffusion model, for inputs between 0 and 1.

It has the cosine schedule, the prediction of v and the deterministic DDIM sampler, as in
Salimans and Ho (2022). At the angle t, from 0 to pi/2, a sample x has become cos(t) x + sin(t) noise.
"""

def _velocity(p, scope, z, t, labels):
    """The denoiser's estimate of v = cos(t) noise - sin(t) x."""
    phases = nn.reshape(t, [-1, 1]) * nn.exp(nn.linspace(0, math.log(100), 16))
    condition = nn.concat([nn.sin(phases), nn.cos(phases), nn.one_hot(labels, p.num_classes)], axis = -1)
    return nn.reshape(scope.call(p.denoiser, z, condition = condition), z.shape)

def _sample(p, scope, z, labels):
    for step in range(p.sampling_steps, 0, -1):
        t, earlier = [math.pi / 2 * i / p.sampling_steps for i in (step, step - 1)]
        v = _velocity(p, scope, z, nn.broadcast_to(t, labels.shape), labels)
        x = nn.clip(math.cos(t) * z - math.sin(t) * v, -1, 1)
        noise = (z - math.cos(t) * x) / math.sin(t)
        z = math.cos(earlier) * x + math.sin(earlier) * noise
    return (z + 1) / 2

def _diffusion(p, scope, batch):
    scope.require_pixels("inputs")
    x, labels = 2 * batch["inputs"] - 1, batch["labels"]
    if scope.predicting:
        start, drawn = scope.normal("start", x.shape), scope.integers("drawn", labels.shape, 0, p.num_classes)
        return {
            "drawn_label": scope.as_classes(drawn, "labels"),
            "sample": _sample(p, scope, start, drawn),
            "sample_of_label": _sample(p, scope, start, labels),
        }
    t = math.pi / 2 * scope.uniform("time", [len(x)] + [1] * (len(x.shape) - 1))
    noise = scope.normal("noise", x.shape)
    v = _velocity(p, scope, nn.cos(t) * x + nn.sin(t) * noise, t, labels)
    miss = v - (nn.cos(t) * noise - nn.sin(t) * x)
    return {"loss": nn.mean(nn.square(miss), axis = range(1, len(x.shape)))}

Diffusion = task(
    doc = "Learns to remove noise from the feature inputs, given its class in labels. Its outputs are a sample of a drawn label, and one of the given label.",
    fields = {
        "denoiser": field([layer], doc = "From a noisy input, and a vector named condition for its time and class, to as many numbers as the input has."),
        "num_classes": field(int, min = 1, doc = "Number of classes."),
        "sampling_steps": field(int, default = 20, min = 1, max = 1000, doc = "Calls of the denoiser for one sample."),
    },
    forward = _diffusion,
)

def _film(p, scope, x, condition):
    width = x.shape[-1]
    both = nn.matmul(condition, scope.weight("w", [condition.shape[-1], 2 * width]))
    scale, shift = nn.split(nn.reshape(both, [len(x)] + [1] * (len(x.shape) - 2) + [-1]), 2)
    return x * (1 + scale) + shift

FiLM = layer(
    doc = "Scales and shifts each channel by a projection of a second tensor, condition (Perez et al., 2018).",
    forward = _film,
)
