"""A deep perceptron whose memory is nearly all weights and Adam's state, to be measured on made-up data."""

_FILE = "data://made-up/deep-%s.gz"

def experiment(width = 1024, depth = 32):
    return Classifier(
        name = "deep",
        input = {"train": IdxImages(images = _FILE % "images", labels = _FILE % "labels", shape = [8, 8, 1], batch_size = 4)},
        layers = [Flatten()] + [Dense(units = width, activation = "relu") for _ in range(depth)],
        num_classes = 12,
        train = Train(max_steps = 3, learner = Learner(optimizer = Adam(), learning_rate = 1e-4)),
    )
