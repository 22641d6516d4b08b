"""Muon (Jordan et al., 2024), which steps by the orthogonalized momentum of each matrix."""

def _orthogonalize(x, steps):
    """Brings the singular values of a matrix near 1, by a quintic Newton-Schulz iteration."""
    a, b, c = 3.4445, -4.775, 2.0315
    tall = x.shape[0] > x.shape[1]
    if tall:
        x = nn.transpose(x)
    x /= nn.maximum(nn.norm(x), 1e-7)
    for _ in range(steps):
        gram = nn.matmul(x, x, transpose = True)
        x = a * x + nn.matmul(b * gram + c * nn.matmul(gram, gram), x)
    return nn.transpose(x) if tall else x

def _muon(p, scope, weight, gradient, rate):
    if len(weight.shape) < 2:
        return scope.call(p.others, weight, gradient, rate)
    old = scope.state("momentum", weight.shape)
    momentum = p.momentum * old + (1 - p.momentum) * gradient
    scope.update(old, momentum)
    if p.nesterov:
        momentum = p.momentum * momentum + (1 - p.momentum) * gradient

    # A convolution's filter counts as a matrix with a row for each value of a patch.
    step = _orthogonalize(nn.reshape(momentum, [-1, weight.shape[-1]]), p.ns_steps)
    inputs, outputs = step.shape
    if p.adjust_lr == "original":
        scale = math.sqrt(max(1, outputs / inputs))
    else:
        scale = 0.2 * math.sqrt(max(inputs, outputs))
    if scope.regularized:
        weight *= 1 - rate * p.weight_decay
    return weight - rate * scale * nn.reshape(step, weight.shape)

Muon = optimizer(
    doc = "Steps by the orthogonalized momentum of each matrix, as torch.optim.Muon does, but in float32.",
    fields = {
        "momentum": field(float, default = 0.95, min = 0, below = 1, doc = "Decay of the momentum."),
        "nesterov": field(bool, default = True, doc = "Whether to look ahead along the momentum."),
        "weight_decay": field(float, default = 0.1, min = 0, doc = "Decoupled weight decay of the matrices."),
        "ns_steps": field(int, default = 5, min = 1, max = 99, doc = "Number of Newton-Schulz iterations."),
        "adjust_lr": field(
            str,
            default = "original",
            choices = ["original", "match_rms_adamw"],
            doc = "How a step is scaled by the matrix's shape. With match_rms_adamw, Adam's learning rate suits it.",
        ),
        "others": field(optimizer, default = Adam(), doc = "Updates what is no matrix, such as biases, at the same rate."),
    },
    update = _muon,
)
