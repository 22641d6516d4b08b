"""Fits a sine wave. Wave, Snake and Regression are classes of this folder's program."""

experiment = Regression(
    name = "wave",
    input = {"train": Wave(points = 512), "test": Wave(points = 100)},
    layers = [Dense(units = 32), Snake(frequency = 3), Dense(units = 1)],
    train = Train(max_epochs = 40, learning_rate = 0.01),
)
