"""Small experiments that use what the reference ones do not."""

load("lenet5.star", lenet5 = "experiment")
load("ptb_small.star", ptb_small = "experiment")

def _small():
    return lenet5().copy(layers = [AvgPool(size = 4), Flatten(), Dense(units = 7, activation = "tanh")])

def _learners():
    p = _small()
    p.input.train = MixedInput(sources = [
        WeightedInput(input = p.input.train, weight = 2),
        WeightedInput(input = p.input.test, weight = 1, bprop_variable_filter = "^output/"),
    ])
    return p.set(train = Train(
        max_steps = 1,
        learner = [
            Learner(name = "head", bprop_variable_filter = "^output/", learning_rate = 1e-2, grad_norm_tracker = GradNormTracker()),
            Learner(name = "rest", bprop_variable_exclusion = "^output/", learning_rate = 0.1, optimizer = Momentum()),
        ],
        ema_decay = 0.9,
        vn_std = 0.01,
    ))

def _tasks():
    task = _small().copy(name = "", train = Train(learning_rate = 1e-2))
    return MultiTask(
        tasks = {"a": task, "b": task},
        shared_layers = ["dense_0"],
        task_probs = {"a": 1, "b": 2},
        train = Train(max_steps = 1),
    )

def _distillation():
    small = _small()
    inner = small.copy(input = {}, train = None, eval = Eval())
    return Distillation(
        input = small.input,
        teacher = inner,
        student = inner,
        train_teacher = True,
        temperature = 2,
        distillation_loss_weight = ConstantSchedule(value = 0.5),
        train = small.train,
        eval = small.eval,
    )

def _noisy(p, scope, batch):
    x = batch["inputs"]
    logits = scope.call(p.layers, x + 0.1 * scope.normal("noise", x.shape))
    scope.metric("size", logits * logits)
    return {"loss": nn.cross_entropy(logits, batch["labels"]), "logits": logits}

Noisy = task(doc = "Classifies through noise.", fields = {"layers": field([layer], doc = "To the logits.")}, forward = _noisy)

def _normalized(p, scope, weight, gradient, rate):
    velocity = scope.state("velocity", weight.shape)
    step = 0.9 * velocity + gradient * nn.rsqrt(nn.sum(gradient * gradient) + 1e-4)
    scope.update(velocity, step)
    return weight - rate * step * nn.rsqrt(scope.step + 1)

Normalized = optimizer(doc = "Momentum on gradients of one size.", update = _normalized)

def _declared():
    small = _small()
    small.train.learner.set(optimizer = Normalized(), learning_rate = 0.1)
    small.eval.metrics = [F1(), AUC(), TopKAccuracy()]
    return Noisy(input = small.input, layers = list(small.layers) + [Dense(units = small.num_classes)], train = small.train, eval = small.eval)

def experiment(feature):
    return {
        "learners": _learners,
        "tasks": _tasks,
        "distillation": _distillation,
        "declared": _declared,
        # With few levels, it is rare that the devices round a value to different ones.
        "quantized_lstm": lambda: ptb_small().set(qdomain = PassiveAsymQDomain(bits = 4)),
    }[feature]()
