"""lenet5.star with copies of Classifier and Adam that are written in Starlark, to be timed beside it."""

load("lenet5.star", base = "experiment")

def _classify(p, scope, batch):
    logits = scope.call(p.layers, batch["inputs"])
    return {"loss": nn.cross_entropy(logits, batch["labels"]), "logits": logits}

MyClassifier = task(
    doc = "Predicts one class for each sample.",
    fields = {"layers": field([layer], doc = "From a sample to its logits.")},
    forward = _classify,
)

def _adam(p, scope, weight, gradient, rate):
    m, v = scope.state("m", weight.shape), scope.state("v", weight.shape)
    mean = p.beta1 * m + (1 - p.beta1) * gradient
    square = p.beta2 * v + (1 - p.beta2) * gradient * gradient
    scope.update(m, mean)
    scope.update(v, square)
    t = scope.step + 1
    return weight - rate / (1 - nn.pow(p.beta1, t)) * mean / (nn.sqrt(square / (1 - nn.pow(p.beta2, t))) + p.epsilon)

MyAdam = optimizer(
    doc = "Steps by the gradient's moving mean over its moving root mean square.",
    fields = {
        "beta1": field(float, default = 0.9, doc = "Decay of the mean."),
        "beta2": field(float, default = 0.999, doc = "Decay of the mean square."),
        "epsilon": field(float, default = 1e-8, doc = "Added to the root mean square."),
    },
    update = _adam,
)

experiment = MyClassifier(
    name = base.name,
    input = base.input,
    layers = list(base.layers) + [Dense(units = base.num_classes)],
    train = base.train,
    eval = base.eval,
)
experiment.train.learner.optimizer = MyAdam()
