"""A LeNet-style convolutional net on all of Fashion-MNIST.

Needs the data set: `apt install dataset-fashion-mnist`, or see docs/data.md.
bench/torch/lenet5.py has the same model in PyTorch; change the two together.
"""

def _fashion_mnist(prefix, count):
    stem = "data://fashion-mnist/" + prefix
    return IdxImages(
        images = stem + "-images-idx3-ubyte.gz",
        labels = stem + "-labels-idx1-ubyte.gz",
        shape = [28, 28, 1],
        num_samples = count,
        batch_size = 256,
    )

experiment = Classifier(
    name = "lenet5",
    input = {
        "train": _fashion_mnist("train", 60000),
        "test": _fashion_mnist("t10k", 10000),
    },
    layers = [
        Conv2D(filters = 20, kernel = 5, activation = "relu"),
        MaxPool(size = 2),
        Conv2D(filters = 50, kernel = 5, activation = "relu"),
        MaxPool(size = 2),
        Flatten(),
        Dense(units = 300, activation = "relu"),
    ],
    num_classes = 10,
    train = Train(
        max_epochs = 5,
        learner = Learner(learning_rate = 1e-3, optimizer = Adam()),
    ),
)
