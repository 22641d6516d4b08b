"""Adam, Lion and Muon on a two-layer perceptron, for two epochs of Fashion-MNIST.

Needs the data set: `apt install dataset-fashion-mnist`, or see docs/data.md.
`lingo sweep optimizers.star` trains all the variants.
"""

load("@lingo//optimizers/lion.star", "Lion")
load("@lingo//optimizers/muon.star", "Muon")
load("lenet5.star", lenet5 = "experiment")

_OPTIMIZERS = {"adam": Adam(), "lion": Lion(), "muon": Muon(adjust_lr = "match_rms_adamw")}
_STEPS = 470

def experiment(method = "muon", rate = 1e-2):
    return Classifier(
        name = "optimizers",
        input = lenet5.input,
        layers = [Flatten()] + 2 * [Dense(units = 128, activation = "relu")],
        num_classes = 10,
        train = Train(
            max_steps = _STEPS,
            optimizer = _OPTIMIZERS[method],
            learning_rate = rate,
            lr_schedule = CosineSchedule(total_steps = _STEPS, warmup_steps = 20),
        ),
    )

variants = grid(method = _OPTIMIZERS.keys(), rate = [3e-4, 1e-3, 3e-3, 1e-2, 3e-2])
