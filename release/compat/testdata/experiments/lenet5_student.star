"""A small net on Fashion-MNIST that learns from the labels alone: the baseline of lenet5_distilled.star."""

load("lenet5.star", lenet5 = "experiment")

experiment = lenet5.copy(
    name = "lenet5_student",
    layers = [
        Conv2D(filters = 8, kernel = 3, activation = "relu"),
        MaxPool(size = 2),
        Flatten(),
        Dense(units = 32, activation = "relu"),
    ],
)
experiment.train.max_epochs = 3
experiment.train.learning_rate = 5e-3
