"""experiments/ptb_small.star with few units and with dropout. The test writes its text."""

load("../../experiments/ptb.star", "word_lstm")

def experiment():
    p = word_lstm(
        name = "ptb_small",
        units = 12,
        seq_len = 5,
        init_scale = 0.5,
        dropout = 0.25,
        clip_norm = 1.0,
        epochs = 13,
        flat_epochs = 1,
        decay = 0.5,
    )
    for stream in p.select(TextStream):
        stream.batch_size = 3
        stream.tokenizer.vocab_size = 20
    p.eval.samples_per_summary = 4
    return p
