"""A small convolutional net on the sample of Fashion-MNIST that is built into lingo."""

def _images(part):
    return IdxImages(
        images = "data://fashion-mnist-sample/%s-images-idx3-ubyte.gz" % part,
        labels = "data://fashion-mnist-sample/%s-labels-idx1-ubyte.gz" % part,
        shape = [28, 28, 1],
        batch_size = 50,
    )

def _block(filters):
    return [Conv2D(filters = filters, kernel = 3, activation = "relu"), MaxPool(size = 2)]

# Pass an argument with `--arg filters=32`; change any value with `--set train.max_epochs=10`.
def experiment(filters = 8):
    return Classifier(
        name = "quickstart",
        input = {"train": _images("train"), "test": _images("t10k")},
        layers = _block(filters) + _block(2 * filters) + [
            Flatten(),
            Dropout(rate = 0.25),
            Dense(units = 96, activation = "relu"),
        ],
        num_classes = 10,
        train = Train(
            max_epochs = 5,
            learner = Learner(learning_rate = 5e-3, optimizer = Adam()),
        ),
    )
