"""Lion (Chen et al., 2023), which steps by the sign of the momentum."""

def _lion(p, scope, weight, gradient, rate):
    momentum = scope.state("momentum", weight.shape)
    scope.update(momentum, p.beta2 * momentum + (1 - p.beta2) * gradient)
    step = nn.sign(p.beta1 * momentum + (1 - p.beta1) * gradient)
    if p.weight_decay and scope.regularized:
        step += p.weight_decay * weight
    return weight - rate * step

Lion = optimizer(
    doc = "Steps by the sign of the momentum. It wants a learning rate 3 to 10 times below Adam's.",
    fields = {
        "beta1": field(float, default = 0.9, min = 0, below = 1, doc = "Share of the momentum in a step."),
        "beta2": field(float, default = 0.99, min = 0, below = 1, doc = "Decay of the momentum."),
        "weight_decay": field(float, default = 0, min = 0, doc = "Decoupled weight decay, as in AdamW."),
    },
    update = _lion,
)
