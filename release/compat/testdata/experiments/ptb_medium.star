"""The medium Penn Treebank model. Published test perplexity: 82.07.

bench/torch/ptb.py has the same model in PyTorch; change the two together.
"""

load("ptb.star", "word_lstm")

experiment = word_lstm(
    name = "ptb_medium",
    units = 650,
    seq_len = 35,
    init_scale = 0.05,
    dropout = 0.5,
    clip_norm = 5.0,
    epochs = 39,
    flat_epochs = 6,
    decay = 0.8,
)
