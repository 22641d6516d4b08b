"""lenet5.star with twice the filters, some dropout, and a gentler rate."""

load("lenet5.star", base = "experiment")

experiment = base.copy(name = "lenet5_wide")
experiment.train.learning_rate = 3e-4
for layer in experiment.select(Conv2D):
    layer.filters = 2 * layer.filters
experiment.layers.insert(-2, Dropout(rate = 0.25))
