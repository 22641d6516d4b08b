"""tiny.star with a task and an optimizer that are written in Starlark."""

load("tiny.star", tiny = "experiment")

def _forward(p, scope, batch):
    x = batch["inputs"]
    if scope.predicting:
        drawn = scope.uniform("drawn", [len(x), 3, 2, 1])
    logits = scope.call(p.layers, x + p.noise * scope.normal("noise", x.shape))
    right = nn.equal(nn.argmax(logits), batch["labels"])
    scope.metric("right", right)
    return {
        "loss": nn.cross_entropy(logits, batch["labels"]),
        "logits": logits,
        "right": right,
        "size": nn.sum(x, axis = [1, 2, 3]),
        "drawn": drawn if scope.predicting else None,
    }

Noisy = task(
    doc = "Classifies images through noise.",
    fields = {
        "layers": field([layer], doc = "From an image to the logits."),
        "num_classes": field(int, doc = "How many classes there are."),
        "noise": field(float, default = 0.1, doc = "Its deviation."),
    },
    forward = _forward,
)

def _update(p, scope, weight, gradient, rate):
    velocity = scope.state("velocity", weight.shape)
    step = p.beta * velocity + gradient * nn.rsqrt(nn.mean(gradient * gradient) + 1e-4)
    scope.update(velocity, step)
    return weight - rate * (1 - p.beta) * step / (1 - nn.pow(p.beta, scope.step + 1))

Normalized = optimizer(
    doc = "Momentum on gradients of one size.",
    fields = {"beta": field(float, default = 0.9, doc = "Decay of the velocity.")},
    update = _update,
)

def experiment(steps = 20):
    base = tiny(steps = steps)
    base.train.learner.optimizer = Normalized()
    return Noisy(
        name = "declared",
        input = base.input,
        layers = list(base.layers) + [Dense(units = 4)],
        num_classes = 4,
        train = base.train,
        eval = Eval(metrics = [F1(), AUC()]),
    )
