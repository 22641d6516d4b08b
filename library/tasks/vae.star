"""A variational autoencoder (Kingma and Welling, 2014), for inputs between 0 and 1."""

def _vae(p, scope, batch):
    scope.require_pixels("inputs")
    shape = batch["inputs"].shape
    x = nn.reshape(batch["inputs"], [shape[0], -1])
    hidden = scope.call(p.encoder, batch["inputs"])
    mean = nn.matmul(hidden, scope.weight("mean", [hidden.shape[-1], p.latent]))
    log_variance = nn.matmul(hidden, scope.weight("log_variance", [hidden.shape[-1], p.latent]))
    code = mean
    if not scope.predicting:
        code += nn.exp(log_variance / 2) * scope.normal("noise", mean.shape)
    logits = nn.reshape(scope.call(p.decoder, code), x.shape)

    reconstruction = nn.sum(nn.binary_cross_entropy(logits, x), axis = -1)
    kl = nn.sum(nn.square(mean) + nn.expm1(log_variance) - log_variance, axis = -1) / 2
    scope.metric("reconstruction", reconstruction)
    scope.metric("kl", kl)
    return {"loss": reconstruction + p.beta * kl, "code": mean, "picture": nn.reshape(nn.sigmoid(logits), shape)}

VAE = task(
    doc = "Rebuilds the feature inputs from a short, noisy code. With beta = 1, the loss is the negative evidence lower bound in nats.",
    fields = {
        "encoder": field([layer], doc = "From the input to a vector, from which the code's mean and variance are projected."),
        "decoder": field([layer], doc = "From the code to a logit for each number of the input."),
        "latent": field(int, default = 16, min = 1, doc = "Length of the code."),
        "beta": field(float, default = 1, min = 0, doc = "Weight of the KL term."),
    },
    forward = _vae,
)
