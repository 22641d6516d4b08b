"""A small ResNet with the usual recipe, on all of Fashion-MNIST (see docs/data.md)."""

load("@lingo//models/resnet.star", "resnet")

def _images(prefix, **more):
    stem = "data://fashion-mnist/" + prefix
    files = dict(images = stem + "-images-idx3-ubyte.gz", labels = stem + "-labels-idx1-ubyte.gz")
    return IdxImages(shape = [28, 28, 1], batch_size = 128, preprocess = [Normalize(mean = [0.286], std = [0.353])], **(files | more))

experiment = Classifier(
    name = "resnet",
    input = {
        "train": _images("train", portion = [0, 0.95], augment = [RandomCrop(padding = 1), RandomHorizontalFlip(), RandomErasing(p = 0.1)]),
        "valid": _images("train", portion = [0.95, 1]),
        "test": _images("t10k"),
    },
    layers = resnet(depths = [1, 1, 1], widths = [16, 48, 96], small_images = True, stochastic_depth = 0.02),
    num_classes = 10,
    loss = CrossEntropy(label_smoothing = 0.1),
    eval = Eval(final_splits = ["test"]),
    train = Train(
        max_epochs = 8,
        learner = Learner(optimizer = AdamW(weight_decay = 0.1), learning_rate = 0.01, lr_schedule = OneCycleSchedule(), decay_norms_and_biases = False),
        keep_best = MetricHistory(split = "valid", metric = "accuracy"),
    ),
)
