"""A U-Net of three levels that reproduces its input, to be timed on made-up data.

bench/torch/unet.py has the same model in PyTorch; change the two together.
"""

load("@lingo//models/unet.star", "unet")

_FILE = "data://made-up/unet-%s.gz"

def _reproduce(p, scope, batch):
    x = batch["inputs"]
    return {"loss": nn.mean(nn.square(scope.call(p.net, x) - x), axis = [1, 2, 3])}

Reproduce = task(doc = "Learns to give back its input.", fields = {"net": field([layer], doc = "From image to image.")}, forward = _reproduce)

def experiment(width = 32):
    return Reproduce(
        name = "unet",
        input = {"train": IdxImages(images = _FILE % "images", labels = _FILE % "labels", shape = [64, 64, 3], batch_size = 8)},
        net = unet(widths = [width, 2 * width, 4 * width]) + [Conv2D(name = "output", filters = 3, kernel = 1)],
        train = Train(max_epochs = 1, learner = Learner(optimizer = Momentum(), learning_rate = 0.01)),
    )
