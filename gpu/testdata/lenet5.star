"""experiments/lenet5.star with few filters and with dropout, on the built-in sample."""

load("../../experiments/lenet5.star", full = "experiment")

def _images(part):
    stem = "data://fashion-mnist-sample/" + part
    return IdxImages(
        images = stem + "-images-idx3-ubyte.gz",
        labels = stem + "-labels-idx1-ubyte.gz",
        shape = [28, 28, 1],
        batch_size = 3,
    )

def experiment():
    p = full.copy(input = {"train": _images("train"), "test": _images("t10k")})
    p.layers[0].filters = 4
    p.layers[2].filters = 6
    p.layers[5].units = 19
    p.layers.append(Dropout(rate = 0.25))
    p.eval.samples_per_summary = 4
    return p
