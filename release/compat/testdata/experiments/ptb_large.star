"""The large Penn Treebank model. Published test perplexity: 78.29."""

load("ptb.star", "word_lstm")

experiment = word_lstm(
    name = "ptb_large",
    units = 1500,
    seq_len = 35,
    init_scale = 0.04,
    dropout = 0.65,
    clip_norm = 10.0,
    epochs = 55,
    flat_epochs = 14,
    decay = 1 / 1.15,
)
