"""A perceptron whose widths fill no vector, to be timed on made-up data.

bench/torch/mlp.py has the same model in PyTorch; change the two together.
"""

_FILE = "data://made-up/mlp-%s.gz"

experiment = Classifier(
    name = "mlp",
    input = {"train": IdxImages(images = _FILE % "images", labels = _FILE % "labels", shape = [27, 29, 1], batch_size = 250)},
    layers = [Flatten()] + [Dense(units = units, activation = "relu") for units in (1001, 517, 259, 67)],
    num_classes = 10,
    train = Train(max_epochs = 1, learner = Learner(optimizer = Momentum(), learning_rate = 0.01)),
)
