"""A model with every kind of state, on the made-up data that the tests write beside it."""

def _images(part):
    return IdxImages(images = part + "-images.idx", labels = part + "-labels.idx", shape = [8, 8, 1], batch_size = 16)

def experiment(steps = 20, filters = 4):
    return Classifier(
        name = "tiny",
        input = {"train": _images("train"), "test": _images("test")},
        layers = [
            Conv2D(filters = filters, kernel = 3, activation = "relu"),
            BatchNorm(),
            MaxPool(size = 2),
            Flatten(),
            Dropout(rate = 0.25),
        ],
        num_classes = 4,
        train = Train(
            max_steps = steps,
            summary_interval_steps = 6,
            save_interval_steps = 5,
            learner = Learner(learning_rate = 0.01, optimizer = Adam()),
        ),
    )
