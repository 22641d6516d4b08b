"""An English caption finds its German translation in a batch of 128, by the mean of their tokens' vectors."""

load("@lingo//tasks/contrastive.star", "Contrastive")
load("multi30k.star", "captions", "training")

_TEXT = TextFeature(tokenizer = BPETokenizer(vocab_size = 4000))

experiment = Contrastive(
    name = "contrastive",
    input = captions({"first": "en", "second": "de"}, features = {"first": _TEXT, "second": _TEXT}, batch_size = 128),
    encoder = [Embedding(dim = 128), SequencePool()],
    train = training(1500, 1e-2),
)
