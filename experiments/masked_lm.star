"""A small BERT that restores hidden tokens of English captions."""

load("@lingo//optimizers/muon.star", "Muon")
load("@lingo//tasks/masked_lm.star", "MaskedLanguageModel")
load("multi30k.star", "captions", "encoder", "training")

_TEXT = TextFeature(tokenizer = BPETokenizer(vocab_size = 1500), mask_token = True)

experiment = MaskedLanguageModel(
    name = "masked_lm",
    input = captions({"inputs": "en"}, features = {"inputs": _TEXT}, batch_size = 32),
    encoder = encoder(dim = 64, depth = 2),
    rate = 0.3,
    train = training(1500, 1e-2),
)

# With Adam, a model this small spends most of its few steps on how common each token is.
experiment.train.learner.optimizer = Muon(adjust_lr = "match_rms_adamw")
