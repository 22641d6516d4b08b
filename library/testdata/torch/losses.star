"""Ten steps of a linear model with each loss and shape of target. losses.py does the same in PyTorch."""

load("@lingo//losses/binary_cross_entropy.star", "BinaryCrossEntropy")
load("@lingo//losses/dice.star", "Dice")
load("@lingo//losses/huber.star", "Huber")

WEIGHTS = [0.5, 3.0, 1.25]
BOTH = CrossEntropy(label_smoothing = 0.2, class_weights = WEIGHTS)
SEVERAL = [F1(output = "probabilities", threshold = 0.5), AUC()]

# The labels' file and shape, the targets, the loss and the metrics.
CASES = {
    "smoothed": ("class", None, "class", CrossEntropy(label_smoothing = 0.1), []),
    "weighted": ("class", None, "class", BOTH, []),
    "soft": ("soft", [3], "soft", BOTH, []),
    "binary": ("several", [3], "multi_label", BinaryCrossEntropy(), SEVERAL),
    "binary_weighted": ("several", [3], "multi_label", BinaryCrossEntropy(pos_weight = WEIGHTS), []),
    "pixels": ("pixels", [4, 5], "class", BOTH, [F1()]),
    "dice": ("pixels", [4, 5], "class", Dice(), []),
    "void": ("void", [4, 5], "class", BOTH, [IoU()]),
    "void_sum": ("void", [4, 5], "class", LossSum(losses = [Dice(), CrossEntropy()], weights = [1.5, 0.5]), []),
    "sigmoid_sum": ("masks", [4, 5, 3], "multi_label", LossSum(losses = [Dice(sigmoid = True), BinaryCrossEntropy()]), []),
    "dice_sigmoid": ("masks", [4, 5, 3], "multi_label", Dice(sigmoid = True, smooth = 1.0), []),
    "squared": ("values", [3], None, SquaredError(), [R2()]),
    "huber": ("values", [3], None, Huber(delta = 0.7), []),
}

def experiment(name, folder):
    labels, shape, targets, loss, metrics = CASES[name]
    images = len(shape or []) > 1
    data = Npy(
        features = "%s/%s.npy" % (folder, "images" if images else "vectors"),
        labels = "%s/%s.npy" % (folder, labels),
        shape = [4, 5, 6] if images else [6],
        label_shape = shape,
        batch_size = 24,
    )
    common = dict(
        input = {"train": data, "train_again": data.copy(batch_size = 7)},
        loss = loss,
        params_init = ConstantInit(value = 0.25),
        train = Train(max_steps = 10, learning_rate = 0.5, optimizer = SGD()),
        eval = Eval(metrics = metrics),
    )
    return Classifier(num_classes = 3, targets = targets, ignore_index = 255 if labels == "void" else None, **common) if targets else Regressor(**common)
