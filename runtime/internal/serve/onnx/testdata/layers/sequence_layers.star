load("sst2.star", sst2 = "experiment")

experiment = Classifier(
    input = sst2.input,
    layers = [
        Embedding(dim = 4),
        Conv1D(filters = 6, kernel = 4, stride = 2, groups = 2),
        ConvTranspose1D(filters = 6, kernel = 3, stride = 2, padding = 1),
        GroupNorm(groups = 2),
        BatchNorm(),
        MaxPool(size = 3, stride = 1, padding = 1),
        AvgPool(padding = "same"),
        Conv1D(filters = 6, kernel = 2, dilation = 2, padding = "causal"),
        SequencePool(),
    ],
    num_classes = 2,
    train = Train(max_steps = 2, learning_rate = 0.01),
)
