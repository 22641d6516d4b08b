"""Tells praise from blame in sentences from film reviews (SST-2), with a bidirectional GRU."""

def _reviews(split):
    return Records(
        file_pattern = "data://sst2/%s.tsv" % split,
        features = {
            "inputs": TextFeature(column = "text", tokenizer = WordTokenizer(vocab_size = 15000)),
            "labels": ClassFeature(column = "label"),
        },
        batch_size = 128,
    )

experiment = Classifier(
    name = "sst2",
    input = {"train": _reviews("train"), "dev": _reviews("dev")},
    layers = [
        Embedding(dim = 128),
        Dropout(rate = 0.5),
        Bidirectional(layer = GRU(units = 64)),
        SequencePool(mode = "max"),
        Dropout(rate = 0.5),
    ],
    num_classes = 2,
    train = Train(max_epochs = 2, learning_rate = 2e-3, lr_schedule = CosineSchedule()),
)
