"""Copies lines, with every kind of state that a decoder keeps."""

_words = TextFeature(column = "line", tokenizer = WordTokenizer(), max_length = 4)
_lines = Records(file_pattern = {"line": "data://ptb/ptb.valid.txt"}, features = {"inputs": _words, "labels": _words}, batch_size = 4)

experiment = Seq2Seq(
    input = {"train": _lines, "train_again": _lines},
    embedding = Embedding(dim = 8),
    decoder = [LSTM(units = 8), Residual(layers = [SelfAttention(heads = 2, kv_heads = 1, causal = True, rotary = True)]), Residual(layers = [CrossAttention(heads = 2)])],
    train = Train(max_steps = 20, learning_rate = 0.5, optimizer = SGD()),
    eval = Eval(decoder = Decoder(beams = 2, max_tokens = 5)),
)
