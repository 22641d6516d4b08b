"""A MobileNet of depthwise separable convolutions, to be timed on made-up data.

bench/torch/mobilenet.py has the same model in PyTorch; change the two together.
"""

_FILE = "data://made-up/mobilenet-%s.gz"

def _normed(conv):
    conv.bias = False
    return [conv, BatchNorm(activation = "relu")]

def experiment(width = 32, stages = 4):
    layers = _normed(Conv2D(filters = width, kernel = 3, stride = 2, padding = 1))
    for stage in range(stages):
        for stride in (2 if stage else 1, 1):
            layers += _normed(DepthwiseConv2D(kernel = 3, stride = stride, padding = 1))
            layers += _normed(Conv2D(filters = 2 * width << stage, kernel = 1))
    return Classifier(
        name = "mobilenet",
        input = {"train": IdxImages(images = _FILE % "images", labels = _FILE % "labels", shape = [64, 64, 3], batch_size = 32)},
        layers = layers + [GlobalPool()],
        num_classes = 10,
        train = Train(max_epochs = 1, learner = Learner(optimizer = Momentum(), learning_rate = 0.01)),
    )
