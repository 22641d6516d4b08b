"""The small Penn Treebank model. Published test perplexity: 115.91.

bench/torch/ptb.py has the same model in PyTorch; change the two together.
"""

load("ptb.star", "word_lstm")

experiment = word_lstm(
    name = "ptb_small",
    units = 200,
    seq_len = 20,
    init_scale = 0.1,
    dropout = 0.0,
    clip_norm = 5.0,
    epochs = 13,
    flat_epochs = 4,
    decay = 0.5,
)
