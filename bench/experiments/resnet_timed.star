"""A residual network of 20 layers for images of CIFAR's size, to be timed on made-up data.

bench/torch/resnet.py has the same model in PyTorch; change the two together.
"""

_FILE = "data://made-up/resnet-%s.gz"

def _conv(filters, kernel = 3, stride = 1, activation = "linear"):
    return [Conv2D(filters = filters, kernel = kernel, stride = stride, bias = False), BatchNorm(activation = activation)]

def _block(filters, halves):
    # With a stride of 2, a kernel of 3 is padded on one side only, which would cost PyTorch a copy.
    first = _conv(filters, kernel = 4 if halves else 3, stride = 2 if halves else 1, activation = "relu")
    shortcut = _conv(filters, kernel = 1, stride = 2) if halves else []
    return Residual(layers = first + _conv(filters), shortcut = shortcut, activation = "relu")

def experiment(width = 16, blocks = 3):
    stages = [_block(width << stage, stage > 0 and i == 0) for stage in range(3) for i in range(blocks)]
    return Classifier(
        name = "resnet",
        input = {"train": IdxImages(images = _FILE % "images", labels = _FILE % "labels", shape = [32, 32, 3], batch_size = 64)},
        layers = _conv(width, activation = "relu") + stages + [AvgPool(size = 8), Flatten()],
        num_classes = 10,
        train = Train(max_epochs = 1, learner = Learner(optimizer = Momentum(), learning_rate = 0.01)),
    )
